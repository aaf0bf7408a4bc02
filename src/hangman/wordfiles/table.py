"""Finding the headings of a table, and the column that holds its words."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hangman import limits
from hangman.errors import HangmanError
from hangman.wordfiles import cells
from hangman.wordfiles.cells import COLUMN_OPTION, Choice, Entries, Row, commonest, sample, share
from hangman.wordfiles.counts import WEIGHTS_OPTION, Numbers, choose_counts
from hangman.words.alphabet import normalise

TITLE_ROWS = 20  # that may stand above the headings
TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    rows: Sequence[Row]
    headings: Row = ()

    @cached_property
    def samples(self) -> list[list[str]]:
        """Some of each column's filled cells."""
        rows = sample(self.rows)
        width = max(map(len, [*rows, self.headings]))
        if width > limits.LIST_COLUMNS:
            raise HangmanError(f"is past the limit of {limits.LIST_COLUMNS:,} columns.")
        return [[row[i] for row in rows if i < len(row) and row[i]] for i in range(width)]

    @cached_property
    def numeric(self) -> list[int]:
        known = ([c for c in column if not cells.MISSING.fullmatch(c)] for column in self.samples)
        return [i for i, column in enumerate(known) if share(map(cells.is_number, column)) >= 0.5]

    def column(self, place: int) -> list[str]:
        return [row[place] if place < len(row) else "" for row in self.rows]

    def heading(self, place: int) -> str:
        return _cell(self.headings, place)

    def name(self, place: int) -> str:
        """Its number, with its heading or else its first cell."""
        if heading := self.heading(place):
            return f"{place + 1} ({heading[:30]!r})"
        return f"{place + 1} ({''.join(self.samples[place][:1])[:30]!r}, ...)"

    def names(self, places: Iterable[int]) -> str:
        return ", ".join(map(self.name, list(places)[:10]))

    def find(self, wanted: str, purpose: str) -> int:
        places = range(len(self.samples))
        found = [i for i in places if _same(self.heading(i), wanted)]
        found = found or [i for i in places if str(i + 1) == wanted]
        if not found:
            raise HangmanError(f"has no column {wanted!r}{purpose}, only {self.names(places)}.")
        return found[0]


def entries_of(rows: Sequence[Row], choice: Choice, spreadsheet: bool = False) -> Entries:
    """Of rows that may have titles and headings above them, or be no table at all."""
    if not rows:
        return Entries([])
    if choice.column == cells.EVERY_CELL or (
        not (choice.column or choice.clues) and _flows(rows, spreadsheet)
    ):
        texts = [cell for row in rows for cell in row if cell]
        flow = Table([(cell,) for cell in texts[:-1] + [t.removesuffix(".") for t in texts[-1:]]])
        return replace(entries_in(flow, Choice(None, choice.weights)), column="every cell")
    top = _heading_row(Table(rows), choice, spreadsheet)
    if top is None:
        entries = entries_in(Table(rows), choice)
        return replace(entries, doubts=[*entries.doubts, *_doubt_first_row(rows, spreadsheet)])
    headings = rows[top]
    # Files that were joined repeat their headings.
    body = [row for row in rows[top + 1 :] if row != headings or len(row) == 1]
    entries = entries_in(Table(body, headings), choice) if body else Entries([])
    margins = [*map(_joined, rows[:top]), *entries.margins]
    if len(headings) == 1 and not _same(headings[0], choice.column):
        margins.append(headings[0])  # it could be a word, so its loss is reported
    return replace(entries, margins=margins)


def entries_in(table: Table, choice: Choice) -> Entries:
    clues = table.find(choice.clues, " for the clues") if choice.clues else None
    place, doubts = _word_column(table, choice.column, clues)
    table, margins = _trimmed(table, place)
    texts = table.column(place)
    if "" in texts and choice.column is None:
        margins += [_joined(row) for row, text in zip(table.rows, texts, strict=True) if not text]
    source = f"column {table.name(place)}" if table.headings or table.samples[1:] else "each line"
    counts, more_doubts = _counts(table, place, choice.weights)
    if clues is None:
        headed = (i for kind in cells.CLUES for i, h in enumerate(table.headings) if h in kind)
        clues = next((i for i in headed if i != place), None)
    written = () if clues is None else table.column(clues)
    entries = Entries(texts, None, margins, source, None, doubts + more_doubts, written)
    if counts is None:
        return entries
    entries = replace(entries, counts=counts.values, weights=f"column {counts.name}")
    if _ends_in_total(texts, counts.values):
        return replace(
            entries, texts=texts[:-1], counts=counts.values[:-1], margins=[*margins, texts[-1]]
        )
    return entries


def _flows(rows: Sequence[Row], spreadsheet: bool) -> bool:
    """Whether entries run on from cell to cell, as in a paragraph, and stand in no columns."""
    some = [row for row in sample(rows) if not row[-1].endswith(":")]
    filled = [cell for row in some for cell in row if cell]
    width = commonest(map(len, some))
    if width < 2 or share(map(cells.is_number, filled)) > 0.1:
        return False
    headed = any(_is_heading_row(row) for row in rows[:TITLE_ROWS] if spreadsheet or row is rows[0])
    if len(rows) == 1:
        return not (headed and spreadsheet)
    if not spreadsheet and all(not row[-1] for row in some[:-1] or some):
        return not headed
    ragged = share(len(row) == width for row in some) < 0.75
    return ragged and not headed and share(map(cells.is_single_word, filled)) >= 0.8


def _is_heading_row(row: Row) -> bool:
    """Whether it has two headings, or begins with one: any one cell could be just a word."""
    known = [cells.is_heading(cell) or cell in cells.COUNTS for cell in row[:20] if cell]
    return len(known) == len([*filter(None, row)]) and (sum(known) > 1 or known[:1] == [True])


def _heading_row(table: Table, choice: Choice, spreadsheet: bool) -> int | None:
    rows = table.rows[:TITLE_ROWS]
    if len(table.samples) == 1:
        first = rows[0][0]
        # A spreadsheet is expected to have a heading; other files must show both signs of one.
        signs = (first in cells.WORDS) + _stands_out(table) + spreadsheet
        return 0 if (signs >= 2 and len(table.rows) > 1) or _same(first, choice.column) else None

    def labels_numbers(row: Row) -> bool:
        above = [_cell(row, i) for i in table.numeric]
        return any(not (cells.is_number(cell) or cells.MISSING.fullmatch(cell)) for cell in above)

    def is_known(row: Row) -> bool:
        chosen = (_same(c, name) for c in row for name in vars(choice).values())
        known = any(map(cells.is_heading, row)) or any(chosen)
        return known and not any(cells.is_number(_cell(row, i)) for i in table.numeric)

    width = commonest(map(_filled, sample(table.rows)))
    if table.numeric:
        full = (
            i for i, row in enumerate(rows) if _filled(row) >= width and not labels_numbers(row)
        )
        numbered = (
            i for i in full if any(cells.is_number(_cell(rows[i], n)) for n in table.numeric)
        )
        above = list(enumerate(rows[: next(numbered, len(rows))]))
        known = [i for i, row in above if is_known(row) and (_filled(row) > 1 or not row[0])]
        labels = [i for i, row in above if labels_numbers(row) and _filled(row) >= width - 1]
        return max(known or labels, default=None)
    # Titles are narrower than the table.
    top = next((i for i, row in enumerate(rows) if _filled(row) >= max(2, width)), 0)
    top = top if width > 1 or is_known(rows[top]) else 0
    return top if is_known(rows[top]) or _stands_out(Table(table.rows[top:])) else None


def _stands_out(table: Table) -> bool:
    """Whether the first row alone has capitals."""
    first, rest = table.rows[0], sample(table.rows[1:])
    lower = len(rest) > 1 and all("".join(row).islower() for row in rest)
    return lower and all(cell[0].isupper() for cell in first if cell)


def _doubt_first_row(rows: Sequence[Row], spreadsheet: bool) -> list[str]:
    first = [cell for cell in rows[0] if cell]
    if len(rows) < 2 or not first or any(map(cells.is_number, first)):
        return []
    if not (first[0] in cells.WORDS or spreadsheet and len(first) > 1):
        return []
    return [
        f"Its first row, {_joined(first)[:40]!r}, was not taken for headings. "
        f"If it is, give the heading of the words to {COLUMN_OPTION}."
    ]


def _word_column(table: Table, wanted: str | None, clues: int | None) -> tuple[int, list[str]]:
    """Its place, and a doubt if nothing but the look of the other columns ruled them out."""
    places = [i for i, column in enumerate(table.samples) if column and i != clues]
    if len(places) <= 1:  # no choice to make, so one --column can serve several files
        return max(places, default=0), []
    if wanted is not None:
        return table.find(wanted, ""), []

    def entries(place: int) -> int:
        return sum(map(cells.is_entry, table.samples[place]))

    texts = [i for i in places if 2 * entries(i) >= len(table.samples[i])]
    texts = texts or [max(places, key=entries)]
    texts = [i for i in texts if table.heading(i) in cells.WORDS] or texts
    texts = [i for i in texts if table.heading(i) not in cells.REMARKS] or texts
    texts = [i for i in texts if table.heading(i) not in cells.TOPICS] or texts
    texts = [i for i in texts if table.heading(i) in cells.NAMES] or texts
    if len(texts) == 1:
        return texts[0], []
    # Labels repeat, remarks are sparse, and definitions are phrases that follow a word.
    most = max(len(set(table.samples[i])) for i in texts)
    kept = [i for i in texts if 2 * len(set(table.samples[i])) > most]
    single = [share(map(_is_words, table.samples[i])) for i in kept]
    if len(kept) > 1 and not (single[0] >= 0.75 and max(single[1:]) <= 0.25):
        raise HangmanError(
            f"has words in several columns: {table.names(texts)}. Pick one, by heading or number, "
            f"with {COLUMN_OPTION}; or say {cells.EVERY_CELL} for every cell, "
            f"or {cells.WHOLE_LINES} if each line is one phrase."
        )
    others = table.names(i for i in texts if i != kept[0])
    return kept[0], [
        f"Its words were taken from column {table.name(kept[0])}, and not from {others}. "
        f"Settle that with {COLUMN_OPTION}."
    ]


def _is_words(cell: str) -> bool:
    """One word, or a list of them."""
    return all(cells.is_single_word(part.strip()) for part in cell.split(",", 5)[:5])


def _trimmed(table: Table, place: int) -> tuple[Table, list[str]]:
    """Without the titles above the rows and the notes below them, which fill a single cell."""

    def is_margin(row: Row) -> bool:
        return _filled(row) == 1 and not cells.is_single_word(_cell(row, place))

    rows = table.rows
    if commonest(map(_filled, sample(rows))) < 2:
        return table, []
    start = next(i for i, row in enumerate(rows) if not is_margin(row))
    end = next(i for i in range(len(rows), 0, -1) if not is_margin(rows[i - 1]))
    margins = [*map(_joined, rows[:start]), *map(_joined, rows[end:])]
    return (replace(table, rows=rows[start:end]) if margins else table), margins


def _counts(table: Table, words: int, wanted: str | None) -> tuple[Numbers | None, list[str]]:
    def numbers(place: int) -> Numbers:
        # pandas leaves its index without a heading.
        heading = table.heading(place) or ("index" if table.headings and place == 0 else "")
        return Numbers(table.name(place), heading, table.column(place), place < words)

    if wanted is not None and wanted == "none":
        return None, []
    if wanted is None:
        headed = (i for i, heading in enumerate(table.headings) if heading in cells.COUNTS)
        places = {*table.numeric, *headed} - {words}
        return choose_counts([numbers(place) for place in sorted(places)])
    chosen = numbers(table.find(wanted, " for the weights"))
    if not any(value > 0 for value in chosen.values):
        raise HangmanError(
            f"has no number above zero in column {chosen.name}. Pick another with {WEIGHTS_OPTION}."
        )
    return chosen, chosen.doubts


def _ends_in_total(texts: Sequence[str], counts: Sequence[float]) -> bool:
    named = len(texts) > 2 and bool(TOTAL.fullmatch(texts[-1]))
    return named and math.isclose(counts[-1], sum(n for n in counts[:-1] if n > 0), rel_tol=1e-3)


def _same(heading: str, wanted: str | None) -> bool:
    return bool(wanted) and normalise(heading) == normalise(wanted or "").strip()


def _cell(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _joined(row: Row) -> str:
    return " ".join(filter(None, row))
