"""Turning a JSON document into a table, however deep its entries lie."""

import json
import re
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from hangman import limits
from hangman.errors import HangmanError
from hangman.wordfiles import cells, headings
from hangman.wordfiles.cells import COLUMN_OPTION, EVERY_CELL, Choice, Entries, examples, share
from hangman.wordfiles.headings import NAMES, REMARKS, TOPICS, WORDS, is_heading, is_named
from hangman.wordfiles.table import entries_in_rows, entries_in_table

Topics = tuple[str, ...]  # the keys and labels that an item is filed under, outermost first

KEYS = "keys"  # the choice of --column for an object whose keys are the words
LISTS = headings.Headings(r"^(items|entries|list|data|values|children|puzzles|questions)$")
FEW_HINTS = 5  # a word has at most so many hints; a topic usually has more words
MANY_TOPICS = 50


def entries_in_json(text: str, choice: Choice) -> Entries:
    found = _Found(choice.column)
    try:
        found.gather(_parsed(text), ())
    except RecursionError:
        raise HangmanError("is nested too deeply.") from None
    filed = found.items or found.pairs
    # Beside lists, loose keys and values describe the file.
    passed = found.passed + [pair["key"] for pair, _ in found.pairs if found.items]
    topics = dict.fromkeys(topic for _, under in filed for topic in under)
    only_words = len(topics) > 1 and not any(_is_nested(item) for item, _ in filed)
    if named := {topic for topic in topics if is_named(topic, choice.column)}:
        filed, passed = [(item, under) for item, under in filed if named.intersection(under)], []
    elif choice.column not in (None, EVERY_CELL) and only_words:
        raise HangmanError(f"has no list {choice.column!r}, only {examples(topics)}.")
    choice = replace(choice, column=None) if named or choice.column == KEYS else choice
    rows = [list(map(_cell, item)) for item, _ in filed if isinstance(item, list)]
    if 2 * len(rows) > len(filed):
        entries = entries_in_rows([row for row in rows if any(row)], choice)
        entries.skipped += [_cell(item) for item, _ in filed if not isinstance(item, list)]
    else:
        entries = _entries_in_records(filed, choice)
    entries.doubts += [] if named else found.doubts[:1]
    keyed_by_clue = share(" " in text for text in entries.texts) > 0.75 and not found.items
    if keyed_by_clue and 2 * len(set(filter(str.isalpha, entries.clues))) > len(entries.texts):
        entries.doubts.append(
            f"its keys ({examples(entries.texts)}) were taken for the secrets. "
            f"If their values are, say 2 with {COLUMN_OPTION}."
        )
    if passed:
        entries.doubts.append(
            f"what it holds under {examples(passed)} was passed over. "
            f"To read one of its lists, name it with {COLUMN_OPTION}."
        )
    return entries


def _parsed(text: str) -> Any:
    def unnumbered(value: dict[str, Any]) -> Any:
        """An object keyed by row numbers, as pandas writes them, is a list."""
        numbered = all(key.isdecimal() and not isinstance(value[key], list) for key in value)
        return list(value.values()) if value and numbered else value

    decode = json.JSONDecoder(parse_int=float, object_hook=unnumbered).decode
    try:
        return decode(text)
    except json.JSONDecodeError as error:
        fault = f"is not valid JSON: {error}."
    values = []
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):  # JSON Lines
        try:
            values += [decode(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            fault = f"is not valid JSON Lines: {error.msg}, on line {number}." if values else fault
            raise HangmanError(fault) from None
    return values


@dataclass
class _Found:
    column: str | None
    items: list[tuple[Any, Topics]] = field(default_factory=list)  # words, rows and records
    pairs: list[tuple[Any, Topics]] = field(default_factory=list)  # of objects such as {"fig": 3}
    passed: list[str] = field(default_factory=list)  # keys whose lists were not read
    doubts: list[str] = field(default_factory=list)

    def gather(self, value: Any, under: Topics) -> None:
        if isinstance(value, list):
            for item in value:
                self._gather_item(item, under)
        elif not isinstance(value, dict) or _is_record(value):
            self.items.append((value, under))
        elif not any(map(_is_nested, value.values())) or self._keys_are_words(value):
            for key, item in value.items():
                counts = isinstance(item, float) or cells.is_number(_cell(item))
                self.pairs.append(({"key": key, "" if counts else "hint": item}, under))
        elif _is_columns(value):
            rows = zip(*value.values(), strict=True)
            self.items += ((dict(zip(value, row, strict=True)), under) for row in rows)
        elif _is_keyed_records(value, under):
            self.items += (({"key": key} | record, under) for key, record in value.items())
        else:
            keys = _lists_in(value) or [key for key, item in value.items() if _is_nested(item)]
            if self.column is None and "words" in map(str.lower, keys):
                self.passed += [key for key in keys if key not in WORDS]
                keys = [key for key in keys if key in WORDS]
            # A group goes by its label: {"name": "Fruit", "words": [...]}
            labels = [item for key, item in value.items() if isinstance(item, str) and key != "id"]
            for key in keys:
                self.gather(value[key], (*under, *labels[:1], key))

    def _gather_item(self, item: Any, under: Topics) -> None:
        if _is_group(item, under) or (isinstance(item, list) and any(map(_is_nested, item))):
            return self.gather(item, under)
        if isinstance(item, dict) and not _names_word(item):
            self.passed += _lists_in(item)
        return self.items.append((item, under))

    def _keys_are_words(self, value: dict[str, Any]) -> bool:
        """Whether short lists are the hints of their keys, and not the words of topics."""
        lists = [item for item in value.values() if not isinstance(item, str)]
        if self.column in (KEYS, EVERY_CELL) or not all(map(_is_texts, lists)):
            return self.column == KEYS
        size = median(map(len, lists))
        short, many_keys = size <= FEW_HINTS, len(lists) > max(FEW_HINTS, 2 * size)
        if len(lists) < (size + 1 if short else 2 * size) or "".join(value).isdecimal():
            return False
        texts = (text for texts in cells.sample(lists) for text in texts)
        are_hints = share(" " in text and not text.istitle() for text in texts) >= 0.5
        are_words = short and len(value) > (2 if are_hints else MANY_TOPICS)
        if are_hints or (short and many_keys):
            self.doubts.append(
                f"its keys ({examples(value)}) were taken for "
                f"{'words' if are_words else 'topics'}. With {COLUMN_OPTION}, say {KEYS} if they "
                f"are the words, or {EVERY_CELL} if what is under them is."
            )
        return are_words


def _entries_in_records(filed: list[tuple[Any, Topics]], choice: Choice) -> Entries:
    keys = dict.fromkeys(key for item, _ in filed if isinstance(item, dict) for key in item)
    if len(keys) > limits.LIST_COLUMNS or len(keys) * len(filed) > limits.LIST_CELLS:
        raise HangmanError(f"has records with {len(keys):,} different keys, which is too many.")
    # A bare word goes into the column where the records keep theirs.
    own = next((key for kind in (WORDS, NAMES) for key in keys if key in kind), "word")
    records = [item if isinstance(item, dict) else {own: item} for item, _ in filed]
    names = list(dict.fromkeys(key for record in records for key in record))
    hints = {name for name in names if name in headings.CLUES[0]}
    rows = [[(_hint if n in hints else _cell)(r.get(n, "")) for n in names] for r in records]
    topic = {under: _topic(under) for under in {under for _, under in filed}}
    if any(topic.values()) and not any(name in headings.CLUES[1] for name in names):
        names.append("topic")
        rows = [[*row, topic[under]] for row, (_, under) in zip(rows, filed, strict=True)]
    bare = choice.column == EVERY_CELL or not keys
    return entries_in_table(rows, names, replace(choice, column=None) if bare else choice)


def _topic(under: Topics) -> str:
    return next((key for key in under[::-1] if key not in WORDS and key not in LISTS), "")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        # As an exponent, 1.234 cannot be taken for a thousand and more.
        return str(int(value)) if value.is_integer() else f"{value:.17e}"
    if isinstance(value, str):
        return value.strip()
    # The brackets keep JSON's own null and true from passing as words.
    return "<...>" if _is_nested(value) else f"<{json.dumps(value)}>"


def _hint(value: Any) -> str:
    return "; ".join(value) if _is_texts(value) else value if isinstance(value, str) else ""


def _is_nested(value: Any) -> bool:
    return isinstance(value, list | dict)


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _lists_in(value: dict[str, Any]) -> list[str]:
    """The keys under which entries could lie."""
    return [key for key, item in value.items() if _is_nested(item) and key not in REMARKS]


def _names_word(value: dict[str, Any]) -> bool:
    return any(isinstance(item, str) and key in WORDS for key, item in value.items())


def _is_record(value: dict[str, Any]) -> bool:
    """{"word": "fig", "count": 3}"""
    fields = (is_heading(k) or k in headings.COUNTS or k in headings.OTHER_NUMBERS for k in value)
    return all(fields) and _names_word(value) and not _lists_in(value)


def _is_group(value: Any, under: Topics) -> bool:
    """{"topic": "Fruit", "words": ["fig", "pear"]}"""
    if not isinstance(value, dict) or not (lists := _lists_in(value)) or _names_word(value):
        return False
    labels = [key for key, item in value.items() if not _is_nested(item)]
    named = "".join(under[-1:]) in TOPICS or any(key in WORDS or key in LISTS for key in lists)
    return named or all(key in TOPICS or key.lower() == "id" for key in labels)


def _is_columns(value: dict[str, Any]) -> bool:
    """{"word": ["fig", "pear"], "count": [3, 5]}"""
    lists = [item for item in value.values() if isinstance(item, list) and item]
    if len(lists) < max(2, len(value)) or len(set(map(len, lists))) > 1:
        return False
    headed = "word" in map(str.lower, value) or any(key in REMARKS for key in value)
    return headed or any(isinstance(item[0], float) for item in lists)


def _is_keyed_records(value: dict[str, Any], under: Topics) -> bool:
    """{"fig": {"count": 3}, "pear": {"count": 5}}"""
    if len(value) < 2 or not all(isinstance(item, dict) and item for item in value.values()):
        return False
    some = cells.sample(list(value.values()))
    shared, every = set.intersection(*map(set, some)), set.union(*map(set, some))
    alike = 2 * len(shared) >= len(every) or any(map(is_heading, shared))
    return alike and not any(_is_group(item, under) for item in some)
