"""Telling which column of a table holds its words, and which their counts."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hangman.errors import HangmanError
from hangman.wordfiles import cells, headings
from hangman.wordfiles.cells import COLUMN_OPTION, MISSING, is_number, sample, share
from hangman.words.phrase import words_in

WEIGHTS_OPTION = "--weights (data.weights= in train and evaluate)"
WIDE = 10  # the counts of words differ by more than this factor; lengths, years and levels do not
SKEWED = 3  # the largest count is more than this many times the median; the largest id is not
FEWEST_RANKS = 5  # fewer numbers could fill their range by chance


@dataclass(eq=False)
class Column:
    number: int  # from 1
    heading: str
    cells: Sequence[str]

    def __post_init__(self) -> None:
        self.some = list(filter(None, sample(self.cells)))
        self.is_numeric = share(is_number(c) for c in self.some if not MISSING.fullmatch(c)) >= 0.5

    def __str__(self) -> str:
        label = repr(self.heading[:30]) if self.heading else f"{''.join(self.some[:1])[:30]!r}, ..."
        return f"{self.number} ({label})"

    @cached_property
    def values(self) -> list[float]:
        """NaN for text. A comma or a point groups thousands only if it does so in every cell."""
        if all(map(str.isdecimal, self.cells)):
            return list(map(float, self.cells))
        texts = [re.sub(r"[\s'’%]|[.)]$", "", c) if is_number(c) else "" for c in self.cells]
        for mark, point in (",.", ".,"):
            grouped = re.compile(rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{point}]\d+)?")
            if all(grouped.fullmatch(text) for text in texts if mark in text):
                texts = [text.replace(mark, "") for text in texts]
        texts = [text.replace(",", ".") for text in texts]
        return [float(text) if text and text.count(".") < 2 else math.nan for text in texts]

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.array([value for value in self.values if abs(value) < 1e100])


def listing(columns: Sequence[Column]) -> str:
    return ", ".join(map(str, columns[:10]))


def word_column(columns: list[Column], doubts: list[str]) -> Column:
    """By its heading, or else by its look, which adds to `doubts`."""
    entries = {column: sum(map(cells.is_entry, column.some)) for column in columns}
    texts = [column for column in columns if 2 * entries[column] >= len(column.some) > 0]
    texts = texts or [max(columns, key=entries.__getitem__)]
    texts = [column for column in texts if column.heading in headings.WORDS] or texts
    texts = [column for column in texts if column.heading not in headings.REMARKS] or texts
    texts = [column for column in texts if column.heading not in headings.TOPICS] or texts
    texts = [column for column in texts if column.heading in headings.NAMES] or texts
    if len(texts) == 1:
        return texts[0]
    # Labels repeat, remarks are sparse, and definitions are phrases that follow a word.
    most = max(len(set(column.some)) for column in texts)
    varied = [column for column in texts if 2 * len(set(column.some)) > most]
    single = [share(cells.is_single_word(c.partition(",")[0]) for c in v.some) for v in varied]
    if len(varied) > 1 and not (single[0] >= 0.75 and max(single[1:]) <= 0.25):
        raise HangmanError(
            f"has words in several columns: {listing(texts)}. Pick one, by heading or number, "
            f"with {COLUMN_OPTION}; or say {cells.EVERY_CELL} for every cell, "
            f"or {cells.WHOLE_LINES} if each line is one phrase."
        )
    texts.remove(varied[0])
    doubts.append(
        f"its words were taken from column {varied[0]}, and not from {listing(texts)}. "
        f"Settle that with {COLUMN_OPTION}."
    )
    return varied[0]


def count_column(columns: list[Column], words: Column, doubts: list[str]) -> Column | None:
    """By its heading, or else by its look, which may add to `doubts`."""
    columns = [c for c in columns if c.is_numeric or c.heading in headings.COUNTS]
    columns = [c for c in columns if not (c.heading in headings.OTHER_NUMBERS or _sizes(c, words))]
    if headed := [c for c in columns if c.heading in headings.COUNTS and (c.numbers > 0).any()]:
        return _only(headed)
    columns = [c for c in columns if len(set(c.numbers)) > 1 or c.heading in headings.COUNTS]
    # Ids and numbering stand before the words. The same after them could be small counts.
    ids = [c for c in columns if c.number < words.number and (np.diff(c.numbers) > 0).all()]
    varied = [c for c in columns if len(c.numbers) and not _are_ranks(c.numbers)]
    counted = [column for column in varied if _are_counts(column.numbers, column in ids)]
    if not (candidates := counted or varied or [c for c in columns if c.number > words.number][:1]):
        return None
    chosen = _only(candidates)
    plain = not chosen.heading and chosen in varied and chosen not in ids
    taken = bool(counted) or (plain and chosen.numbers.min() >= 0)
    if chosen.heading or not counted:
        outcome = "was taken for counts" if taken else "was not taken for counts"
        doubts.append(f"column {chosen} {outcome}. Give it, or none, to {WEIGHTS_OPTION}.")
    return chosen if taken else None


def _sizes(column: Column, words: Column) -> bool:
    """Whether it gives each entry's number of words or letters, as a game's wordCount does."""
    return all(
        n in (len(text.split()), len(words_in(text)), len(text), sum(map(str.isalpha, text)))
        for n, text in zip(sample(column.values), sample(words.cells), strict=True)
    )


def _are_ranks(numbers: np.ndarray) -> bool:
    """Whole numbers that fill their range, each once."""
    steps, sorted_steps = np.diff(numbers), np.diff(np.sort(numbers))
    if not len(steps) or (numbers % 1).any():
        return False
    shuffled = len(numbers) >= FEWEST_RANKS and (steps > 0).any()
    return bool((steps == 1).mean() > 0.7 or (shuffled and (sorted_steps == 1).mean() > 0.9))


def _are_counts(numbers: np.ndarray, could_be_ids: bool) -> bool:
    counts = numbers[numbers > 0]
    if not len(counts) or numbers.min() < 0 or counts.max() < WIDE * counts.min():
        return False
    if len(counts) < FEWEST_RANKS:
        return not could_be_ids
    return bool(counts.max() >= SKEWED * np.median(counts))


def _only(columns: Sequence[Column]) -> Column:
    """The first, if the others say the same in another unit."""
    first, *others = (c.numbers / abs(c.numbers).max(initial=1e-300) for c in columns)
    if all(len(other) == len(first) and np.allclose(first, other, atol=0.01) for other in others):
        return columns[0]
    raise HangmanError(
        f"has several columns that could be the weights: {listing(columns)}. "
        f"Pick one, by heading or number, or none, with {WEIGHTS_OPTION}."
    )
