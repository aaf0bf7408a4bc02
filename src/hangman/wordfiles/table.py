"""From rows to entries: a table's titles, headings and total, and the columns to read."""

import math
import re
from collections.abc import Sequence
from itertools import compress, takewhile
from operator import not_

from hangman import limits
from hangman.errors import HangmanError
from hangman.wordfiles import cells
from hangman.wordfiles.cells import Choice, Entries, Row, commonest, is_number, sample, share
from hangman.wordfiles.columns import WEIGHTS_OPTION, Column, count_column, listing, word_column
from hangman.wordfiles.headings import CLUES, COUNTS, WORDS, is_heading, is_named
from hangman.wordfiles.neighbours import stands_out

TITLE_ROWS = 20  # that may stand above the headings
TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt", re.IGNORECASE)


def entries_in_rows(rows: Sequence[Row], choice: Choice, spreadsheet: bool = False) -> Entries:
    """Of rows that may have titles and headings above them, or be no table at all."""
    if not rows:
        return Entries([])
    if choice.column == cells.EVERY_CELL or (
        not (choice.column or choice.clues) and _run_on(rows, spreadsheet)
    ):
        *texts, last = (cell for row in rows for cell in row if cell)
        entries = entries_in_table([(text,) for text in (*texts, last.rstrip("."))], (), choice)
        entries.column = "every cell"
    elif (top := _heading_row(rows, choice, spreadsheet)) is not None:
        headings = rows[top]
        # Files that were joined repeat their headings.
        body = [row for row in rows[top + 1 :] if row != headings or len(row) == 1]
        # pandas leaves its index without a heading.
        entries = entries_in_table(body, [headings[0] or "index", *headings[1:]], choice)
        # A lone heading could be a word, so its loss is reported unless it was to be expected.
        expected = is_named(headings[0], choice.column) or (spreadsheet and headings[0] in WORDS)
        entries.skipped[:0] = map(_joined, rows[: top + (len(headings) == 1 and not expected)])
        return entries
    else:
        entries = entries_in_table(rows, (), choice)
        if spreadsheet and _filled(rows[0]) > 1 and not any(map(is_number, rows[0])):
            entries.doubts.append(
                f"its first row, {_joined(rows[0])[:40]!r}, was not taken for headings. "
                f"If it is, give the heading of the words to {cells.COLUMN_OPTION}."
            )
    first, *rest = entries.texts[:50]
    if _filled(rows[0]) == 1 and rest and (first in WORDS or stands_out(first, rest)):
        entries.suspects.append(first)
    return entries


def entries_in_table(rows: Sequence[Row], headings: Row, choice: Choice) -> Entries:
    if not any(rows):
        return Entries([])
    rows, margins = _without_margins(rows)
    columns = _columns(rows, headings)
    entries = Entries([], skipped=margins)
    clues = _find(columns, choice.clues, " for the clues") if choice.clues else None
    # With a single column there is no choice, so one --column can serve several files.
    if choice.column and sum(bool(column.some) for column in columns) > 1:
        words = _find(columns, choice.column, "")
    else:
        words = word_column([c for c in columns if c is not clues] or columns, entries.doubts)
        entries.skipped += map(_joined, compress(rows, map(not_, words.cells)))
    entries.texts = words.cells
    entries.column = f"column {words}" if headings or len(columns) > 1 else "each line"
    others = [column for column in columns if column is not words]
    if clues := clues or next((c for kind in CLUES for c in others if c.heading in kind), None):
        entries.clues, entries.clues_from = clues.cells, f"column {clues}"
    if choice.weights is None:
        if counts := count_column(others, words, entries.doubts):
            _add_counts(entries, counts)
    elif choice.weights != "none":
        _add_counts(entries, _find(columns, choice.weights, " for the weights"))
    return entries


def _columns(rows: Sequence[Row], headings: Row = ()) -> list[Column]:
    width = max(map(len, [headings, *rows]))
    if width > limits.LIST_COLUMNS:
        raise HangmanError(f"is past the limit of {limits.LIST_COLUMNS:,} columns.")
    if width * len(rows) > limits.LIST_CELLS:
        raise HangmanError(f"is past the limit of {limits.LIST_CELLS:,} cells.")
    columns = ([row[i] if i < len(row) else "" for row in (headings, *rows)] for i in range(width))
    return [Column(number, column[0], column[1:]) for number, column in enumerate(columns, 1)]


def _find(columns: list[Column], wanted: str, purpose: str) -> Column:
    found = [column for column in columns if is_named(column.heading, wanted)]
    if found := found or [column for column in columns if str(column.number) == wanted]:
        return found[0]
    raise HangmanError(f"has no column {wanted!r}{purpose}, only {listing(columns)}.")


def _add_counts(entries: Entries, counts: Column) -> None:
    if not (counts.numbers > 0).any():
        raise HangmanError(
            f"has no number above zero in column {counts}. Pick another with {WEIGHTS_OPTION}."
        )
    entries.counts, entries.weights = counts.values, f"column {counts}"
    pairs = zip(counts.cells, counts.values, strict=True)
    if unread := [cell for cell, n in pairs if not n >= 0 and not cells.MISSING.fullmatch(cell)]:
        entries.doubts.append(
            f"column {counts} has no count for {cells.some_of(unread)}. "
            "Their words are taken to be as rare as the rarest."
        )
    *texts, last = entries.texts
    adds_up = math.isclose(2 * counts.values[-1], counts.numbers.sum(), rel_tol=1e-3)
    if adds_up and len(texts) > 1 and TOTAL.fullmatch(last):
        entries.texts = [*texts, ""]
        entries.skipped.append(last)


def _run_on(rows: Sequence[Row], spreadsheet: bool) -> bool:
    """Whether entries run on from cell to cell, as in a paragraph, and stand in no columns."""
    some = [row for row in sample(rows) if not row[-1].endswith(":")]
    filled = sample([cell for row in some for cell in row if cell])
    width = commonest(map(len, some))
    if width < 2 or not filled or share(map(is_number, filled)) > 0.1:
        return False
    for row in rows[: TITLE_ROWS if spreadsheet else 1]:
        known = [is_heading(cell) or cell in COUNTS for cell in row[:20] if cell]
        if len(row) <= 20 and (sum(known) > 1 or known[:1] == [True]):  # one could be just a word
            return len(rows) == 1 and not spreadsheet
    if len(rows) == 1 or (not spreadsheet and all(not row[-1] for row in some[:-1] or some)):
        return True
    ragged = share(len(row) == width for row in some) < 0.75
    return ragged and share(map(cells.is_single_word, filled)) >= 0.8


def _heading_row(rows: Sequence[Row], choice: Choice, spreadsheet: bool) -> int | None:
    columns, top = _columns(sample(rows)), rows[:TITLE_ROWS]
    if len(columns) == 1:
        # A spreadsheet is expected to have a heading; other files must show both signs of one.
        signs = (top[0][0] in WORDS) + _alone_has_capitals(rows) + spreadsheet
        return 0 if (signs >= 2 and top[1:]) or is_named(top[0][0], choice.column) else None

    def is_known(row: Row) -> bool:
        defines = any(len(cell.split()) > 2 for cell in row)  # as in: key, opens a door
        chosen = (is_named(cell, name) for cell in row for name in vars(choice).values())
        usual = sum(map(is_heading, row)) > defines or any(cell in WORDS for cell in row)
        repeats = bool(row[0]) and share(other[0] == row[0] for other in top) > 0.7  # Word: fig
        return (usual or any(chosen)) and not (repeats and len(top) > 1)

    width = commonest(map(_filled, sample(rows)))  # titles are narrower than this
    if not (numeric := [column.number - 1 for column in columns if column.is_numeric]):
        wide = next((i for i, row in enumerate(top) if _filled(row) >= max(2, width)), 0)
        wide = wide if width > 1 or is_known(top[wide]) else 0
        return wide if is_known(top[wide]) or _alone_has_capitals(rows[wide:]) else None
    known, labels = [], []  # of the rows above the first that is full, and has numbers
    for i, row in enumerate(top):
        above = [row[n] for n in numeric if n < len(row) and not cells.MISSING.fullmatch(row[n])]
        if above and all(map(is_number, above)):
            if _filled(row) >= width:
                break
        elif is_known(row) and (_filled(row) > 1 or not row[0]):
            known.append(i)
        elif above and _filled(row) >= width - 1:
            labels.append(i)
    return max(known or labels, default=None)


def _alone_has_capitals(rows: Sequence[Row]) -> bool:
    """Whether each cell of the first row has a capital, and no other row has any."""
    lower = len(rows) > 2 and all("".join(row).islower() for row in sample(rows[1:]))
    return lower and all(cell[0].isupper() for cell in rows[0] if cell)


def _without_margins(rows: Sequence[Row]) -> tuple[Sequence[Row], list[str]]:
    """The rows of a table, and the titles above and notes below it, which fill a single cell."""

    def is_margin(row: Row) -> bool:
        return _filled(row) == 1 and not cells.is_single_word(_joined(row))

    if commonest(map(_filled, sample(rows))) < 2:
        return rows, []
    above, below = (list(takewhile(is_margin, end)) for end in (rows, reversed(rows)))
    return rows[len(above) : len(rows) - len(below)], list(map(_joined, above + below[::-1]))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _joined(row: Row) -> str:
    return " ".join(filter(None, row))
