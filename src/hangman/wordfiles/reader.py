"""Reading a word list from a file, in the forms that people keep one. See docs/word-lists.md."""

import gzip
import json
import os
import re
import warnings
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path

import numpy as np

from hangman import limits
from hangman.errors import HangmanError, HangmanWarning
from hangman.storage.cache import Arrays, cached
from hangman.storage.files import expand
from hangman.storage.shipped import ENGLISH_WORDS
from hangman.wordfiles import hunspell
from hangman.wordfiles.cells import Choice, Entries, sample, share
from hangman.wordfiles.lines import entries_in_lines
from hangman.wordfiles.nested import entries_in_json
from hangman.words.alphabet import is_word, normalise
from hangman.words.phrase import as_phrase
from hangman.words.wordlist import WordList

EXAMPLES = 5
TURKISH_SHARE = 0.1  # of the entries, with a letter that only Turkish case has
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


@dataclass(frozen=True)
class Reading:
    words: WordList
    skipped: int  # entries that are neither words nor phrases
    examples: list[str]
    column: str  # where the words stood
    weights: str | None  # where their counts stood
    doubts: list[str]
    clues: dict[str, str]

    def describe_skipped(self) -> str:
        entries = "entry that is not a word" if self.skipped == 1 else "entries that are not words"
        return f"skipped {self.skipped:,} {entries}, such as {', '.join(map(repr, self.examples))}"

    def warn_of_doubts(self, name: str) -> None:
        for doubt in self.doubts:
            warnings.warn(f"{name}: {doubt}", HangmanWarning, stacklevel=4)


def read_words(
    path: str | os.PathLike[str],
    encoding: str | None = None,
    column: str | int | None = None,
    weights: str | int | None = None,
    clues: str | int | None = None,
) -> Reading:
    """`column` and `weights` are each a heading or a number from 1. `weights` may be "none"."""
    name = expand(path)
    bare = name.with_suffix("") if name.suffix.lower() == ".gz" else name
    kind = bare.suffix.lower()
    choice = Choice(*(None if x is None else normalise(str(x)) for x in (column, weights, clues)))
    try:
        content = _content(name)
        beside = bare.with_suffix(".aff") if kind == ".dic" else None
        affixes = _content(beside) if beside and beside.is_file() else None

        def parse() -> Reading:
            return tidy(_entries(_text(content, encoding), kind, choice, affixes, encoding))

        if len(content) < WORTH_CACHING:
            return parse()
        package = Path(__file__).parents[1]
        rules = (f.read_bytes() for name in RULES for f in sorted(package.glob(f"{name}/*.py")))
        inputs = [content, affixes, encoding, kind, choice, *rules]
        return _unpack(cached("the word list", inputs, lambda: _pack(parse())))
    except HangmanError as error:
        raise HangmanError(f"The word list {name} {error}") from None


def load_words(
    path: str | os.PathLike[str] | None,
    encoding: str | None = None,
    column: str | int | None = None,
    weights: str | int | None = None,
    clues: str | int | None = None,
) -> WordList:
    """The words of a file, or of the English list, with a warning of what may be misread."""
    if path is None:
        return read_words(ENGLISH_WORDS, weights=weights).words
    return _with_warnings(read_words(path, encoding, column, weights, clues), str(path))


def load_clues(
    path: str | os.PathLike[str],
    encoding: str | None = None,
    column: str | int | None = None,
    clues: str | int | None = None,
) -> dict[str, str]:
    """Each secret's clue, as written. `load_words` gives the file's warnings, so this has none."""
    return read_words(path, encoding, column, "none", clues).clues


def words_from(items: Iterable[str] | Mapping[str, float]) -> WordList:
    """As `load_words`, for words that are already in memory."""
    texts = [item if isinstance(item, str) else f"<{item!r}>" for item in items]
    try:
        counts = list(map(float, items.values())) if isinstance(items, Mapping) else None
    except (TypeError, ValueError, OverflowError) as error:
        raise HangmanError(f"A mapping of words must give each a count: {error}.") from None
    try:
        return _with_warnings(tidy(Entries(texts, counts)), "The word list")
    except HangmanError as error:
        raise HangmanError(f"The word list {error}") from None


def _with_warnings(reading: Reading, name: str) -> WordList:
    reading.warn_of_doubts(name)
    if reading.skipped:
        warnings.warn(f"{name}: {reading.describe_skipped()}.", HangmanWarning, stacklevel=3)
    return reading.words


def tidy(entries: Entries) -> Reading:
    """Keep the words and the phrases, each once, with its counts added up."""
    totals: dict[str, float] = {}
    phrases: dict[str, float] = {}
    skipped = list(entries.margins)
    # A few names such as İzmir must not turn every I of an English list into ı.
    dotless = share("ı" in text or "İ" in text for text in sample(entries.texts)) > TURKISH_SHARE
    for text, count in zip(entries.texts, entries.counts or repeat(0.0), strict=False):
        count = count if 0 < count < 1e100 else 0
        if is_word(word := normalise(text.strip(), dotless)):
            totals[word] = totals.get(word, 0) + count
        elif phrase := as_phrase(word):
            phrases[phrase] = phrases.get(phrase, 0) + count
        elif word:
            skipped.append(text)
    counted = [count for count in (*totals.values(), *phrases.values()) if count]
    # An entry with no count is as rare as the rarest that has one.
    least = max(min(counted), max(counted) * 1e-15) if counted else 1.0
    listed = WordList.of(totals)
    phrases = {phrase: max(phrases[phrase], least) for phrase in sorted(phrases)}
    words = replace(listed, weights=listed.weights.clip(least), phrases=phrases)
    clues: dict[str, str] = {}
    for text, clue in zip(entries.texts, entries.clues, strict=False):
        word = normalise(text.strip(), dotless)
        if clue and (secret := word if is_word(word) else as_phrase(word)):
            clues.setdefault(secret, clue)
    examples = [text[:40] for text in skipped[:EXAMPLES]]
    reading = Reading(
        words, len(skipped), examples, entries.column, entries.weights, [*entries.doubts], clues
    )
    if not words:
        raise HangmanError(f"holds no words{': ' + reading.describe_skipped() if skipped else ''}.")
    return reading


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
