"""Splits plain text and CSV into rows: one entry per line, several per line, or a table."""

import csv
import html
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby, takewhile

from hangman.runtime import limits
from hangman.runtime.errors import HangmanError
from hangman.words.files.entries import (
    SENTENCE_WORDS,
    Entries,
    commonest,
    is_number,
    require_at_most,
    sample,
    share,
    stands_out,
    without_markers,
    without_markup,
)
from hangman.words.files.table import COLUMN_OPTION, Choice, Row, entries_in_rows, is_heading

Splitter = Callable[[str], Row]

CSV_MARKS = "\t|;,"
# Other delimiters, as {pattern: the text that rejoins two cells}.
OTHER_MARKS = {r"\s(?:--?|[–—→/•·]|[-=]>)\s": " - ", ":": ": ", "=": " = "}
# A cell with no digit or delimiter left in it.
PLAIN = re.compile(r"(?!.*(\s\s|\s[-–—]\s))([^\d\t|;,:=]+)")
# Matches a comment line, but not #REF!, #1 or a column headed #.
COMMENT = re.compile(r'#(?!(\d*|[A-Z/0]+[!?]|N/A)[,;\t]"?\w|\d+ \w+$)|//')
NO_ENTRY = re.compile(r"\[[\w ]+\]$|```|[-=|:+*_ ]+$")  # sections, code fences and rules
PROGRAM = re.compile(r"[\w :\[\]<>.]{1,80}=\s*[\[{(]")
TOPIC = re.compile(r"^([^:,\r\n]{1,80}:)(?=.*,)", re.MULTILINE)  # Fruit: fig, pear
BLANK = re.compile(r"_{3,}|\.{4,}|…{2,}|( _){3,}$")  # on a worksheet, for the pupil to fill in
NUMBERING = re.compile(r"(?<!\S)\(?(\d{1,4})[.)](?!\d)")
QUOTES = ('""', "''", "“”")


def entries_in_csv(text: str, choice: Choice) -> Entries:
    lines, is_quoted = [], False  # inside a quoted cell, a line that begins with # is no comment
    for line in filter(str.strip, text.splitlines()):
        if is_quoted or not COMMENT.match(line):
            lines.append(line)
            is_quoted ^= line.count('"') % 2 == 1
    lines = lines[1:] if text.startswith("sep=") else lines  # skip Excel's delimiter line
    starts = {mark: _csv_rows(lines[:400], mark) for mark in CSV_MARKS}
    headed = [m for m, rows in starts.items() if rows and rows[0][1:] and is_heading(rows[0][0])]
    mark = max(headed or CSV_MARKS, key=lambda mark: _score(starts[mark]))
    if not (headed or _score(starts[mark])) or len(lines) == 1 or choice.column == "lines":
        return entries_in_text("\n".join(lines), choice, spreadsheet=True)
    rows = _csv_rows(lines, mark)
    entries = entries_in_rows(rows, choice, True, f"{mark} ")
    return replace(entries, pieces=[cell for row in rows for cell in row])


def entries_in_text(text: str, choice: Choice, spreadsheet: bool = False) -> Entries:
    written = _lines(TOPIC.sub("\\1\n", text) if choice.column == "all" else text)
    lines = pieces = list(filter(None, written))
    whole = choice.column == "lines"
    lines, unmarked = (without_markers(lines), []) if whole else _list_items(lines)
    if not (lines := list(filter(str.strip, lines))):
        return Entries([])
    longest = max(lines, key=len)
    require_at_most(sum(map(longest.count, ",; \t")), limits.LIST_LINES, "cells in a line")
    lines = _cards(lines[0]) if len(lines) == 1 and not whole else lines
    cut = _split_rows(lines, choice)
    choice = replace(choice, column=None) if whole else choice
    if cut and text.startswith("#separator:") and len(cut[0][0]) > 1:
        # Anki's header lists its metadata columns. The first two others are front and back.
        taken = re.findall(r"^#\w+ column:(\d+)", text, re.MULTILINE)
        front, back, *_ = (n for n in "12345678" if n not in taken)
        has_back = not choice.column and any("".join(row[int(back) - 1 :][:1]) for row in cut[0])
        clues = choice.clues or (back if has_back else None)
        choice = replace(choice, column=choice.column or front, clues=clues)
    if cut:
        entries = entries_in_rows(cut[0], choice, spreadsheet, cut[1])
    else:
        blocks = [list(block) for filled, block in groupby(written, bool) if filled]
        titled = len(blocks) > 1 and blocks[0] == lines[:1] and len(blocks[1]) > 1
        body = lines[titled and " " in lines[0].strip() :]
        rows = [(line if line.isalpha() else _unquoted(line),) for line in body]
        entries = entries_in_rows(rows, choice, spreadsheet)
        if 1 < len(blocks) <= len(lines) / 4:
            inner = [line for block in blocks for line in block[1:]]
            entries.suspects += [block[0] for block in blocks if stands_out(block[0], inner)]
        entries.suspects += filter(str.isalpha, unmarked)
    return replace(entries, pieces=pieces, vouched=whole)


def _lines(text: str) -> list[str]:
    """Return the lines without comments, section names and rules. Blank lines stay, as ''."""
    if not re.search(r"[^a-zA-Z0-9\t\r\n]", text):  # as in most large lists
        return text.splitlines()
    lines = []
    for line in text.splitlines():
        if line.isalpha() or not (bare := line.strip()):
            lines.append(line.strip())
        elif not (COMMENT.match(bare) or NO_ENTRY.match(bare)):
            in_table = bare[0] == "|" == bare[-1]  # a row of a Markdown table
            lines.append(bare[1:-1] if in_table else line.partition(" # ")[0].rstrip(" "))
    if PROGRAM.match(next(filter(None, lines), "")):
        raise HangmanError("is a program's source. Save its words as JSON, or one a line.")
    return lines


def _list_items(lines: list[str]) -> tuple[list[str], list[str]]:
    """Strip list markers and worksheet blanks. Also return unmarked lines, if most are marked.

    An unmarked single word could be an item, and is kept. Titles and instructions are dropped.
    """
    if "".join(lines[:400]).replace("\t", "").isalnum():
        return without_markers(lines), []
    # Split a line that holds several numbered items, as in "1. ad hoc 2. balcony".
    numbers = [int(n) for x in lines if NUMBERING.match(x.strip()) for n in NUMBERING.findall(x)]
    if numbers and sorted(numbers) == list(range(min(numbers), min(numbers) + len(numbers))):
        parted = (NUMBERING.sub("\n\\g<0>", x) if NUMBERING.match(x.strip()) else x for x in lines)
        lines = [x.strip(" \t") for x in "\n".join(parted).split("\n") if x.strip()]
    pairs = list(zip(lines, without_markers(lines), strict=True))
    unmarked = [line for line, bare in pairs if line == bare]
    if len(unmarked) >= len(lines) / 2:
        unmarked = []
    spaced = [line for line in unmarked if " " in line.strip()]
    headings = {x for x in spaced if all(map(is_heading, re.findall(r"\w+", x)))}
    dropped = {line for line in spaced if line not in headings or BLANK.search(line)}
    kept = [bare for line, bare in pairs if line not in dropped]
    return [BLANK.sub("", x).strip() if BLANK.search(x) else x for x in kept], unmarked


def _cards(line: str) -> list[str]:
    """Split a one-line flash-card export, such as "fig,a fruit;cat,a pet", into its cards."""
    for between in ";|,\t":
        cards = [card for card in line.split(between) if card.strip()]
        for within in ("\t", ",", ";", "|", " - ", " – ", ":", "="):
            paired = [within in without_markup(card) for card in sample(cards)]
            if len(cards) > 1 and paired[0] and within in cards[-1] and share(paired) >= 0.8:
                return cards
    return [line]


def _split_rows(lines: Sequence[str], choice: Choice) -> tuple[Sequence[Row], str] | None:
    """Return (rows, delimiter) for the best-scoring delimiter, or None if none fits."""
    some = [re.sub(r'=""(.*?)""', "", line) for line in sample(lines)]  # quoted HTML attributes
    some = [without_markup(line).strip() for line in some]
    some = [line for line in some if not line.endswith(":")] or some
    whole = choice.column == "lines"
    splitters: list[tuple[Splitter, str]] = [
        *((partial(_csv_line, mark=mark), mark) for mark in CSV_MARKS),
        *((partial(_at_pattern, pattern), mark) for pattern, mark in OTHER_MARKS.items()),
        (_at_bracket, ""),
        (_around_numbers(some, whole), ""),
        (partial(_at_pattern, r"\s{2,}"), "  "),
    ]
    splitters = splitters[-2:-1] if whole else splitters
    split, mark = max(splitters, key=lambda pair: _score(list(map(pair[0], some))))
    if not _score(list(map(split, some))) or (whole and choice.weights == "none"):
        if whole or not _spaces_delimit(some, choice):
            return None
        split, mark = str.split, " "
    if mark in tuple(CSV_MARKS):
        rows = _csv_rows(lines, mark)
        # Drop the empty column after a trailing delimiter, unless words run on, as in "a; b;".
        runs_on = f"{mark} " in some[0] and all(" " not in cell for cell in rows[0])
        if not runs_on and all(len(row) == len(rows[0]) and not row[-1] for row in rows):
            rows = [row[:-1] for row in rows]
        return rows, f"{mark} "
    return [split(without_markup(line)) for line in lines], mark  # tags hold : and = and spaces


def _score(rows: Sequence[Row]) -> int:
    """Score a split: 0 unless most rows split, else 1 + the rows whose first text is `PLAIN`."""
    split = [row for row in rows if len(row) > 1]
    # A line that ends in the delimiter counts twice, since it continues on the next line.
    if 2 * (len(split) + sum(not row[-1] for row in split)) <= len(rows):
        return 0
    firsts = (next((c for c in row[:9] if any(map(str.isalpha, c[:99]))), "") for row in split)
    return 1 + sum(bool(PLAIN.fullmatch(first[:99])) for first in firsts)


def _spaces_delimit(lines: Sequence[str], choice: Choice) -> bool:
    """Return whether spaces separate entries: in a one-line file, or if --column implies it."""
    rows = [line.split() for line in lines]
    width = commonest(map(len, rows))
    if choice.column == "all" or len(rows) == 1:
        return True
    if choice.column is not None:
        return width > 1 and share(len(row) == width for row in rows) >= 0.9
    # Refuse long lines that do not look like sayings, which repeat words and use many short ones.
    words = [word for row in rows for word in row]
    varied = len(set(words)) > 0.95 * len(words) and share(len(w) < 3 for w in words) < 0.05
    if varied and share(len(row) >= SENTENCE_WORDS for row in rows) >= 0.5:
        remedy = f"With {COLUMN_OPTION}, say all if each is a secret, or lines for phrases."
        raise HangmanError(f"has several words on a line, as in {lines[0][:40]!r}. {remedy}")
    return False


def _around_numbers(lines: Sequence[str], one_text: bool) -> Splitter:
    """Return a splitter that separates the numbers which most lines start or end with."""

    def leading(parts: Row) -> int:
        return len(list(takewhile(is_number, parts)))

    numbered = [row for row in map(str.split, lines) if any(map(is_number, row))]
    if 2 * len(numbered) < len(lines):
        return lambda line: (line,)
    before, after = (commonest(leading(row[::step]) for row in numbered) for step in (1, -1))
    width = commonest(map(len, numbered))
    even = share(len(row) == width for row in numbered) >= 0.9
    if even and width > before + after + 1 and not one_text:
        # Several columns of text, such as a word and its part of speech.
        return lambda line: line.split() if len(line.split()) == width else (line.strip(),)

    def split(line: str) -> Row:
        parts = line.split()
        if len(parts) == before + after + 1:  # a single word, or the headings
            return parts
        start = leading(parts[:before])
        end = len(parts) - leading(parts[start:][::-1][:after])
        return [*[""] * (before - start), *parts[:start], " ".join(parts[start:end]), *parts[end:]]

    return split


def _csv_rows(lines: Sequence[str], mark: str) -> list[Row]:
    if mark == ";":
        lines = [re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), x) for x in lines]
    # A quoted cell may span lines. If a quote is never closed, parse each line separately.
    with suppress(csv.Error):
        ended = (line + "\n" for line in lines)
        rows = csv.reader(ended, delimiter=mark, skipinitialspace=True, strict=True)
        return [[cell if cell.isalnum() else _unquoted(cell) for cell in row] for row in rows]
    return [_csv_line(line, mark) for line in lines]


def _csv_line(line: str, mark: str) -> Row:
    with suppress(csv.Error):  # a cell over csv's field size limit cannot be an entry
        return list(map(_unquoted, *csv.reader([line], delimiter=mark, skipinitialspace=True)))
    return (line,)


def _at_pattern(pattern: str, line: str) -> Row:
    return list(map(_unquoted, re.split(pattern, line.strip())))


def _at_bracket(line: str) -> Row:
    text, _, remark = line.strip().rpartition(" (")
    return (text.strip(), remark[:-1]) if text and remark.endswith(")") else (line.strip(),)


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1] if cell[:1] + cell[-1:] in QUOTES else cell
