"""Flattens JSON, YAML, TOML or XML into a table, however deeply the entries are nested."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import repeat
from statistics import median
from typing import Any
from xml.etree import ElementTree

from hangman.runtime import limits
from hangman.runtime.errors import HangmanError
from hangman.words.files import table
from hangman.words.files.entries import Entries, examples, is_number, require_at_most, sample, share
from hangman.words.files.table import (
    COLUMN_OPTION,
    TOPICS,
    WORDS,
    Choice,
    Real,
    is_heading,
    is_named,
)

Topics = tuple[str, ...]  # the keys and labels that an item is filed under, outermost first

LISTS = table.Headings(r"item|entries|list|data|value|children|puzzle|question|string|li")
# An unused value under one of these keys is metadata: the summary names it, with no warning.
METADATA = table.Headings(
    r"""title|name|label|topic|category|description|author|source|licen[cs]e|lang(uage)?|locale
    |version|id|date|created|updated|generator|count|total|level|difficulty|schema(\ location)?"""
)
LANGUAGE = re.compile(r"(?i)[a-z]{2}([-_][a-z]{2})?|english|german|french|spanish|italian|deutsch")


def entries_in_document(text: Any, kind: str, choice: Choice) -> Entries:
    """Parse a document of format `kind`, and return its entries. XML `text` may be bytes."""
    found = _Items(choice.column)
    try:
        if kind == "XML":
            pieces = list(_xml_texts(root := ElementTree.fromstring(text)))
            tree = _xml_records(root)
        else:
            parsers: dict[str, Any] = {"JSON": _json, "YAML": _yaml, "TOML": tomllib.loads}
            # Limit the number of nodes: YAML aliases can expand a small file enormously.
            tree = _as_texts(parsers[kind](text), budget=iter(range(10 * len(text))))
            pieces = list(_leaves(tree))
        found.gather(tree, ())
    except (ValueError, LookupError, ElementTree.ParseError) as error:
        raise HangmanError(f"is not valid {kind}: {' '.join(str(error).split())}.") from None
    except RecursionError:
        raise HangmanError("is nested too deeply.") from None
    filed = found.items or found.pairs
    topics = dict.fromkeys(topic for _, under in filed for topic in under)
    bare = all(isinstance(item, str) for item, _ in filed)
    if named := {topic for topic in topics if is_named(topic, choice.column)}:
        filed, pieces = [(item, under) for item, under in filed if named.intersection(under)], []
    elif choice.column not in (None, "all") and bare and len(topics) > 1:
        raise HangmanError(f"has no list {choice.column!r}, only {examples(topics)}.")
    rows = [list(map(_field, item)) for item, _ in filed if isinstance(item, list)]
    tabular = 2 * len(rows) > len(filed)
    if named or bare or choice.column == "keys" or (choice.column == "all" and not tabular):
        choice = replace(choice, column=None)
    entries = table.entries_in_rows(rows, choice) if tabular else _in_records(filed, choice)
    about = {key for key in {key for key, _ in pieces} if key in METADATA}
    entries.pieces = [piece for _, piece in pieces]
    entries.labels = {piece: key for key, piece in pieces if key in about}
    entries.doubts += [] if named else found.doubts[:1]
    keyed_by_clue = not found.items and share(" " in text for text in entries.texts) > 0.75
    if keyed_by_clue and 2 * len(set(filter(str.isalpha, entries.clues))) > len(entries.texts):
        entries.doubts.append(f"if its values are the secrets, say 2 with {COLUMN_OPTION}.")
    entries.has_languages = not named and len(topics) > 1 and all(map(LANGUAGE.fullmatch, topics))
    return entries


def as_cell(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else Real(f"{value:.15g}")
    # The brackets keep JSON's own null and true from passing as words.
    return f"<{json.dumps(value)}>" if isinstance(value, bool | None) else str(value).strip()


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
    # Parse JSON Lines as one array, keeping the line numbers for error messages.
    lines = (f"{line}," if line.strip() else "" for line in re.split("\r\n?|\n", text))
    return json.loads("[" + "\n".join(lines).rstrip().removesuffix(",") + "]")


def _yaml(text: str) -> Any:
    import yaml

    try:
        # The base loader keeps every scalar as text, so "no" and "null" stay words.
        documents = list(yaml.load_all(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    if any(isinstance(document, str) and " " in document for document in documents):
        raise ValueError("it holds no list. Begin each entry with '- ', or name the file .txt")
    return documents[0] if len(documents) == 1 else documents


def _xml_texts(root: ElementTree.Element) -> Iterator[tuple[str, str]]:
    for each in root.iter():
        texts = (each.tag, each.text), ("", each.tail), *each.attrib.items()
        yield from ((key.rpartition("}")[2], (text or "").strip()) for key, text in texts)


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield (key, text) for each leaf. For a number, as in {"fig": 3}, the key is the text."""
    if isinstance(value, str):
        yield (
            key,
            key
            if key and (is_number(value) or value in ("", "<true>", "<false>", "<null>"))
            else value,
        )
    else:
        for inner, item in value.items() if isinstance(value, dict) else zip(repeat(""), value):
            yield from _leaves(item, inner)


def _xml_records(root: ElementTree.Element) -> list[dict[str, str]]:
    """Return each of the most repeated elements as a record of its texts and attributes."""
    runs: Counter[str] = Counter()
    for parent in root.iter():
        parent.tag = parent.tag.rpartition("}")[2]  # without its namespace
        runs |= Counter(child.tag.rpartition("}")[2] for child in parent)
    # Prefer a tag such as <word> to the most repeated one: ten topics may have five words each.
    words = [tag for tag, run in runs.items() if run > 1 and (tag in WORDS or tag in LISTS)]
    wanted = max(words or runs, key=runs.__getitem__, default=root.tag)
    is_bare = not any(len(each) for each in root.iter(wanted))

    def records(parent: ElementTree.Element, topic: str) -> Iterator[dict[str, str]]:
        labels = [*parent.attrib.items(), *((child.tag, child.text) for child in parent)]
        named = (x for key, x in labels if x and (key in TOPICS or key in ("name", "title")))
        tagged = "" if parent.tag in WORDS or parent.tag in LISTS else parent.tag
        topic = "" if parent is root else next(named, "").strip() or topic or tagged
        for child in parent:
            # Repeated leaf elements are entries too, such as <verb> beside <noun>.
            is_peer = is_bare and not words and not len(child) and runs[child.tag] > 1
            if child.tag != wanted and not is_peer:
                yield from records(child, topic)
                continue
            child.tag, fields = wanted, dict[str, str]()
            for part in child.iter():
                for key, value in ((part.tag, (part.text or "").strip()), *part.attrib.items()):
                    if value:
                        fields[f"{key} {len(fields) + 1}" if key in fields else key] = value
            yield fields | ({"topic": topic} if topic else {})

    return list(records(root, ""))


def _as_texts(value: Any, budget: Iterator[int]) -> Any:
    """Convert a parsed document's scalars to strings. Each node uses one step of `budget`."""
    if next(budget, None) is None:
        raise ValueError("it repeats its own parts too often")
    if isinstance(value, dict):
        value = {key: _as_texts(item, budget) for key, item in value.items()}
        # An object keyed by row numbers, as pandas writes them, is a list.
        numbered = all(key.isdecimal() and not isinstance(value[key], list) for key in value)
        return list(value.values()) if value and numbered else value
    if not isinstance(value, list):
        return as_cell(value)
    items = [_as_texts(item, budget) for item in value]
    if items[1:] and all(isinstance(item, dict) and len(item) == 1 for item in items):
        merged = {key: item[key] for item in items for key in item}  # YAML's "- fig: a fruit"
        return merged if len(merged) == len(items) else items
    return items


def _in_records(filed: list[tuple[Any, Topics]], choice: Choice) -> Entries:
    keys = dict.fromkeys(key for item, _ in filed if isinstance(item, dict) for key in item)
    require_at_most(len(keys), limits.LIST_COLUMNS, "columns")
    require_at_most(len(keys) * len(filed), limits.LIST_CELLS, "cells")
    # Put a bare string in the same column as the records' words.
    owns = (key for kind in (WORDS, table.NAMES, table.OTHERS) for key in keys if key in kind)
    own = next(owns, "word")
    records = [item if isinstance(item, dict) else {own: item} for item, _ in filed]
    names = list(dict.fromkeys(key for record in records for key in record))
    hints = set(filter(table.is_aside, names))
    rows = [[_field(record.get(n, ""), n in hints) for n in names] for record in records]
    topics = {
        under: next((key for key in under[::-1] if key not in WORDS and key not in LISTS), "")
        for under in {under for _, under in filed}
    }
    if any(topics.values()) and not any(name in TOPICS for name in names):
        names.append("topic")
        rows = [[*row, topics[under]] for row, (_, under) in zip(rows, filed, strict=True)]
    entries = table.entries_in_table(rows, names, choice)
    # Count as used each record's keys, and the nested values of columns already reported as unused.
    unused = [name for name in names if repr(name[:40]) in "".join(entries.unused)]
    nested = (x[n] for n in unused for x in records if not isinstance(x.get(n, ""), str))
    entries.used += names * len(rows) + [text for x in nested for _, text in _leaves(x)]
    return entries


def _field(value: Any, is_hint: bool = False) -> str:
    if not is_hint:
        return value if isinstance(value, str) else "<...>"
    return "; ".join(value) if _are_texts(value) else value if isinstance(value, str) else "<...>"


@dataclass
class _Items:
    """Collects a document's words, rows and records, each with the topics it is nested under."""

    column: str | None
    items: list[tuple[Any, Topics]] = field(default_factory=list)
    pairs: list[tuple[Any, Topics]] = field(default_factory=list)  # from objects like {"fig": 3}
    doubts: list[str] = field(default_factory=list)

    def gather(self, value: Any, under: Topics) -> None:
        if isinstance(value, list):
            for item in value:
                if _is_group(item, under) or (isinstance(item, list) and not _are_texts(item)):
                    self.gather(item, under)
                else:
                    self.items.append((item, under))
        elif isinstance(value, str) or _is_record(value):
            self.items.append((value, under))
        elif _are_texts(list(value.values())) or self._keys_are_words(value):
            for key, item in value.items():
                heading = "" if is_number(_field(item)) else "hint"
                is_flag = item in ("<true>", "<false>")  # as in {"fig": true}, a set of words
                self.pairs.append(({"word": key, heading: "" if is_flag else item}, under))
        elif _is_columns(value):
            rows = zip(*value.values(), strict=True)
            self.items += ((dict(zip(value, row, strict=True)), under) for row in rows)
        elif _is_keyed_records(value, under):
            named = all(map(_has_word_key, value.values()))
            self.items += ((x if named else {"word": k} | x, under) for k, x in value.items())
        else:
            keys = [key for key, item in value.items() if not isinstance(item, str)]
            others = [key for key in keys if key not in WORDS]
            if self.column is None and "words" in map(str.lower, keys):
                keys = [key for key in keys if key in WORDS]
                if lists := [key for key in others if isinstance(value[key], list)]:
                    self.doubts.append(
                        f"to read {examples(lists)} too, say all with {COLUMN_OPTION}."
                    )
            # Use a group's label as its topic: {"name": "Fruit", "words": [...]}
            labels = [x for k, x in value.items() if _field(x)[:1].isalpha() and k != "id"]
            for key in keys:
                self.gather(value[key], (*under, *labels[:1], key))

    def _keys_are_words(self, value: dict[str, Any]) -> bool:
        """Return whether the keys are words with lists of hints, not topics with lists of words."""
        lists = [item for item in value.values() if not isinstance(item, str)]
        if self.column in ("keys", "all") or not all(map(_are_texts, lists)):
            return self.column == "keys"
        size = median(map(len, lists))
        if size > 5 or len(lists) <= size or "".join(value).isdecimal():
            return False
        are_hints = share(" " in x and not x.istitle() for xs in sample(lists) for x in xs) >= 0.5
        are_words = len(value) > (2 if are_hints else 50)
        if are_hints or len(lists) > max(5, 2 * size):
            self.doubts.append(
                f"its keys ({examples(value)}) were taken for {'words' if are_words else 'topics'}."
                f" With {COLUMN_OPTION}, say keys if they are the words, or all if their lists are."
            )
        return are_words


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _lists_in(value: Any) -> list[str]:
    """Return the keys of `value` whose nested values could contain entries."""
    nested = [k for k in value if not isinstance(value[k], str)] if isinstance(value, dict) else []
    return [key for key in nested if key in TOPICS or key in LISTS or not table.is_aside(key)]


def _has_word_key(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(value[k], str) and k in WORDS for k in value)


def _is_record(value: dict[str, Any]) -> bool:
    """Return whether `value` is one entry, such as {"word": "fig", "count": 3}."""
    fields = (is_heading(k) or table.COUNTS.within(k) or table.NOT_COUNTS.within(k) for k in value)
    return all(fields) and _has_word_key(value) and not _lists_in(value)


def _is_group(value: Any, under: Topics) -> bool:
    """Return whether `value` is a group, such as {"topic": "Fruit", "words": ["fig", "pear"]}."""
    if not (lists := _lists_in(value)) or _has_word_key(value):
        return False
    named = "".join(under[-1:]) in TOPICS or any(key in WORDS or key in LISTS for key in lists)
    labels = [key for key, item in value.items() if isinstance(item, str)]
    return named or all(table.is_aside(key) or key.lower() == "id" for key in labels)


def _is_columns(value: dict[str, Any]) -> bool:
    """Return whether `value` holds columns, such as {"word": ["fig", "pear"], "count": [3, 5]}."""
    lists = [item for item in value.values() if isinstance(item, list) and item]
    if len(lists) < max(2, len(value)) or len(set(map(len, lists))) > 1:
        return False
    asides = table.ASIDES if any(key in WORDS for key in value) else (table.HINTS, table.MEANINGS)
    headed = "word" in map(str.lower, value) or any(k in kind for k in value for kind in asides)
    return headed or any(is_number(_field(item[0])) for item in lists)


def _is_keyed_records(value: dict[str, Any], under: Topics) -> bool:
    """Return whether `value` maps keys to records: {"fig": {"count": 3}, "pear": {"count": 5}}."""
    if len(value) < 2 or not all(isinstance(item, dict) and item for item in value.values()):
        return False
    some = sample(list(value.values()))
    shared, every = set.intersection(*map(set, some)), set.union(*map(set, some))
    alike = 2 * len(shared) >= len(every) or any(map(is_heading, shared))
    return alike and not any(_is_group(item, under) for item in some)
