"""Which words and phrases are unfit for a classroom. docs/word-lists.md gives the sources."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hangman.words.phrase import words_in

FOLDER = Path(__file__).with_name("offensive_lists")
LONGEST_PHRASE = 5  # words in a listed phrase
# A shorter word of one language is too often an innocent one of another, as "bite" and "fan" are.
UNMISTAKABLE_LETTERS = 6


def is_offensive(text: str, language: str | None = None) -> bool:
    """Whether `text` is or holds a slur or an obscenity.

    Without a language, it is taken for English, and checked for other languages' longer words.
    """
    key = _key(text)
    return _list_for(language or "en").finds(key) or (not language and key in _unmistakable())


def covered_languages() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.txt"))


@dataclass(frozen=True)
class _List:
    entries: frozenset[str]
    innocent: frozenset[str]  # overrules the rest
    endings: tuple[tuple[str, str], ...]  # of an entry, and of its inflected form
    roots: re.Pattern[str]  # offensive in whatever word they stand

    def finds(self, text: str) -> bool:
        words = text.split()
        runs = (
            " ".join(words[start:end])
            for start in range(len(words))
            for end in range(start + 1, min(start + LONGEST_PHRASE, len(words)) + 1)
        )
        return text not in self.innocent and any(map(self._lists, runs))

    def _lists(self, run: str) -> bool:
        if run in self.innocent:
            return False
        if run in self.entries or (" " not in run and self.roots.search(run)):
            return True
        stems = (run.removesuffix(new) + old for old, new in self.endings if run.endswith(new))
        return not self.entries.isdisjoint(stems)


@cache
def _list_for(language: str) -> _List:
    code = language.lower()
    own = _adjustments().get(code, {})
    entries = _entries(code) if code in covered_languages() else set()
    endings = (ending.rpartition(">") for ending in own.get("endings", "").split())
    roots = f"{_adjustments()['all']['roots']} {own.get('roots', '')}"
    return _List(
        frozenset(entries),
        frozenset(_items(own.get("innocent", ""))),
        tuple((old, new) for old, _, new in endings),
        re.compile("|".join(roots.split())),
    )


@cache
def _unmistakable() -> set[str]:
    entries = (entry for code in covered_languages() for entry in _entries(code))
    return {entry for entry in entries if len(entry) >= UNMISTAKABLE_LETTERS or not entry.isascii()}


def _entries(code: str) -> set[str]:
    own = _adjustments().get(code, {})
    lines = (FOLDER / f"{code}.txt").read_text("utf-8").splitlines()
    # Without its digits and signs, "a55" would be the word "a".
    spelt = (line for line in lines if not re.search(r"[\d&@$*+!.]", line))
    listed = {*map(_key, spelt), *_items(own.get("added", ""))}
    return listed - _items(own.get("innocent", "")) - {""}


@cache
def _adjustments() -> dict[str, dict[str, str]]:
    return tomllib.loads((FOLDER / "adjustments.toml").read_text("utf-8"))


def _items(text: str) -> set[str]:
    return set(map(_key, text.split()))


def _key(text: str) -> str:
    """Folded, so that ß matches ss and ё matches е, with a space for every hyphen or sign."""
    folded = unicodedata.normalize("NFC", text).casefold().replace("ё", "е")
    return folded if folded.isalpha() else " ".join(words_in(folded))
