"""Finding the entries of a JSON document, however deep they lie."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from hangman import limits
from hangman.errors import HangmanError
from hangman.wordfiles import cells
from hangman.wordfiles.cells import COLUMN_OPTION, Choice, Entries, Row, sample, share
from hangman.wordfiles.table import Table, entries_in, entries_of
from hangman.words.alphabet import normalise

KEYS = "keys"  # the choice of --column for an object whose keys are the words
LISTS = cells.Headings(r"^(items|entries|list|data|values|children|puzzles|questions)$")
MANY_TOPICS, FEW_ENTRIES = 50, 5  # more keys, with fewer entries each, look like a dictionary


def entries_in_json(text: str, choice: Choice) -> Entries:
    try:
        document = _parsed(text)
        found = _Found()
        if choice.column == KEYS and isinstance(document, dict):
            found.pairs += document.items()
            choice = replace(choice, column="1")
        elif choice.column and (topics := list(_topics(document, normalise(choice.column)))):
            for topic in topics:
                found.gather(topic, choice.column)
            choice = replace(choice, column=None)
        else:
            found.everything = choice.column == cells.EVERY_CELL
            found.gather(document, "")
            choice = replace(choice, column=None) if found.everything else choice
    except RecursionError:
        raise HangmanError("is nested too deeply.") from None
    return found.entries(choice)


def _parsed(text: str) -> Any:
    decoder = json.JSONDecoder(parse_int=float, object_hook=_unnumbered)
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        fault = f"is not valid JSON: {error}."
        if error.msg != "Extra data":
            raise HangmanError(fault) from None
    values = []
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):  # JSON Lines
        try:
            values += [decoder.decode(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            fault = f"is not valid JSON Lines: {error.msg}, on line {number}." if values else fault
            raise HangmanError(fault) from None
    return values


def _unnumbered(value: dict[str, Any]) -> Any:
    """An object keyed by row numbers, as pandas writes them, is a list."""
    numbered = value and all(key.isdecimal() and not isinstance(value[key], list) for key in value)
    return list(value.values()) if numbered else value


def _topics(value: Any, name: str) -> Iterator[Any]:
    """What is filed under `name`: as a key, or as the label of a group."""
    if isinstance(value, list):
        for item in filter(_is_nested, value):
            yield from _topics(item, name)
    elif isinstance(value, dict) and not _is_columns(value):
        labels = (normalise(item) for item in value.values() if isinstance(item, str))
        if _lists_in(value) and not _names_word(value) and name in labels:
            yield value
            return
        for key, item in value.items():
            if _is_nested(item):
                yield from [item] if normalise(key) == name else _topics(item, name)


@dataclass
class _Found:
    """What a document holds, by shape."""

    everything: bool = False  # whatever the keys say
    texts: list[Row] = field(default_factory=list)
    topics: list[str] = field(default_factory=list)  # of each text
    rows: list[Row] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)
    pairs: list[tuple[str, Any]] = field(default_factory=list)  # of objects such as {"fig": 3}
    read: dict[str, None] = field(default_factory=dict)  # the keys of lists, in order
    passed: dict[str, None] = field(default_factory=dict)

    def gather(self, value: Any, key: str) -> None:
        if isinstance(value, list):
            self._gather_list(value, key)
        elif not isinstance(value, dict):
            self.texts.append((_cell(value),))
            self.topics.append("" if key in cells.WORDS or key in LISTS else key)
        elif not any(map(_is_nested, value.values())):
            if _names_word(value) and all(map(_is_field, value)):
                self.records.append(value)
            else:
                self.pairs += value.items()
        elif _is_columns(value):
            rows = zip(*value.values(), strict=True)
            self.records += (dict(zip(value, row, strict=True)) for row in rows)
        elif _is_keyed_records(value, key):
            self.records += ({"key": name} | record for name, record in value.items())
        else:
            self._gather_topics(value, key)

    def _gather_list(self, items: list[Any], key: str) -> None:
        for item in items:
            if isinstance(item, dict) and not _holds_entries(item, key):
                self.records.append(item)
                self.passed |= dict.fromkeys(_lists_in(item) if not _names_word(item) else ())
            elif isinstance(item, list) and not any(map(_is_nested, item)):
                self.rows += [list(map(_cell, item))] if item else []
            else:
                self.gather(item, key)
        if items and key and not _holds_entries(items[0], key):
            self.read[key] = None

    def _gather_topics(self, value: dict[str, Any], outer: str) -> None:
        keys = _lists_in(value) or [key for key, item in value.items() if _is_nested(item)]
        if not self.everything:
            _require_topics(value, keys)
            if "words" in map(str.lower, keys):
                self.passed |= dict.fromkeys(key for key in keys if key not in cells.WORDS)
                keys = [key for key in keys if key in cells.WORDS]
        # A group with one list goes by its label, which is what --column would name.
        labels = (item for item in value.values() if isinstance(item, str))
        label = next(labels, outer) if outer and len(keys) == 1 else ""
        for key in keys:
            self.gather(value[key], label or key)

    def entries(self, choice: Choice) -> Entries:
        parts, passed = [], list(self.passed)
        if self.records:
            parts.append(entries_in(_table_of(self.records), choice))
        if self.rows:
            whole = Choice(cells.EVERY_CELL, choice.weights) if self.everything else choice
            parts.append(entries_of(self.rows, whole))
        if self.texts:
            if len(self.read) > 1 and choice.column and not parts:
                raise HangmanError(f"has no list {choice.column!r}, only {_listing(self.read)}.")
            own = Choice() if parts else choice
            parts.append(
                replace(entries_in(Table(self.texts), own), column="each item", clues=self.topics)
            )
        if parts:  # beside lists, loose keys and values describe the file
            passed += [key for key, _ in self.pairs]
        elif self.pairs:
            rows = [(key, _cell(value)) for key, value in self.pairs]
            hinted = all(isinstance(v, str) and not cells.is_number(v) for _, v in self.pairs)
            parts.append(entries_in(Table(rows, ("key", "hint" if hinted else "")), choice))
        entries = _joined(parts)
        doubts = list(entries.doubts)
        if passed:
            doubts.append(
                f"What it holds under {_listing(passed)} was passed over. "
                f"To read one of its lists, name it with {COLUMN_OPTION}."
            )
        where = f" under {_listing(self.read)}" if self.read else ""
        return replace(entries, column=entries.column + where, doubts=doubts)


def _require_topics(value: dict[str, Any], keys: list[str]) -> None:
    if len(keys) > MANY_TOPICS and share(len(value[k]) < FEW_ENTRIES for k in sample(keys)) > 0.5:
        raise HangmanError(
            f"could hold its words as keys, such as {keys[0][:30]!r}, or under them. "
            f"With {COLUMN_OPTION}, say {KEYS} or {cells.EVERY_CELL}."
        )


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def _lists_in(value: dict[str, Any]) -> list[str]:
    """The keys under which entries could lie."""
    return [key for key, item in value.items() if _is_nested(item) and key not in cells.REMARKS]


def _names_word(value: dict[str, Any]) -> bool:
    return any(isinstance(item, str) and key in cells.WORDS for key, item in value.items())


def _is_field(key: str) -> bool:
    return cells.is_heading(key) or key in cells.COUNTS or key in cells.OTHER_NUMBERS


def _holds_entries(value: Any, outer: str = "") -> bool:
    """Whether it is a group of entries, and not the record of one. It lies under `outer`."""
    if not isinstance(value, dict) or not (lists := _lists_in(value)) or _names_word(value):
        return False
    labels = [key for key, item in value.items() if not _is_nested(item)]
    named = outer in cells.TOPICS or any(key in cells.WORDS or key in LISTS for key in lists)
    return named or all(key in cells.TOPICS or key.lower() == "id" for key in labels)


def _is_columns(value: dict[str, Any]) -> bool:
    """{"word": ["fig", "pear"], "count": [3, 5]}"""
    lists = [item for item in value.values() if isinstance(item, list) and item]
    if len(lists) < max(2, len(value)) or len(set(map(len, lists))) > 1:
        return False
    return any(isinstance(item[0], float) for item in lists) or "word" in map(str.lower, value)


def _is_keyed_records(value: dict[str, Any], outer: str) -> bool:
    """{"fig": {"count": 3}, "pear": {"count": 5}}"""
    items = list(value.values())
    if len(items) < 2 or not all(isinstance(item, dict) and item for item in items):
        return False
    some = sample(items)
    shared, every = set.intersection(*map(set, some)), set.union(*map(set, some))
    alike = 2 * len(shared) >= len(every) or any(map(cells.is_heading, shared))
    return alike and not any(_holds_entries(item, outer) for item in some)


def _table_of(records: list[dict[str, Any]]) -> Table:
    keys = list(dict.fromkeys(key for record in records for key in record))
    if len(keys) > limits.LIST_COLUMNS or len(keys) * len(records) > limits.LIST_CELLS:
        raise HangmanError(f"has records with {len(keys):,} different keys, which is too many.")
    return Table([[_cell(record.get(key, "")) for key in keys] for record in records], keys)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        # As an exponent, 1.234 cannot be taken for a thousand and more.
        return str(int(value)) if value.is_integer() else f"{value:.17e}"
    if isinstance(value, str):
        return value.strip()
    # The brackets keep JSON's own null and true from passing as words.
    return "<...>" if _is_nested(value) else f"<{json.dumps(value)}>"


def _joined(parts: list[Entries]) -> Entries:
    if len(parts) < 2:
        return parts[0] if parts else Entries([])
    return Entries(
        [text for part in parts for text in part.texts],
        [count for part in parts for count in part.counts or [math.nan] * len(part.texts)],
        [margin for part in parts for margin in part.margins],
        " and ".join(part.column for part in parts),
        next((part.weights for part in parts if part.weights), None),
        [doubt for part in parts for doubt in part.doubts],
        [clue for part in parts for clue in part.clues or [""] * len(part.texts)],
    )


def _listing(keys: Any) -> str:
    names = list(keys)
    return ", ".join(repr(name[:30]) for name in names[:8]) + (", ..." if names[8:] else "")
