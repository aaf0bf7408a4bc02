"""Reads a word list: detects the format, and has a library parse the file into rows or records."""

import gzip
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

import numpy as np

from hangman.runtime import limits
from hangman.runtime.cache import Arrays, cached
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import expand
from hangman.runtime.shipped import ENGLISH_WORDS
from hangman.words.alphabet import normalise
from hangman.words.files.documents import entries_in_document
from hangman.words.files.entries import Entries, Reading, reading_of, require_at_most
from hangman.words.files.table import Choice, entries_in_rows
from hangman.words.files.text import entries_in_csv, entries_in_text
from hangman.words.wordlist import WordList

File = str | os.PathLike[str]
Key = str | int | None  # selects a column, by heading or by 1-based number

MIN_CACHED_BYTES = 500_000  # bytes
FORMATS = {
    "CSV": "csv tsv",
    "JSON": "json jsonl ndjson",
    "YAML": "yaml yml",
    "TOML": "toml",
    "XML": "xml kvtml plist",
    "HTML": "html htm xhtml",
    "workbook": "xlsx xlsm xlsb xls ods",
    "hunspell": "dic",
    # Refused suffixes. An unknown suffix means plain text: lists have names like words.de.
    "unread": """doc docx odt rtf pdf pages numbers key ppt pptx odp epub fods apkg colpkg zip 7z
    rar tar bz2 xz zst parquet feather pkl pickle npy rds db sqlite sql png jpg jpeg ini cfg conf
    properties po srt vtt tex bib rst org ics vcf json5 jsonc ipynb py js mjs ts jsx tsx java kt
    c h cpp go rb php lua swift dart r sh""",
}
# Leading bytes that identify a format when the file's suffix suggests plain text.
SIGNATURES = {
    "JSON": rb'\s*(\{\s*"|\[[\s\[{]*")',
    "YAML": rb"\s*\[\s*'",  # as Python prints a list
    "HTML": rb"(?i)\s*<(!doctype html|html|body|table|[ou]l|li|h\d)\b[^\t\n]*(\n|$)",
    "XML": rb"\s*<\?xml",
    "unread": rb"PK\x03\x04|\xd0\xcf\x11\xe0|%PDF|\{\\rtf",
}
# The separator that each HTML tag inserts in a table or definition list: \n for rows, \t for cells.
CELL_BREAKS = {"tr": "\n", "td": "\t", "th": "\t", "dt": "\n\t", "dd": "\t", "br": " "}
BLOCK = re.compile(r"t[rdh]|d[tdl]|li|p|div|br|h\d|table|[ou]l|nav")
HUNSPELL_ENTRY = re.compile(r"(?P<stem>[^/\t]*?)(/(?P<flags>\S*).*|\t.*| \w\w:.*)?")


def read_words(
    path: File | None,
    encoding: str | None = None,
    column: Key = None,
    weights: Key = None,
    clues: Key = None,
) -> Reading:
    """Read a word list, or the shipped English one for None. The caller must show the warnings."""
    if path is None:
        return read_words(ENGLISH_WORDS, weights=weights)
    name = expand(path)
    bare = name.with_suffix("") if name.suffix.lower() == ".gz" else name
    options = column, weights, clues
    choice = Choice(*(None if x is None else normalise(str(x)).strip() for x in options))
    try:
        content = _content(name)
        kind = _format(bare.suffix.lower(), content)
        beside = bare.with_suffix(".aff")
        affixes = _content(beside) if kind == "hunspell" and beside.is_file() else b""

        def parse() -> Reading:
            return reading_of(_entries(content, kind, encoding, choice, affixes))

        if len(content) < MIN_CACHED_BYTES:
            return parse()

        def pack() -> Arrays:
            words, *facts = vars(parse()).values()
            return *words.packed(), np.frombuffer(json.dumps(facts).encode(), np.uint8)

        inputs = [content, affixes, encoding, kind, choice]
        *arrays, facts = cached("the word list", inputs, pack)
        return Reading(WordList.unpacked(arrays), *json.loads(facts.tobytes()))
    except HangmanError as error:
        raise HangmanError(f"The word list {name} {error}") from None


def load_list(path: File | None, *options: Any, **named: Any) -> Reading:
    """Call `read_words`, and warn about anything that was skipped or may be misread."""
    reading = read_words(path, *options, **named)
    reading.warn(str(path))
    return reading


def words_from(items: Iterable[str] | Mapping[str, float]) -> WordList:
    if not isinstance(items, Iterable):
        raise HangmanError(f"A word list must be a file's path or some words, not {items!r:.40}.")
    texts = [item if isinstance(item, str) else f"<{item!r}>" for item in items]
    try:
        counts = list(map(float, items.values())) if isinstance(items, Mapping) else []
    except (TypeError, ValueError, OverflowError) as error:
        raise HangmanError(f"A mapping of words must give each a count: {error}.") from None
    try:
        # A caller who gave every entry a count meant them all as secrets, so skip the checks.
        reading = reading_of(Entries(texts, counts, words_from="each item", vouched=bool(counts)))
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
    require_at_most(len(content), limits.LIST_BYTES, "bytes")
    return content


def _format(suffix: str, content: bytes) -> str:
    kind = next((kind for kind, names in FORMATS.items() if suffix[1:] in names.split()), "text")
    start = content[:2000].removeprefix(b"\xef\xbb\xbf")
    sniffed = next((kind for kind, pattern in SIGNATURES.items() if re.match(pattern, start)), kind)
    if kind == "unread" or (sniffed == "unread" and kind != "workbook"):
        what = f"a {suffix} file" if kind == "unread" else "a document, workbook or archive"
        raise HangmanError(
            f"is {what}, which is not read. Save the words as plain text, CSV, JSON, YAML, TOML "
            "or XML, or in a workbook named .xlsx or .ods."
        )
    return sniffed if kind == "text" else kind


def _text(content: bytes, encoding: str | None) -> str:
    try:
        text = content.decode(encoding or "utf-8")
    except LookupError:
        raise HangmanError(f"cannot be read: there is no encoding {encoding!r}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise HangmanError(
            f"is not {(encoding or 'utf-8').upper()} text. Name its encoding with --encoding "
            "(data.encoding= in train and evaluate). Windows and Excel save cp1252 or utf-16."
        )
    # Check the limits before splitting, which takes thirty times the memory of the text.
    lines = sum(map(text.count, "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")) - text.count("\r\n")
    require_at_most(lines, limits.LIST_LINES, "lines")
    padded = sum(map(text.count, (", ", ": ", "  ")))  # two characters, but one delimiter
    cells = sum(map(text.count, ",;|:= \t\x1f\xa0\u3000")) - padded
    require_at_most(cells, limits.LIST_CELLS, "cells")
    return text.replace("\ufeff", "")  # concatenated files have byte-order marks inside too


def _entries(data: bytes, kind: str, encoding: str | None, choice: Choice, aff: bytes) -> Entries:
    if kind == "workbook":
        from hangman.words.files.workbook import entries_in_workbook  # lazy: imports calamine

        return entries_in_workbook(data, choice)
    if kind == "XML" and data.strip() and encoding in (None, "utf-8"):
        return entries_in_document(data.lstrip(), kind, choice)  # XML declares its own encoding
    text = _text(data, encoding)
    if kind == "hunspell" and re.match(r"\s*\d+\s", text):
        # Decode leniently: an .aff file's comments often use a different encoding from its rules.
        return _in_hunspell(text, aff.decode(encoding or "utf-8-sig", "replace"))
    if kind in ("text", "hunspell") or not text.strip():
        return entries_in_text(text, choice)
    read = {"CSV": entries_in_csv, "HTML": _in_html}.get(kind)
    return read(text, choice) if read else entries_in_document(text, kind, choice)


class _Page(HTMLParser):
    """An HTML parser that collects table cells, list items and all text, one line per block."""

    def __init__(self) -> None:
        super().__init__()
        self.texts = {"table": [""], "li": [""], "": [""]}
        self.open = Counter({"": 1})
        self.pieces = [""]  # the page's text, except <h1> to <h6>

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.open["table" if tag == "dl" else tag] += 1
        self.pieces.append("\n" * bool(BLOCK.fullmatch(tag)))
        self.texts["table"].append(CELL_BREAKS.get(tag, ""))
        if re.fullmatch(r"li|p|div|br|h\d", tag):
            self.texts["li"].append("\n" if tag == "li" else " ")
            self.texts[""].append("\n")

    def handle_endtag(self, tag: str) -> None:
        self.pieces.append("\n" * bool(BLOCK.fullmatch(tag)))
        tag = "table" if tag == "dl" else tag
        self.open[tag] = max(0, self.open[tag] - 1)
        if tag in ("ul", "ol"):  # </li> may be left out
            self.open["li"] = self.open["ul"] + self.open["ol"]

    def handle_data(self, data: str) -> None:
        if not any(self.open[tag] for tag in ("title", "script", "style", "caption")):
            self.pieces.append(data * (not any(self.open[f"h{n}"] for n in range(1, 7))))
            for tag in [] if self.open["nav"] else filter(self.open.get, self.texts):
                self.texts[tag].append(re.sub(r"\s+", " ", data) if tag else data)


def _in_html(text: str, choice: Choice) -> Entries:
    page = _Page()
    page.feed(text)
    page.close()
    cells, items, everything = map("".join, page.texts.values())
    rows = [[cell.strip() for cell in line.split("\t")[1:]] for line in cells.split("\n")]
    if cells.strip():
        entries = entries_in_rows(rows, choice, spreadsheet=True)
    else:
        entries = entries_in_text(items.strip() or everything, choice)
    entries.pieces = [line.strip() for line in "".join(page.pieces).splitlines()]
    return entries


def _in_hunspell(text: str, affixes: str) -> Entries:
    """Return a .dic file's stems, except those that `affixes` (the .aff file) marks as misspelt."""

    def values(key: str) -> list[str]:
        return re.findall(rf"^{key}[ \t]+(\S+)", affixes, re.MULTILINE)

    lines = [line for line in text.lstrip().splitlines()[1:] if line and line[0] not in "#\t "]
    stems = [(m["stem"], m["flags"] or "") for x in lines if (m := HUNSPELL_ENTRY.fullmatch(x))]
    aliases = {str(number): flags for number, flags in enumerate(values("AF"))}  # AF 0 is the count
    flag = re.compile({"long": "..", "num": r"\d+"}.get("".join(values("FLAG")), "."))
    marks = set(values("FORBIDDENWORD"))
    misspelt = {stem for stem, f in stems if marks.intersection(flag.findall(aliases.get(f, f)))}
    kept = "\n".join(stem for stem, _ in stems if stem not in misspelt)
    # Apply the output conversions (OCONV): Dutch, for example, stores ij as the one character ĳ.
    for inner, shown in re.findall(r"^OCONV[ \t]+(\S+)[ \t]+(\S+)", affixes, re.MULTILINE):
        kept = kept.replace(inner, shown) if len(shown) <= 3 * len(inner) else kept
    texts = kept.split("\n")
    return Entries(texts, words_from="the stems", pieces=texts + sorted(misspelt), vouched=True)
