"""From the lines of a text to entries: one a line, several a line, or the rows of a table."""

import csv
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

from hangman import limits
from hangman.errors import HangmanError
from hangman.wordfiles import cells
from hangman.wordfiles.cells import Choice, Entries, Row, commonest, is_number, sample, share
from hangman.wordfiles.table import entries_of

Splitter = Callable[[str], Row]

CSV_MARKS = "\t|;,"
OTHER_MARKS = tuple(map(re.compile, (r"\s(?:--?|[–—→/]|[-=]>)\s", ":", "=")))
WIDE_GAP = re.compile(r"\s{2,}")
# A cell that no delimiter would part further.
PLAIN = re.compile(r"(?!.*(\s\s|\s[-–—]\s))([^\d\t|;,:=]+)")
# A spreadsheet's first cell of #, #7 or #REF! starts no comment.
COMMENT = re.compile(r"#(?!(\d*|[A-Z/0]+[!?]|N/A)[,;\t]\"?\w)|//|sep=.$|[-=|:+*_ ]+$|\[[\w ]+\]$")
BULLET = re.compile(r"(?:[-*•·–]\s|[a-z]\)\s|\d{1,9}[.)](?=\s|[^\W\d_]{2}))\s*")
ARRAY = re.compile(r"[\w :=\[\]]{0,80}?[\[(]\s*(?=['\"])")  # words = ['a', 'b']
PROGRAM = re.compile(r"[\w :\[\]<>.]{1,80}=\s*[\[{]")
TITLE = re.compile(
    r"\s*(\S[^\r\n]*)(\r?\n|\r)[ \t]*(\2[ \t]*)+\S[^\r\n]*\2\S"
)  # apart, above a block
TOPIC = re.compile(r"^([^:,\r\n]{1,80}:)(?=.*,)", re.MULTILINE)  # Fruit: fig, pear
QUOTES = ('""', "''", "“”")
SAYING = 5  # words in a line


def entries_in_lines(text: str, choice: Choice, spreadsheet: bool) -> Entries:
    lines = _content(TOPIC.sub("\\1\n", text) if choice.column == cells.EVERY_CELL else text)
    if not lines:
        return Entries([])
    split = _splitter(lines, choice)
    if choice.column == cells.WHOLE_LINES:
        choice = replace(choice, column=None)
    if split is not None:
        entries = entries_of([row for row in _rows(lines, split) if any(row)], choice, spreadsheet)
        return (
            _doubt_one_line(entries, lines) if split is str.split and not choice.column else entries
        )
    title = TITLE.match(text[:1000])
    top = int(bool(title and title[1] == lines[0].lstrip() and " " in title[1].strip()))
    entries = entries_of([(_unquoted(line.strip()),) for line in lines[top:]], choice, spreadsheet)
    return replace(entries, margins=[*lines[:top], *entries.margins])


def _doubt_one_line(entries: Entries, lines: Sequence[str]) -> Entries:
    if not 1 < len(entries.texts) < 2 * SAYING or lines[0].islower():
        return entries
    doubt = (
        f"Its one line was split at its spaces. With {cells.COLUMN_OPTION}, "
        f"say {cells.EVERY_CELL} if that is right, or {cells.WHOLE_LINES} if it is a phrase."
    )
    return replace(entries, doubts=[doubt])


def _content(text: str) -> list[str]:
    """The lines that hold entries, without their bullets and numbering."""
    lines = [line for line in text.splitlines() if (s := line.strip()) and not COMMENT.match(s)]
    if array := ARRAY.match("\n".join(lines[:2])):
        inside = "\n".join(lines)[array.end() :].rstrip("; \t")
        if inside.endswith(("]", ")")):
            lines = inside[:-1].rstrip().splitlines()
    if lines and PROGRAM.match(lines[0]):
        raise HangmanError("is a program's source. Save its words as JSON, or one a line.")
    for line in lines:
        if len(line) > limits.LIST_LINES and sum(map(line.count, ",; \t")) > limits.LIST_LINES:
            raise HangmanError(f"is past the limit of {limits.LIST_LINES:,} cells in a line.")
    bare = (line if line.isalpha() else _unmarked(line.partition(" # ")[0]) for line in lines)
    return [line for line in bare if line.strip()]


def _unmarked(line: str) -> str:
    bare = line.strip(" ")
    if bare[:1] == "|" == bare[-1:]:  # Markdown
        return bare[1:-1]
    bullet = BULLET.match(line.lstrip())
    return line.lstrip()[bullet.end() :] if bullet else line


def _splitter(lines: Sequence[str], choice: Choice) -> Splitter | None:
    """Of the delimiters that most lines hold, the one that best sets their first text apart."""
    some = [line for line in sample(lines) if not line.rstrip().endswith(":")] or sample(lines)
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
    scores = {split: _score(split, some) for split in splitters}
    best = max(splitters, key=scores.__getitem__)
    if scores[best]:
        return best
    return str.split if _spaces_part_words(some, choice) else None


def _score(split: Splitter, lines: Sequence[str]) -> float:
    rows = [row for line in lines if len(row := split(line.strip())) > 1]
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
    if varied and share(len(row) >= SAYING for row in rows) >= 0.5:
        raise HangmanError(
            f"has several words on a line, as in {lines[0][:40]!r}. With {cells.COLUMN_OPTION}, "
            f"say {cells.EVERY_CELL} if each is a secret, or {cells.WHOLE_LINES} for phrases."
        )
    return False


def _around_numbers(lines: Sequence[str], one_text: bool = False) -> Splitter:
    """At the spaces that set off the numbers which most lines begin and end with."""
    rows = [line.split() for line in lines]
    numbered = [row for row in rows if any(map(is_number, row))]
    if 2 * len(numbered) < len(rows):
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
        text = WIDE_GAP.split(line.strip())
        if len(text) == before + after + 1 and (start, end) == (0, len(parts)):
            return text  # headings of several words
        return [*[""] * (before - start), *parts[:start], " ".join(parts[start:end]), *parts[end:]]

    return split


def _leading_numbers(parts: Row) -> int:
    return len(list(takewhile(is_number, parts)))


def _rows(lines: Sequence[str], split: Splitter) -> Sequence[Row]:
    if isinstance(split, partial) and split.func is _at_mark and any('"' in x for x in lines):
        # A quoted cell may span lines. If a quote is never closed, each line stands alone.
        with suppress(csv.Error):
            ended = (line.rstrip(" ") + "\n" for line in lines)
            rows = csv.reader(ended, delimiter=split.args[0], skipinitialspace=True, strict=True)
            return [[_unquoted(cell.strip()) for cell in row] for row in rows]
    return list(map(split, lines))


def _at_mark(mark: str, line: str) -> Row:
    if '"' in line and len(line) < csv.field_size_limit():
        parts = next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
    else:
        parts = line.split(mark)
    return [_unquoted(part.strip()) for part in parts]


def _at_pattern(pattern: re.Pattern[str], line: str) -> Row:
    return [_unquoted(part.strip()) for part in pattern.split(line.strip())]


def _at_bracket(line: str) -> Row:
    text, _, remark = line.strip().rpartition(" (")
    return (text.strip(), remark[:-1]) if text and remark.endswith(")") else (line.strip(),)


def _unquoted(cell: str) -> str:
    return cell[1:-1] if cell[:1] + cell[-1:] in QUOTES else cell
