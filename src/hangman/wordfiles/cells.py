"""What the readers share: the user's choices, the entries found, and tests of a single cell."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from hangman.wordfiles.cleaning import clean
from hangman.words.alphabet import is_word, normalise
from hangman.words.phrase import as_phrase

T = TypeVar("T")
Row = Sequence[str]

SAMPLE = 400  # rows that decide a file's layout
EVERY_CELL, WHOLE_LINES = "all", "lines"  # choices of --column that name no column
COLUMN_OPTION = "--column (data.column= in train and evaluate)"

NUMBER = re.compile(r"[-+]?[\d.,'’\s]*\d[.)%]?(e[-+]?\d+)?", re.IGNORECASE)
MISSING = re.compile(r"|[-?]+|#?n/?a|nan|<?null>?|none", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    """The user's --column, --weights and --clues: a heading, a number from 1, or a keyword."""

    column: str | None = None
    weights: str | None = None
    clues: str | None = None


@dataclass
class Entries:
    """What a file offers as secrets, as written."""

    texts: Sequence[str]
    counts: Sequence[float] = ()  # one for each text, or none; NaN where a row gives none
    clues: Sequence[str] = ()  # one for each text, or none
    column: str = "each line"  # where the texts stood
    weights: str | None = None  # where the counts stood
    clues_from: str | None = None
    skipped: list[str] = field(default_factory=list)  # titles, a total, and the like
    suspects: list[str] = field(default_factory=list)  # texts that stand where a heading would
    doubts: list[str] = field(default_factory=list)  # each with the option that settles it
    vouched: bool = False  # every text is meant as it stands, however odd it looks


def is_single_word(cell: str) -> bool:
    return is_word(normalise(clean([cell])[0]))


def is_entry(cell: str) -> bool:
    return is_single_word(cell) or as_phrase(clean([cell])[0]) is not None


def is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(NUMBER.fullmatch(cell))


def sample(items: Sequence[T]) -> Sequence[T]:
    """From all over the file. The step is odd, so that rows which alternate are both seen."""
    return items[:: len(items) // SAMPLE | 1]


def share(facts: Iterable[object]) -> float:
    tally = Counter(map(bool, facts))
    return tally[True] / max(1, tally.total())


def commonest(values: Iterable[int]) -> int:
    """The largest, if several are as common."""
    tally = Counter(values)
    return max(tally, key=lambda value: (tally[value], value), default=0)


def examples(texts: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(texts))
    return ", ".join(repr(text[:40]) for text in distinct[:5]) + (", ..." if distinct[5:] else "")


def some_of(texts: Sequence[str]) -> str:
    return f"{len(texts):,} {'entries' if texts[1:] else 'entry'} ({examples(texts)})"
