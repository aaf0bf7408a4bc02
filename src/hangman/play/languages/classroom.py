"""Classroom data: everyday secrets by topic, and the filter for offensive words.

A guesser uses these secrets for its guesses only when the clue is their topic. docs/word-lists.md
gives the sources.
"""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import base_letter, normalise, words_in

CLASSROOM_LISTS = Path(__file__).with_name("classroom_lists")
SHORTEST_TOPIC = 3  # the shortest prefix of a topic's name that selects the topic


@dataclass(frozen=True)
class Topic:
    name: str  # in the list's language
    english: str
    secrets: tuple[str, ...]
    kinds: tuple[str, ...] = ()  # its WordNet categories, where the topic's name would mislead


def classroom_languages() -> list[str]:
    return sorted(path.stem for path in CLASSROOM_LISTS.glob("*.toml"))


@cache
def classroom_topics(code: str) -> tuple[Topic, ...]:
    """Return the topics of a language's classroom list, or none if it has no such list."""
    if code not in classroom_languages():
        return ()
    topics = tomllib.loads((CLASSROOM_LISTS / f"{code}.toml").read_text("utf-8"))
    return tuple(
        Topic(
            topic["name"], english, tuple(topic["secrets"].split()), tuple(topic.get("kinds", ()))
        )
        for english, topic in topics.items()
    )


def find_topic(code: str, name: str) -> Topic:
    """Find a topic by its own or its English name, or a prefix, ignoring case and accents."""
    if not (topics := classroom_topics(code)):
        raise HangmanError(f"Only these languages have topics: {', '.join(classroom_languages())}.")
    wanted = _plain(name)
    found = [t for t in topics if _plain(t.name).startswith(wanted) or t.english.startswith(wanted)]
    if len(found) == 1 and len(wanted) >= SHORTEST_TOPIC:
        return found[0]
    names = (t.english if code == "en" else f"{t.name} ({t.english})" for t in topics)
    raise HangmanError(f"There is no topic {name!r:.40}. These work: {', '.join(names)}.")


def _plain(text: str) -> str:
    return "".join(map(base_letter, normalise(text.strip())))


OFFENSIVE_LISTS = Path(__file__).with_name("offensive_lists")
LONGEST_PHRASE = 5  # the most words in an offensive phrase that is matched


def is_offensive(text: str, language: str | None = None) -> bool:
    """Return whether `text` is or contains a slur or obscenity. `language` defaults to English."""
    listed, key = _blocklist_for(language or "en"), _key(text)
    if " " not in key:  # a fast path, since whole vocabularies are filtered
        return key in listed
    words = key.split()
    runs = (
        " ".join(words[start:end])
        for start in range(len(words))
        for end in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1)
    )
    return key not in listed.innocent and any(run in listed for run in runs)


def cache_inputs() -> list[object]:
    """Return the code and data that `is_offensive` depends on, for use in a cache key."""
    return [path.read_bytes() for path in (Path(__file__), *sorted(OFFENSIVE_LISTS.iterdir()))]


@dataclass(frozen=True)
class _Blocklist:
    """One language's blocklist."""

    forms: frozenset[str]  # the entries, plain and inflected
    innocent: frozenset[str]  # an allowlist, which overrides `forms` and `roots`
    roots: re.Pattern[str]  # substrings that make any word offensive

    def __contains__(self, run: str) -> bool:
        listed = run in self.forms or (" " not in run and self.roots.search(run))
        return bool(listed) and run not in self.innocent


@cache
def _blocklist_for(code: str) -> _Blocklist:
    """Build a language's blocklist from its text file and adjustments.toml."""
    own, path = _adjustments().get(code, {}), OFFENSIVE_LISTS / f"{code}.txt"
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    # Skip entries with digits or symbols: `_key` would reduce "a55" to the word "a".
    spelt = (line for line in lines if not re.search(r"[\d&@$*+!.]", line))
    innocent = _items(own.get("innocent", ""))
    entries = {*map(_key, spelt), *_items(own.get("added", ""))} - innocent - {""}
    endings = [ending.rpartition(">") for ending in own.get("endings", "").split()]
    inflected = {
        entry.removesuffix(old) + new
        for entry in entries
        for old, _, new in endings
        if entry.endswith(old)
    }
    roots = f"{_adjustments()['all']['roots']} {own.get('roots', '')}".split()
    return _Blocklist(
        frozenset(entries | inflected), frozenset(innocent), re.compile("|".join(roots))
    )


@cache
def _adjustments() -> dict[str, dict[str, str]]:
    return tomllib.loads((OFFENSIVE_LISTS / "adjustments.toml").read_text("utf-8"))


def _items(text: str) -> set[str]:
    return set(map(_key, text.split()))


def _key(text: str) -> str:
    """Normalise for matching: fold case, ß to ss and ё to е, and turn non-letters into spaces."""
    folded = unicodedata.normalize("NFC", text).casefold().replace("ё", "е")
    return folded if folded.isalpha() else " ".join(words_in(folded))
