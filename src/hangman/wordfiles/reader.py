"""Reading a word list from a file, in the forms that people keep one. See docs/word-lists.md."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from hangman import limits
from hangman.errors import HangmanError
from hangman.storage.cache import Arrays, cached
from hangman.storage.files import expand
from hangman.storage.shipped import ENGLISH_WORDS
from hangman.wordfiles import hunspell
from hangman.wordfiles.cells import Choice, Entries
from hangman.wordfiles.lines import entries_in_lines
from hangman.wordfiles.nested import entries_in_json
from hangman.wordfiles.reading import Reading, reading_of
from hangman.words.alphabet import normalise
from hangman.words.wordlist import WordList

File = str | os.PathLike[str]
Key = str | int | None  # of a column: its heading, or its number from 1

WORTH_CACHING = 500_000  # bytes
# The source of these folders makes a reading, so it is part of a cached reading's key.
RULES = ("wordfiles", "words")
JSON_START = re.compile(r'\s*(\{\s*"|\[[\s\[{]*")')
LINE_ENDS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
CELL_ENDS = ",;|:= \t\x1f\xa0\u3000"
PADDED = (", ", ": ", "  ")  # each ends one cell, not two
OFFICE = "is a workbook, a document or an archive. Save the workbook as CSV, or the words as text."
NOT_TEXT = {
    b"PK\x03\x04": OFFICE,
    b"\xd0\xcf\x11\xe0": OFFICE,
    b"%PDF": "is a PDF. Save the words as plain text.",
    b"{\\rtf": "is rich text. Save it as plain text.",
}


def read_words(
    path: File,
    encoding: str | None = None,
    column: Key = None,
    weights: Key = None,
    clues: Key = None,
) -> Reading:
    """All that the file gives, and what there is to say of it, which the caller must show."""
    name = expand(path)
    bare = name.with_suffix("") if name.suffix.lower() == ".gz" else name
    kind = bare.suffix.lower()
    options = column, weights, clues
    choice = Choice(*(None if x is None else normalise(str(x)).strip() for x in options))
    try:
        content = _content(name)
        beside = bare.with_suffix(".aff") if kind == ".dic" else None
        affixes = _content(beside) if beside and beside.is_file() else None

        def parse() -> Reading:
            return reading_of(_entries(_text(content, encoding), kind, choice, affixes, encoding))

        if len(content) < WORTH_CACHING:
            return parse()
        package = Path(__file__).parents[1]
        rules = (f.read_bytes() for name in RULES for f in sorted(package.glob(f"{name}/*.py")))
        inputs = [content, affixes, encoding, kind, choice, *rules]
        return _unpack(cached("the word list", inputs, lambda: _pack(parse())))
    except HangmanError as error:
        raise HangmanError(f"The word list {name} {error}") from None


def load_list(
    path: File | None,
    encoding: str | None = None,
    column: Key = None,
    weights: Key = None,
    clues: Key = None,
) -> Reading:
    """A file, or the English list, with a warning of what may be misread."""
    if path is None:
        return read_words(ENGLISH_WORDS, weights=weights)
    reading = read_words(path, encoding, column, weights, clues)
    reading.warn(str(path))
    return reading


def load_words(
    path: File | None,
    encoding: str | None = None,
    column: Key = None,
    weights: Key = None,
    clues: Key = None,
) -> WordList:
    return load_list(path, encoding, column, weights, clues).words


def load_clues(
    path: File, encoding: str | None = None, column: Key = None, clues: Key = None
) -> dict[str, str]:
    """Each secret's clue, as written. `load_words` gives the file's warnings, so this has none."""
    return read_words(path, encoding, column, "none", clues).clues


def words_from(items: Iterable[str] | Mapping[str, float]) -> WordList:
    """As `load_words`, for words that are already in memory."""
    texts = [item if isinstance(item, str) else f"<{item!r}>" for item in items]
    try:
        counts = list(map(float, items.values())) if isinstance(items, Mapping) else []
    except (TypeError, ValueError, OverflowError) as error:
        raise HangmanError(f"A mapping of words must give each a count: {error}.") from None
    try:
        # Whoever gave each entry a count meant each as a secret.
        reading = reading_of(Entries(texts, counts, column="each item", vouched=bool(counts)))
    except HangmanError as error:
        raise HangmanError(f"The word list {error}") from None
    reading.warn("The word list")
    return reading.words


def _content(path: Path) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(limits.LIST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise HangmanError(f"cannot be read: {reason}.") from None
    if len(content) > limits.LIST_BYTES:
        raise HangmanError(f"is past the limit of {limits.LIST_BYTES:,} bytes.")
    for start, refusal in NOT_TEXT.items():
        if content.startswith(start):
            raise HangmanError(refusal)
    return content


def _text(content: bytes, encoding: str | None) -> str:
    misread = HangmanError(
        f"is not {(encoding or 'utf-8').upper()} text. Name its encoding, such as latin-1 or "
        "utf-16, with --encoding (data.encoding= in train and evaluate)."
    )
    try:
        text = content.decode(encoding or "utf-8")
    except LookupError:
        raise HangmanError(f"cannot be read: there is no encoding {encoding!r}.") from None
    except UnicodeError:
        raise misread from None
    if "\0" in text:
        raise misread
    _require_within_limits(text)
    return text.replace("\ufeff", "")  # joined files have byte-order marks inside too


def _require_within_limits(text: str) -> None:
    """Counted before anything is split, which takes thirty times the memory of the text."""
    lines = sum(map(text.count, LINE_ENDS)) - text.count("\r\n")
    if lines > limits.LIST_LINES:
        raise HangmanError(f"is past the limit of {limits.LIST_LINES:,} lines.")
    cells = sum(map(text.count, CELL_ENDS))
    if cells > limits.LIST_CELLS and cells - sum(map(text.count, PADDED)) > limits.LIST_CELLS:
        raise HangmanError(f"is past the limit of {limits.LIST_CELLS:,} cells.")


def _entries(
    text: str, kind: str, choice: Choice, affixes: bytes | None, encoding: str | None
) -> Entries:
    if text.strip() and (kind in (".json", ".jsonl", ".ndjson") or JSON_START.match(text)):
        return entries_in_json(text, choice)
    if kind == ".dic" and hunspell.is_dictionary(text):
        # Its comments are often in another encoding than its rules.
        rules = None if affixes is None else affixes.decode(encoding or "utf-8-sig", "replace")
        return hunspell.stems_in(text, rules)
    return entries_in_lines(text, choice, spreadsheet=kind in (".csv", ".tsv"))


def _pack(reading: Reading) -> Arrays:
    facts = json.dumps([*vars(reading).values()][1:]).encode()
    return *reading.words.packed(), np.frombuffer(facts, np.uint8)


def _unpack(arrays: Arrays) -> Reading:
    return Reading(WordList.unpacked(arrays[:-1]), *json.loads(arrays[-1].tobytes()))
