"""What a cell of a word list can be: an entry, a number, or a heading that says what it heads."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hangman.words.alphabet import is_word, normalise
from hangman.words.phrase import as_phrase

T = TypeVar("T")
Row = Sequence[str]

SAMPLE = 400  # rows that decide a file's layout
EVERY_CELL, WHOLE_LINES = "all", "lines"  # choices of --column that name no column
COLUMN_OPTION = "--column (data.column= in train and evaluate)"

NUMBER = re.compile(r"[-+]?[\d.,'’\s]*\d[.)%]?(e[-+]?\d+)?", re.IGNORECASE)
THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,]\d{3})+([.,]\d+)?")
MISSING = re.compile(r"|[-?]+|#?n/?a|nan|<?null>?|none", re.IGNORECASE)


@dataclass(frozen=True)
class Entries:
    """What a file offers as words, as written."""

    texts: Sequence[str]
    counts: Sequence[float] | None = None  # NaN where a row gives none
    margins: Sequence[str] = ()  # titles above a table, a total below it, and the like
    column: str = "each line"  # where the texts stood
    weights: str | None = None  # where the counts stood
    doubts: Sequence[str] = ()  # each choice that could be wrong, with the option that settles it
    clues: Sequence[str] = ()  # one for each text, if the file has any


@dataclass(frozen=True)
class Choice:
    """The user's --column and --weights: a heading, a number from 1, or a keyword."""

    column: str | None = None
    weights: str | None = None
    clues: str | None = None


class Headings:
    """A kind of heading, whatever its case and however its words are joined."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern, re.VERBOSE)

    def __contains__(self, heading: str) -> bool:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.:-]", " ", heading[:60])
        return bool(self._pattern.search(normalise(spaced).strip()))


WORDS = Headings(
    r"""^(((head|key|secret)\ ?)?words?|word\ ?list|terms?|lemmas?|tokens?|phrases?|answers?
    |secrets?|solutions?|wort|wörter|mots?|palabras?|parol[ae]|palavras?|woord(en)?|słow[oa]
    |слов[оа]|kelime)$"""
)
# Words, unless another column is headed so.
NAMES = Headings(r"^(names?|titles?|text|entry|entries|items?|key|vocab(ulary)?)$")
TOPICS = Headings(r"^(categor(y|ies)|topics?|themes?|groups?|types?|genres?|levels?|difficulty)$")
REMARKS = Headings(
    r"""^(hints?|clues?|tips?|meanings?|definitions?|descriptions?|translations?|examples?|notes?
    |questions?|synonyms?|tags?|pos|part\ of\ speech|meta(data)?|info|authors?|sources?|columns)$"""
)
CLUES = Headings(r"^(clues?|hints?)$"), Headings(r"^(categor(y|ies)|topics?)$")  # best first
LANGUAGES = Headings(
    r"""^(english|german|french|spanish|italian|portuguese|dutch|polish|russian|turkish|greek|latin
    |englisch|deutsch|anglais|français|inglés|español|italiano|português|nederlands|polski)$"""
)
COUNTS = Headings(
    r"""count(?!r|y)|fr[eé][cq]|frek|weight|share|occurr?|percent|prob|popular|anzahl|häufig|частот
    |częst|\b(n|cnt|totals?|uses|usage|hits|times|votes)\b"""
)
OTHER_NUMBERS = Headings(
    r"""\b(rank|rang|syll|len\b|length|letter|char|year|date|level|grade|difficult|page|week|unnamed)
    |\b(id|index|idx|position|order|row|log|lg)(\b|\d)|zipf|^(\#|no|nr|num|number|№)$"""
)


def is_heading(cell: str) -> bool:
    return any(cell in kind for kind in (WORDS, NAMES, TOPICS, REMARKS, LANGUAGES))


def is_single_word(cell: str) -> bool:
    return is_word(normalise(cell))


def is_entry(cell: str) -> bool:
    return is_single_word(cell) or as_phrase(cell) is not None


def is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(NUMBER.fullmatch(cell))


def numbers_in(cells: Sequence[str]) -> list[float]:
    """A comma or a point groups thousands only if it does so all down the column."""
    if all(map(str.isdecimal, cells)):
        return list(map(float, cells))
    cells = [re.sub(r"[\s'’%]|[.)]$", "", cell) if is_number(cell) else "" for cell in cells]
    for mark in ",.":
        marked = [cell for cell in cells if mark in cell]
        if all(THOUSANDS.fullmatch(c) and c.find(mark) <= 3 for c in marked) and not any(
            re.search(rf"[{mark}](?!\d{{3}}(\D|$))", cell) for cell in marked
        ):
            cells = [cell.replace(mark, "") for cell in cells]
    return [_float(cell.replace(",", ".")) for cell in cells]


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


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
