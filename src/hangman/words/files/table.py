"""Turns rows into entries: finds a table's headings and its secret, clue and count columns."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, takewhile

import numpy as np

from hangman.runtime import limits
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import normalise, words_in
from hangman.words.files.entries import (
    Entries,
    commonest,
    examples,
    heads_sentences,
    is_entry,
    is_number,
    is_single_word,
    require_at_most,
    sample,
    share,
    some_of,
    stands_out,
    without_markup,
)

Row = Sequence[str]

COLUMN_OPTION = "--column (data.column= in train and evaluate)"
WEIGHTS_OPTION = "--weights (data.weights= in train and evaluate)"
MISSING = re.compile(r"|[-?~]+|#?n/?a|nan|<?null>?|none", re.IGNORECASE)
ITEMS = re.compile(r"([A-ZÀ-Þ]\S* )+[A-ZÀ-Þ]\S*|\w+( \w+)?([,;] \w+( \w+)?)+")
TOTAL = re.compile(r"(grand )?totals?:?|sum|summe|gesamt", re.IGNORECASE)
ARTICLE = re.compile(r"(an?|the|to) ", re.IGNORECASE)


class Real(str):
    """A cell that the file stored as a float, so the point in 1.234 is no thousands separator."""


@dataclass(frozen=True)
class Choice:
    """The user's --column, --weights and --clues: a heading, a number from 1, or a keyword."""

    column: str | None
    weights: str | None
    clues: str | None

    def names_a_cell_of(self, row: Row) -> bool:
        """Return whether an option asks for one of the row's cells as a heading."""
        return any(is_named(cell, name) for cell in row for name in vars(self).values())


class Headings:
    """A family of headings, matched with `in` regardless of case, plurals and word separators."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(rf"\b({pattern})(e?s)?(\ ?\d|\ text)?\b", re.VERBOSE)

    def __contains__(self, heading: str) -> bool:
        return bool(self._pattern.fullmatch(self._spaced(heading)))

    def within(self, heading: str) -> bool:
        return bool(self._pattern.search(self._spaced(heading)))

    def _spaced(self, heading: str) -> str:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.:-]", " ", without_markup(heading[:100]))
        return normalise(spaced).strip()


WORDS = Headings(
    r"""(head|key|secret\ ?)?word(\ ?list)?|term|lemma|token|phrase|answer|secret|solution|spelling
    |vocab(ulary)?|(ant|stich|lern|lösungs)?(wort|wörter)|begriff|vokabel|mot|terme|réponse|palabra
    |término|respuesta|parol[ae]|palavra|woord(en)?|słow[oa]|слов[оа]|kelime"""
)
AMBIGUOUS = Headings("term|token|phrase|answer|secret|solution|spelling")  # could also be secrets
# Headings of clue columns, in order of preference: hints, meanings, and then topics.
HINTS = Headings(r"hint|clue|hinweis|tipp?|pista|indice|indizio|dica|podpowiedź|подсказка|ipucu")
MEANINGS = Headings(r"meaning|d[eé]finition|description|bedeutung|definición|significado")
TOPICS = Headings(
    r"categor(y|ie|[ií]a)|topic|th[eè]me|group|(k|c)at[eé]gorie|th?ema|категория|тема"
)
REMARKS = Headings(
    r"""translation|example|note|question|synonym|tag|pos|part\ of\ speech|meta(data)?|info|author
    |source|columns|type|class|genre|level|difficulty|back"""
)
NAMES = Headings(r"name|pupil|student|teacher|nom|nombre|nome|naam|vorname|имя")
OTHERS = Headings(
    r"""title|text|entry|entries|item|key|front|english|german|french|spanish|italian|portuguese
    |dutch|polish|russian|turkish|greek|latin|englisch|deutsch|anglais|français|inglés|español
    |italiano|português|nederlands|polski"""
)
COUNTS = Headings(
    r"""\w*(count(?!r|y)|fr[eé][cq]|frek|weight|share|occurr?|percent|prob|popular|anzahl|häufig
    |частот|częst)\w*|n|cnt|total|uses|usage|hits|times|votes"""
)
NOT_COUNTS = Headings(
    r"""(rank|rang|syll|length|letter|char|year|date|level|grade|difficult|page|week|unnamed|vowel
    |consonant|hint|clue|guess|space|\w*zipf)\w*|len|(id|index|idx|position|order|row|log|lg)\d*
    |^(no|nr|num|number)$"""
)
ASIDES = HINTS, MEANINGS, TOPICS, REMARKS  # headings of columns that describe a secret


def is_aside(heading: str) -> bool:
    return any(heading in kind for kind in ASIDES)


def is_heading(cell: str) -> bool:
    return is_aside(cell) or any(cell in kind for kind in (WORDS, NAMES, OTHERS))


def _has_heading(cell: str) -> bool:
    return any(kind.within(cell) for kind in (WORDS, *ASIDES))


def is_named(heading: str, wanted: str | None) -> bool:
    """Return whether `heading` matches `wanted`, the value of an option such as --column."""
    return bool(wanted) and normalise(without_markup(heading)).strip() == wanted


@dataclass(eq=False)
class Column:
    number: int  # from 1
    heading: str
    cells: Sequence[str]

    def __post_init__(self) -> None:
        self.some = list(filter(None, sample(self.cells)))  # a sample of the non-empty cells
        self.is_numeric = share(is_number(c) for c in self.some if not MISSING.fullmatch(c)) >= 0.5

    def __str__(self) -> str:
        return f"column {self.number}" + (f" ({self.heading[:40]!r})" if self.heading else "")

    def share(self, test: Callable[[str], object]) -> float:
        return share(map(test, self.some))

    def is_longer_than(self, other: "Column") -> bool:
        """Return whether this column is prose longer than `other`, such as its definitions."""
        ours, theirs = (len("".join(c.some)) / max(1, len(c.some)) for c in (self, other))
        # Chinese and Japanese have no spaces.
        runs = self.share(lambda c: " " in c or (not c.isascii() and len(c) > 2 * theirs))
        return ours > theirs and runs >= 0.5 and self.share(lambda c: len(words_in(c)) > 0) >= 0.5

    @cached_property
    def values(self) -> np.ndarray:
        """Parse the cells as floats, NaN for text. A thousands separator must fit every cell."""
        if all(map(str.isdecimal, self.cells)):
            return np.array(list(map(float, self.cells)))
        texts = [re.sub(r"[\s'’%]|[.)]$", "", c) if is_number(c) else "" for c in self.cells]
        exact = any(isinstance(cell, Real) for cell in self.cells)
        for mark, point in (",.", ".,"):
            grouped = re.compile(rf"[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{point}]\d+)?")
            if all(grouped.fullmatch(text) for text in texts if mark in text) and not exact:
                texts = [text.replace(mark, "") for text in texts]
        texts = [text.replace(",", ".") for text in texts]
        return np.array([float(x) if x and x.count(".") < 2 else math.nan for x in texts])

    @cached_property
    def numbers(self) -> np.ndarray:
        return self.values[abs(self.values) < 1e100]


def entries_in_rows(
    rows: Sequence[Row], choice: Choice, spreadsheet: bool = False, delimiter: str = ""
) -> Entries:
    """Return the entries of `rows`, which may start with titles and headings, or be no table."""
    if not (rows := list(filter(any, rows))):
        return Entries([])
    runs_on = not (choice.column or choice.clues) and _run_on(rows, spreadsheet)
    # Drop empty columns, but keep the original numbers of the others.
    width = max(map(len, rows))
    telling = rows[:1] if _filled(rows[0]) == width else rows
    filled = sorted({i for row in telling for i, cell in enumerate(row) if cell})
    if len(filled) < width:
        kept = set(filled)
        rows = [[cell for i, cell in enumerate(row) if i in kept] for row in rows]
    numbers = [i + 1 for i in filled] + [width + 1]
    # A file's only row is data, unless it is a spreadsheet row made up of known headings.
    unheaded = len(rows) == 1 and not (spreadsheet and all(map(is_heading, rows[0])))
    top = None if unheaded else _heading_row(rows, choice, spreadsheet)
    if choice.column in ("all", "topics") or (runs_on and top is None):
        return _every_cell(rows, top, choice, spreadsheet)
    if top is None:
        entries = entries_in_table(_rejoined(rows, (), delimiter), (), choice, numbers)
        first, *rest = entries.texts[:50]
        odd = _filled(rows[0]) == 1 and rest and (first in WORDS or stands_out(first, rest))
        is_card = first in AMBIGUOUS and any(map(_is_sentence, rows[0]))
        either = len(rows[0]) > 1 and first in WORDS and not is_card
        entries.suspects += [first] if odd or either or heads_sentences(rows[0], rows[1:50]) else []
        return entries
    headings = rows[top]  # concatenated files repeat this row
    body = [row for row in rows[top + 1 :] if row != headings or len(row) == 1]
    used = list(headings) * (len(rows) - top - len(body))
    is_card = headings[0] in AMBIGUOUS and any(" " in x and not _has_heading(x) for x in headings)
    is_either = body and (is_card or not _is_surely_heading(headings, sample(body), choice))
    if all(len(row) == len(headings) + 1 and is_number(row[0]) for row in sample(body)):
        headings = ["", *headings]  # R's write.table writes no heading for the row numbers
    headings, body = _stacked([headings[0] or "index", *headings[1:]], body)
    entries = entries_in_table(_rejoined(body, headings, delimiter), headings, choice, numbers)
    if TOPICS.within(entries.clues_from):  # fill down: merged cells leave later rows empty
        entries.clues = [*accumulate(entries.clues, lambda above, cell: cell or str(above))]
    # A lone heading could be a word, so report it as skipped unless a heading was expected.
    lone = _filled(headings) == 1 and not is_named(headings[0], choice.column)
    if not lone or (spreadsheet and (WORDS.within(headings[0]) or headings[0] == "x")):
        entries.used += used
        if is_either:
            remedy = "If it is an entry, put a row of headings above it."
            entries.doubts.append(f"took the row {examples(rows[top])} for headings. {remedy}")
    return entries


def entries_in_table(
    rows: Sequence[Row], headings: Row, choice: Choice, numbers: Sequence[int] = ()
) -> Entries:
    """Pick the secret, clue and count columns. `numbers` overrides the numbering 1, 2, 3, ..."""
    if not any(rows):
        return Entries([])
    every = _columns(_without_margins(rows), headings)
    for column, number in zip(every, numbers, strict=False):
        column.number = number
    columns = [column for column in every if column.some] or every
    clues = _find(every, choice.clues, " for the clues") if choice.clues else None
    # With a single column there is no choice, so one --column can serve several files.
    if choice.column and columns[1:]:
        words = _find(every, choice.column, "")
    else:
        words = _word_column([c for c in columns if c is not clues] or columns)
    place = str(words) if headings or columns[1:] else "each line"
    entries = Entries(words.cells, words_from=place)
    others = [column for column in columns if column is not words]
    if len(found := [clues] if clues else _clue_columns(others, words)) == 1:
        clues, entries.clues_from = found[0], str(found[0])
        entries.clues = ["" if MISSING.fullmatch(cell) else cell for cell in clues.cells]
        entries.used += filter(MISSING.fullmatch, clues.cells)
    elif found:
        entries.clues_from = f"until --clues picks one of {_listing(found)}"
    counts = None if choice.weights else _count_column(others, words, entries.doubts)
    if choice.weights not in (None, "none"):
        counts = _find(every, str(choice.weights), " for the weights")
    if counts:
        _add_counts(entries, counts)
    rest = [c for c in every if c not in (words, clues) and any(c.cells)]
    entries.used += (cell for column in rest for cell in column.cells)
    entries.unused = [str(column) for column in rest if column is not counts]
    needed = [c for c in (clues, counts) if c and not TOPICS.within(c.heading)]
    if lacking := _lacking(entries.texts, needed or ([] if choice.column else others[:1])):
        entries.doubts.append(
            f"kept {some_of(lacking)} without what the other rows have. Remove any total or "
            "section's name."
        )
    return entries


def _stacked(headings: Row, rows: list[Row]) -> tuple[Row, list[Row]]:
    """Stack side-by-side blocks that repeat the same headings into one table."""
    width = next((at for at in range(1, len(headings)) if headings[at] == headings[0]), 0)
    if not width or list(headings) != (list(headings[:width]) * len(headings))[: len(headings)]:
        return headings, rows
    blocks = (
        row[start : start + width] for start in range(0, len(headings), width) for row in rows
    )
    return headings[:width], list(filter(any, blocks))


def _lacking(texts: Row, columns: list[Column]) -> list[str]:
    """Return the few `texts` whose cell in one of `columns` is empty, or a number among text."""
    lacking: list[str] = []
    for column in columns:
        pairs, is_text = zip(texts, column.cells, strict=True), not column.is_numeric
        odd = [
            x
            for x, cell in pairs
            if not cell or (is_text and cell[0].isdigit() and is_number(cell))
        ]
        lacking += filter(None, odd) if 3 * len(odd) <= len(texts) else []
    return list(dict.fromkeys(lacking))


def _names_words(cell: str) -> bool:
    """Return whether `cell` is a heading such as "Word" that would hardly be a secret."""
    return cell in WORDS and cell not in AMBIGUOUS


def _is_sentence(cell: str) -> bool:
    """Return whether `cell` reads as a definition. A form's long question is a heading instead."""
    is_long = cell.count(" ") > 3 and not _has_heading(cell)
    has_article = ARTICLE.match(cell) and not is_heading(cell.partition(" ")[2])  # "The meaning"
    return bool(has_article or is_long) and not cell.endswith(("?", ":"))


def _is_surely_heading(row: Row, below: Sequence[Row], choice: Choice) -> bool:
    """Return whether `row` must be headings, by its words or by contrast with the rows `below`."""
    named = [cell for cell in row if is_heading(cell) or WORDS.within(cell)]
    if len(named) != 1 or (WORDS.within(named[0]) and named[0] not in AMBIGUOUS):
        return True
    if choice.names_a_cell_of(row):
        return True
    pairs = ((x, c) for x, c in zip(row, _columns(below), strict=False) if c.some)
    return any(
        not x
        or (c.is_numeric and not is_number(x))
        or (x[0].isupper() and c.share(str.islower) > 0.7)
        for x, c in pairs
    )


def _heading_row(rows: Sequence[Row], choice: Choice, spreadsheet: bool) -> int | None:
    """Return the index of the heading row, or None if there is none."""
    some = [row[: limits.LIST_COLUMNS] for row in sample(rows)]  # run-on rows can be wider
    columns, top = [c for c in _columns(some) if c.some], rows[:20]  # titles may come first
    if len(columns) == 1:
        # Require two of three signs: a known heading, a capital above lower case, a spreadsheet.
        for at, text in enumerate(map(_joined, top[:3])):
            below = sample(rows[at + 1 :])
            capital = text[0].isupper() and all(_joined(row).islower() for row in below)
            usual = text == "x" or (" " in text and WORDS.within(text))  # R heads a vector with x
            named = (_names_words(text) if at else text in WORDS) or usual & spreadsheet
            signs = named + (capital and len(below) > 1) + spreadsheet
            is_title = (
                any(_names_words(_joined(row)) for row in top[at + 1 : at + 2])
                and text[0].isupper()
            )
            if (signs >= 2 and below and not is_title) or is_named(text, choice.column):
                return at if named or not at else None
            if not text[0].isupper():
                break
        return None

    def score(row: Row) -> int:
        """Score `row` by its known headings, or return 0 if any cell could not be a heading."""
        if len(top) > 1 and row[0] and share(other[0] == row[0] for other in top) > 0.7:
            return 0  # a label that starts most rows, as in "Word: fig"
        if choice.names_a_cell_of(row):
            return len(row) + 1
        cells = [(row[c.number - 1], c) for c in columns[:50] if c.number <= len(row)]
        prose = [
            x for x, c in cells if " " in x and c.share(is_single_word) < 0.5 and not c.is_numeric
        ]
        # "Word" above lower-case words heads them, even beside "A sentence that uses it".
        is_set_off = any(
            _names_words(x) and x.istitle() and c.share(str.islower) > 0.5 for x, c in cells
        )
        if any(map(_is_sentence, prose)) and not is_set_off:
            return 0
        named = [x for x, _ in cells if is_heading(x) or (x not in prose and WORDS.within(x))]
        if not (all(map(_has_heading, prose)) or _is_surely_heading(row, some[1:], choice)):
            return 0
        return len(named) + any(x in WORDS and (x[0].isupper() or x == "word") for x in named)

    def numbers(row: Row) -> list[bool]:
        cells = (row[c.number - 1] for c in columns if c.is_numeric and c.number <= len(row))
        return [is_number(cell) for cell in cells if not MISSING.fullmatch(cell)]

    width = commonest(map(_filled, sample(rows)))  # titles are narrower than this
    wide = [i for i, row in enumerate(top) if _filled(row) > 1 or not row[0]] or [0]
    full = [i for i in wide if _filled(top[i]) >= width]
    if any(column.is_numeric for column in columns):  # headings are the text above the numbers
        # Find the first data row. A sheet saved with row numbers also numbers its heading row.
        data = (i for i in full if set(numbers(top[i])) == {True} and score(top[i]) < 3)
        start = next(data, len(top))
        labels = [i for i in wide if False in numbers(top[i]) or score(top[i]) or not top[i][0]]
        above = [i for i in labels if i < start and (score(top[i]) or _filled(top[i]) >= width - 1)]
        return max(above, key=lambda i: (score(top[i]) > 0, i), default=None)
    # Prefer the first wide row. A later row needs a score of 2 more to make those above it titles.
    best = max(wide, key=lambda i: score(top[i]) - 1.5 * (i != wide[0]))
    if score(top[best]):
        return best
    at = (full or wide)[0]
    return (
        at if _is_set_off(top[at], some[at + 1 :]) and not any(map(_is_sentence, top[at])) else None
    )


def _is_set_off(row: Row, below: Sequence[Row]) -> bool:
    """Return whether `row` is more capitalised than those `below`, or has words above sentences."""

    def capitals(cell: str) -> int:
        return cell[0].isupper() + (cell.isupper() and len(cell) > 1)

    least = min(map(capitals, filter(None, row)))
    lower = [c.share(lambda cell: capitals(cell) < least) for c in _columns(below) if c.some]
    labels = not any(map(str.islower, row)) and heads_sentences(row, below)
    return len(below) > 1 and (labels or float(np.mean(lower)) > 0.5)


def _run_on(rows: Sequence[Row], spreadsheet: bool) -> bool:
    """Return whether entries flow from cell to cell, as in a paragraph, rather than in columns."""
    some = [row for row in sample(rows) if not row[-1].endswith(":")]
    filled = sample([cell for row in some for cell in row if cell])
    width = commonest(map(len, some))
    if width < 2 or not filled or share(map(is_number, filled)) > 0.1:
        return False
    if len(rows) == 1 or (not spreadsheet and all(not row[-1] for row in some[:-1] or some)):
        return True
    ragged = share(len(row) == width for row in some) < 0.75
    return ragged and share(map(is_single_word, filled)) >= 0.8


def _every_cell(rows: Sequence[Row], top: int | None, choice: Choice, spreadsheet: bool) -> Entries:
    """Return every cell as an entry. A column's heading, if any, is the clue of its cells."""
    if choice.column == "topics" and top is None:
        top = next((i for i, row in enumerate(rows) if _filled(row) > 1), 0)
    if top is None:
        *texts, last = (cell for row in rows for cell in row if cell)
        entries = Entries([*texts, last.rstrip(".")], words_from="every cell")
        if spreadsheet and rows[1:] and all(cell[0].isupper() for cell in rows[0] if cell):
            entries.doubts.append(f"if {examples(rows[0])} are headings, give --column topics.")
        return entries
    pairs = [(x, c.heading) for c in _columns(rows[top + 1 :], rows[top]) for x in c.cells if x]
    clues = ["" if topic in WORDS else topic for _, topic in pairs]
    texts, source = [text for text, _ in pairs], "the headings" * any(clues)
    return Entries(texts, (), clues, "every cell", None, source, used=list(rows[top]))


def _rejoined(rows: Sequence[Row], headings: Row, delimiter: str) -> Sequence[Row]:
    """Rejoin cells that an unquoted delimiter split. This works only for a final clue column."""
    width = len(headings) or commonest(map(len, sample(rows)))
    long = [row for row in rows if len(row) > width and any(row[width:])]
    if not (delimiter and long and width > 1):
        return rows
    *before, last = _columns([row[:width] for row in sample(rows)], headings)
    if is_aside(last.heading) or all(map(last.is_longer_than, before)):
        return [[*r[: width - 1], delimiter.join(filter(None, r[width - 1 :]))] for r in rows]
    if headings:
        row = delimiter.join(long[0])[:80]
        raise HangmanError(f"has more cells than headings in {row!r}. Put quotes around a cell.")
    return rows


def _without_margins(rows: Sequence[Row]) -> Sequence[Row]:
    """Drop the titles above a table and the notes below it, which fill only the first cell."""
    wide = commonest(map(_filled, sample(rows))) > 1

    def is_margin(row: Row) -> bool:
        return wide and _filled(row) == 1 and bool(row[0]) and not is_single_word(row[0])

    above, below = (list(takewhile(is_margin, end)) for end in (rows, reversed(rows)))
    return rows[len(above) : len(rows) - len(below)]


def _word_column(columns: list[Column]) -> Column:
    texts = [
        column for column in columns if column.share(is_entry) >= 0.5 and not column.is_numeric
    ]
    texts = texts or [max(columns, key=lambda column: column.share(is_entry))]
    texts = [column for column in texts if not is_aside(column.heading)] or texts
    # Set aside columns that mostly repeat, since they hold labels such as "noun" or "Autumn".
    varied = [column for column in texts if 2 * len(set(column.some)) > len(column.some)] or texts
    named = [c for c in varied if WORDS.within(c.heading)]
    named = [c for c in named if not any(kind.within(c.heading) for kind in ASIDES)]
    for found in texts, named, [c for c in named if normalise(c.heading) in ("word", "words")]:
        if len(found) == 1:
            return found[0]
    # Accept flash cards: words, then definitions. A column of titles or lists could be the secrets.
    first, *rest = varied
    clues = [c for c in rest if c.is_longer_than(first) and c.share(ITEMS.fullmatch) < 0.5]
    are_words = not rest or first.share(lambda c: is_single_word(c.partition(",")[0])) >= 0.5
    headed = NAMES.within(first.heading) or any(WORDS.within(column.heading) for column in texts)
    if headed or clues != rest or not are_words:
        raise HangmanError(
            f"has text in several columns: {_listing(texts)}. Pick the secrets, by heading or "
            f"number, with {COLUMN_OPTION}; or say all for every cell, or lines if each line is "
            "one phrase."
        )
    return first


def _clue_columns(columns: list[Column], words: Column) -> list[Column]:
    texts = [column for column in columns if not column.is_numeric]
    longer = [c for c in texts if c.is_longer_than(words) and not NAMES.within(c.heading)]
    if varied := [c for c in longer if len(set(c.some)) > 1]:  # these beat a topic that all share
        texts, longer = [column for column in texts if len(set(column.some)) > 1], varied
    for kind in HINTS, MEANINGS, TOPICS:
        if headed := [c for c in texts if kind.within(c.heading)]:
            return [max(headed, key=lambda column: column.heading in kind)]
    # Fall back on a topic column: one that comes before the secrets and repeats its values.
    before = [c for c in texts if c.number < words.number and not NAMES.within(c.heading)]
    return longer or [c for c in before if 1 < len(set(c.some)) <= len(c.some) / 2][:1]


def _count_column(columns: list[Column], words: Column, doubts: list[str]) -> Column | None:
    """Find the count column by its heading, or else by its values, which may add to `doubts`."""
    columns = [c for c in columns if c.is_numeric and not NOT_COUNTS.within(c.heading)]
    columns = [c for c in columns if c.heading not in ("#", "№") and not _are_sizes(c, words.cells)]
    if headed := [c for c in columns if COUNTS.within(c.heading) and (c.numbers > 0).any()]:
        return _sole_counts(headed)
    columns = [c for c in columns if len(set(c.numbers)) > 1]
    # Increasing numbers before the words look like ids. After the words they could be counts.
    ids = [c for c in columns if c.number < words.number and (np.diff(c.numbers) > 0).all()]
    varied = [column for column in columns if not _are_ranks(column.numbers)]
    counted = [column for column in varied if _are_counts(column.numbers, column in ids)]
    if not (candidates := counted or varied or [c for c in columns if c.number > words.number][:1]):
        return None
    chosen = _sole_counts(candidates)
    plain = not chosen.heading and chosen in varied and chosen not in ids
    taken = bool(counted) or (plain and chosen.numbers.min() >= 0)
    if chosen.heading or not counted:
        outcome = "was taken" if taken else "was not taken"
        doubts.append(f"{chosen} {outcome} for counts. Give it, or none, to {WEIGHTS_OPTION}.")
    return chosen if taken else None


def _are_sizes(column: Column, texts: Row) -> bool:
    """Return whether `column` is each entry's length in words or letters, such as wordCount."""
    sizes = ((len(x.split()), len(words_in(x)), len(x), len("".join(words_in(x)))) for x in texts)
    return all(value in size for value, size in zip(column.values, sizes, strict=True))


def _are_ranks(numbers: np.ndarray) -> bool:
    """Return whether `numbers` are mostly consecutive integers, in order or shuffled."""
    steps, sorted_steps = np.diff(numbers), np.diff(np.sort(numbers))
    # Fewer than five counts could be a shuffled range by coincidence.
    shuffled = len(numbers) >= 5 and (steps > 0).any() and (sorted_steps == 1).mean() > 0.9
    return bool(not (numbers % 1).any() and ((steps == 1).mean() > 0.7 or shuffled))


def _are_counts(numbers: np.ndarray, could_be_ids: bool) -> bool:
    """Detect counts: a tenfold spread, unlike years, and a max far above the median, unlike ids."""
    counts = numbers[numbers > 0]
    if not len(counts) or numbers.min() < 0 or counts.max() < 10 * counts.min():
        return False
    return bool(counts.max() >= 3 * np.median(counts)) if len(counts) >= 5 else not could_be_ids


def _sole_counts(columns: Sequence[Column]) -> Column:
    """Return the first column if the others are proportional to it, or else raise an error."""
    first, *others = (c.numbers / abs(c.numbers).max(initial=1e-300) for c in columns)
    if all(len(other) == len(first) and np.allclose(first, other, atol=0.01) for other in others):
        return columns[0]
    remedy = f"Pick one, by heading or number, or none, with {WEIGHTS_OPTION}."
    raise HangmanError(f"has several columns of counts: {_listing(columns)}. {remedy}")


def _add_counts(entries: Entries, counts: Column) -> None:
    if not (counts.numbers > 0).any():
        raise HangmanError(f"has no number above zero in {counts}. Give {WEIGHTS_OPTION} another.")
    entries.counts, entries.weights_from = counts.values.tolist(), str(counts)
    pairs = zip(counts.cells, entries.counts, strict=True)
    if unread := [cell for cell, n in pairs if not n >= 0 and not MISSING.fullmatch(cell)]:
        entries.doubts.append(f"{counts} has no count for {some_of(unread)}, taken for the rarest.")
    *texts, last = entries.texts
    adds_up = math.isclose(2 * entries.counts[-1], counts.numbers.sum(), rel_tol=1e-3)
    if adds_up and len(texts) > 1 and TOTAL.fullmatch(last):
        entries.texts = [*texts, ""]


def _columns(rows: Sequence[Row], headings: Row = ()) -> list[Column]:
    width = max(map(len, [headings, *rows]))
    require_at_most(width, limits.LIST_COLUMNS, "columns")
    require_at_most(width * len(rows), limits.LIST_CELLS, "cells")
    columns = ([row[i] if i < len(row) else "" for row in (headings, *rows)] for i in range(width))
    return [Column(number, column[0], column[1:]) for number, column in enumerate(columns, 1)]


def _find(columns: list[Column], wanted: str, purpose: str) -> Column:
    found = [column for column in columns if is_named(column.heading, wanted)]
    if found[1:]:
        raise HangmanError(f"has several such columns: {_listing(found)}. Pick one by its number.")
    if found := found or [column for column in columns if str(column.number) == wanted]:
        return found[0]
    raise HangmanError(f"has no column {wanted!r}{purpose}, only {_listing(columns)}.")


def _listing(columns: Sequence[Column]) -> str:
    return "; ".join(f"{c} with {examples(filter(None, c.cells[:20]), 3)}" for c in columns[:10])


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _joined(row: Row) -> str:
    return " ".join(filter(None, row))
