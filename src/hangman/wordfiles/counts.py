"""Telling the counts of a table's words from its ranks, ids and other numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hangman.errors import HangmanError
from hangman.wordfiles import cells

WEIGHTS_OPTION = "--weights (data.weights= in train and evaluate)"
WIDE = 10  # the counts of words differ by more than this factor; lengths, years and levels do not
SKEWED = 3  # the largest count is more than this many times the median; the largest id is not
FEWEST_RANKS = 5  # fewer numbers could fill their range by chance


@dataclass(frozen=True)
class Numbers:
    """A column that could hold the counts."""

    name: str
    heading: str
    written: Sequence[str]
    leads: bool  # it stands before the words

    @cached_property
    def values(self) -> list[float]:
        return cells.numbers_in(self.written)

    @cached_property
    def known(self) -> np.ndarray:
        values = np.array(self.values)
        return values[np.abs(values) < 1e100]

    @property
    def doubts(self) -> list[str]:
        pairs = zip(self.written, self.values, strict=True)
        unread = [cell for cell, n in pairs if not n >= 0 and not cells.MISSING.fullmatch(cell)]
        if not unread:
            return []
        return [
            f"Column {self.name} has {len(unread):,} that cannot be counts, such as "
            f"{unread[0][:20]!r}. Their words are taken to be as rare as the rarest."
        ]

    @property
    def rises(self) -> bool:
        return bool((np.diff(self.known) > 0).all())

    @property
    def numbers_rows(self) -> bool:
        """Whether it holds ranks or ids: whole numbers that fill their range, each once."""
        known = self.known
        if len(known) < 2 or (known % 1).any():
            return False
        steps = np.diff(known)
        shuffled = len(known) >= FEWEST_RANKS and (steps > 0).any()
        ranks = shuffled and (np.diff(np.sort(known)) == 1).mean() > 0.9
        return bool(
            ranks or (steps == 1).mean() > 0.7 and len(set(known)) > 2 or (steps == 1).all()
        )

    @property
    def looks_counted(self) -> bool:
        counted = self.known[self.known > 0]
        if not len(counted) or self.known.min() < 0 or counted.max() < WIDE * counted.min():
            return False
        if len(counted) < FEWEST_RANKS:
            return not (self.leads and self.rises)
        return bool(counted.max() >= SKEWED * np.median(counted))


def choose_counts(columns: Sequence[Numbers]) -> tuple[Numbers | None, list[str]]:
    """The column of counts if there is one, and any doubt about that."""
    columns = [column for column in columns if column.heading not in cells.OTHER_NUMBERS]
    if headed := [column for column in columns if column.heading in cells.COUNTS]:
        chosen = _only([column for column in headed if (column.known > 0).any()] or headed[:1])
        return (chosen if (chosen.known > 0).any() else None), chosen.doubts
    numbering = [column for column in columns if column.numbers_rows]
    varied = [c for c in columns if len(c.known) and np.ptp(c.known) and not c.numbers_rows]
    if not varied:
        # Numbering stands before the words, so the same after them could be small counts.
        return None, [_passed_over(column) for column in numbering if not column.leads]
    counted = [column for column in varied if column.looks_counted]
    chosen = _only(counted or varied)
    if counted and not chosen.heading:
        return chosen, chosen.doubts
    if not counted and (chosen.heading or chosen.known.min() < 0 or chosen.leads and chosen.rises):
        return None, [_passed_over(chosen)]
    doubt = (
        f"Column {chosen.name} was taken for counts, and gives the weights. "
        f"Settle that by giving it, or none, to {WEIGHTS_OPTION}."
    )
    return chosen, [doubt, *chosen.doubts]


def _only(columns: Sequence[Numbers]) -> Numbers:
    """The first, if the others say the same in another unit."""
    if all(_proportional(columns[0].known, other.known) for other in columns[1:]):
        return columns[0]
    names = ", ".join(column.name for column in columns[:10])
    raise HangmanError(
        f"has several columns that could be the weights: {names}. "
        f"Pick one, by heading or number, or none, with {WEIGHTS_OPTION}."
    )


def _proportional(one: np.ndarray, other: np.ndarray) -> bool:
    if len(one) != len(other) or min(one.max(), other.max()) <= 0:
        return False
    return np.allclose(one / one.max(), other / other.max(), atol=0.01)


def _passed_over(column: Numbers) -> str:
    return (
        f"Column {column.name} was not taken for counts, so all words weigh the same. "
        f"Settle that by giving it, or none, to {WEIGHTS_OPTION}."
    )
