"""Cutting a text into rows: one entry a line, several a line, or the rows of a table."""

import csv
import html
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby, takewhile

from hangman import limits
from hangman.errors import HangmanError
from hangman.wordfiles import cells
from hangman.wordfiles.cells import Choice, Entries, Row, commonest, is_number, sample, share
from hangman.wordfiles.cleaning import without_markers, without_markup
from hangman.wordfiles.neighbours import SENTENCE, stands_out
from hangman.wordfiles.table import entries_in_rows

Splitter = Callable[[str], Row]

CSV_MARKS = "\t|;,"
OTHER_MARKS = (r"\s(?:--?|[–—→/•·]|[-=]>)\s", ":", "=")
WIDE_GAP = r"\s{2,}"
# A cell that no delimiter would part further.
PLAIN = re.compile(r"(?!.*(\s\s|\s[-–—]\s))([^\d\t|;,:=]+)")
NO_ENTRY = re.compile(
    r"""\#(?!(\d*|[A-Z/0]+[!?]|N/A)[,;\t]"?\w|\d+\ \w+$) | //  # comments, but not #REF! or #1
    | \[[\w\ ]+\]$ | ``` | [-=|:+*_\ ]+$    # sections, code fences and rules
    | (<!.*>|</?(html|head|body|[ou]l|table|thead|tbody|tr|div|p|[bh]r)\b[^>]*>\s*)+$""",
    re.VERBOSE,
)
ARRAY = re.compile(r"[\w :=\[\]]{0,80}?[\[(]\s*(?=['\"])")  # words = ['a', 'b']
PROGRAM = re.compile(r"[\w :\[\]<>.]{1,80}=\s*[\[{]")
TOPIC = re.compile(r"^([^:,\r\n]{1,80}:)(?=.*,)", re.MULTILINE)  # Fruit: fig, pear
QUOTES = ('""', "''", "“”")


def entries_in_lines(text: str, choice: Choice, spreadsheet: bool) -> Entries:
    written = _lines(TOPIC.sub("\\1\n", text) if choice.column == cells.EVERY_CELL else text)
    lines = list(filter(str.strip, without_markers(list(filter(None, written)))))
    if not lines:
        return Entries([])
    if sum(map(max(lines, key=len).count, ",; \t")) > limits.LIST_LINES:
        raise HangmanError(f"is past the limit of {limits.LIST_LINES:,} cells in a line.")
    whole = choice.column == cells.WHOLE_LINES
    lines = _cards(lines[0]) if len(lines) == 1 and not whole else lines
    split = _splitter(lines, choice)
    choice = replace(choice, column=None) if whole else choice
    if split is None:
        entries = _one_a_line(written, lines, choice, spreadsheet)
    else:
        entries = entries_in_rows([r for r in _rows(lines, split) if any(r)], choice, spreadsheet)
    could_be_phrase = 1 < len(entries.texts) < 2 * SENTENCE and not lines[0].islower()
    if split is str.split and could_be_phrase and not choice.column:
        entries.doubts.append(
            f"its one line was split at its spaces. With {cells.COLUMN_OPTION}, "
            f"say {cells.EVERY_CELL} if that is right, or {cells.WHOLE_LINES} if it is a phrase."
        )
    entries.vouched = whole
    return entries


def _one_a_line(written: list[str], lines: list[str], choice: Choice, spreadsheet: bool) -> Entries:
    """`written` still has its bullets and blank lines, which show where headings stand."""
    blocks = [list(block) for filled, block in groupby(written, bool) if filled]
    titled = len(blocks) > 1 and len(blocks[0]) == 1 < len(blocks[1]) and " " in lines[0].strip()
    rows = [(line if line.isalpha() else _unquoted(line),) for line in lines[titled:]]
    entries = entries_in_rows(rows, choice, spreadsheet)
    entries.skipped[:0] = lines[:titled]
    if 1 < len(blocks) <= len(lines) / 4:
        inner = [line for block in blocks for line in block[1:]]
        entries.suspects += [block[0] for block in blocks if stands_out(block[0], inner)]
    if share(line in lines[:99] for line in written[:50] if line) <= 1 / 3:  # most have a bullet
        entries.suspects += set(written).intersection(lines)
    return entries


def _lines(text: str) -> list[str]:
    """Without comments and the like. A blank line is kept as an empty one."""
    if not re.search(r"[^a-zA-Z0-9\t\r\n]", text):  # as in most large lists
        return text.splitlines()
    text = text[len("sep=;") :] if text.startswith("sep=") else text  # Excel names its delimiter
    if re.match(r"\s*<[^\t\n]*(\n|$)", text):  # HTML ends its cells and rows with tags
        text = re.sub(r"</(li|tr|h\d)>", "\n", re.sub(r"</t[dh]>\s*(?=<t[dh])", "\t", text))
    lines = [x for x in text.splitlines() if x[:1].isalpha() or not NO_ENTRY.match(x.strip())]
    lines = [x if x[-1:].isalnum() and "#" not in x else _uncommented(x) for x in lines]
    text = "\n".join(lines).strip()
    if (array := ARRAY.match(text)) and text.rstrip(";").endswith(("]", ")")):
        lines = text.rstrip(";")[array.end() : -1].splitlines()
    elif PROGRAM.match(text):
        raise HangmanError("is a program's source. Save its words as JSON, or one a line.")
    return lines


def _uncommented(line: str) -> str:
    """Without a comment at its end, or the outer bars of a Markdown table."""
    line = line.partition(" # ")[0].rstrip(" ")
    bare = line.strip()
    return bare[1:-1] if bare[:1] == "|" == bare[-1:] else line if bare else ""


def _cards(line: str) -> list[str]:
    """The rows of a flash-card export that has one line: fig,a fruit;cat,a pet."""
    for between in ";|,\t":
        cards = [card for card in line.split(between) if card.strip()]
        for within in ("\t", ",", ";", "|", " - ", " – ", ":", "="):
            paired = [within in without_markup(card) for card in sample(cards)]
            if len(cards) > 1 and paired[0] and within in cards[-1] and share(paired) >= 0.8:
                return cards
    return [line]


def _splitter(lines: Sequence[str], choice: Choice) -> Splitter | None:
    """Of the delimiters that most lines hold, the one that best sets their first text apart."""
    some = [re.sub(r'=""(.*?)""', "", line) for line in sample(lines)]  # a tag in a quoted cell
    some = [without_markup(line).strip() for line in some]
    some = [line for line in some if not line.endswith(":")] or some
    if choice.column == cells.WHOLE_LINES:
        counted = _around_numbers(some, one_text=True)
        return counted if choice.weights != "none" and _score(counted, some) else None
    splitters: list[Splitter] = [
        *(partial(_at_mark, mark) for mark in CSV_MARKS),
        *(partial(_at_pattern, pattern) for pattern in OTHER_MARKS),
        _at_bracket,
        _around_numbers(some),
        partial(_at_pattern, WIDE_GAP),
    ]
    best = max(splitters, key=lambda split: _score(split, some))
    if _score(best, some):
        return best
    return str.split if _spaces_part_words(some, choice) else None


def _score(split: Splitter, lines: Sequence[str]) -> float:
    rows = [row for line in lines if len(row := split(line)) > 1]
    # A line that ends in the delimiter speaks for the next one too.
    if 2 * (len(rows) + sum(not row[-1] for row in rows)) <= len(lines):
        return 0
    firsts = (next((c for c in row[:9] if any(map(str.isalpha, c[:99]))), "") for row in rows)
    return 1 + sum(bool(PLAIN.fullmatch(first[:99])) for first in firsts)


def _spaces_part_words(lines: Sequence[str], choice: Choice) -> bool:
    """Spaces are part of a phrase, except in a file of one line, or where the user says so."""
    rows = [line.split() for line in lines]
    width = commonest(map(len, rows))
    if choice.column == cells.EVERY_CELL or len(rows) == 1:
        return True
    if choice.column is not None:
        return width > 1 and share(len(row) == width for row in rows) >= 0.9
    # Sayings repeat their words, and are full of short ones.
    words = [word for row in rows for word in row]
    varied = len(set(words)) > 0.95 * len(words) and share(len(w) < 3 for w in words) < 0.05
    if varied and share(len(row) >= SENTENCE for row in rows) >= 0.5:
        raise HangmanError(
            f"has several words on a line, as in {lines[0][:40]!r}. With {cells.COLUMN_OPTION}, "
            f"say {cells.EVERY_CELL} if each is a secret, or {cells.WHOLE_LINES} for phrases."
        )
    return False


def _around_numbers(lines: Sequence[str], one_text: bool = False) -> Splitter:
    """At the spaces that set off the numbers which most lines begin and end with."""
    numbered = [row for row in map(str.split, lines) if any(map(is_number, row))]
    if 2 * len(numbered) < len(lines):
        return lambda line: (line,)
    before = commonest(map(_leading_numbers, numbered))
    after = commonest(_leading_numbers(row[::-1]) for row in numbered)
    width = commonest(map(len, numbered))
    even = share(len(row) == width for row in numbered) >= 0.9
    if even and width > before + after + 1 and not one_text:
        # Several columns of text, such as a word and its part of speech.
        return lambda line: line.split() if len(line.split()) == width else (line.strip(),)

    def split(line: str) -> Row:
        parts = line.split()
        if len(parts) == before + after + 1:  # a single word, or the headings
            return parts
        start = _leading_numbers(parts[:before])
        end = len(parts) - _leading_numbers(parts[start:][::-1][:after])
        return [*[""] * (before - start), *parts[:start], " ".join(parts[start:end]), *parts[end:]]

    return split


def _leading_numbers(parts: Row) -> int:
    return len(list(takewhile(is_number, parts)))


def _rows(lines: Sequence[str], split: Splitter) -> Sequence[Row]:
    if not (isinstance(split, partial) and split.func is _at_mark):
        return [split(without_markup(line)) for line in lines]  # tags hold : and = and spaces
    if split.args == (";",):
        lines = [re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), x) for x in lines]
    if any('"' in line for line in lines):
        # A quoted cell may span lines. If a quote is never closed, each line stands alone.
        with suppress(csv.Error):
            ended = (line + "\n" for line in lines)
            rows = csv.reader(ended, delimiter=split.args[0], skipinitialspace=True, strict=True)
            return [list(map(_unquoted, row)) for row in rows]
    return list(map(split, lines))


def _at_mark(mark: str, line: str) -> Row:
    if '"' in line and len(line) < csv.field_size_limit():
        parts = next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
    else:
        parts = line.split(mark)
    return [part if part.isalnum() else _unquoted(part) for part in parts]


def _at_pattern(pattern: str, line: str) -> Row:
    return list(map(_unquoted, re.split(pattern, line.strip())))


def _at_bracket(line: str) -> Row:
    text, _, remark = line.strip().rpartition(" (")
    return (text.strip(), remark[:-1]) if text and remark.endswith(")") else (line.strip(),)


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1] if cell[:1] + cell[-1:] in QUOTES else cell
