"""A weighted word list, split by each word's hash, so that editing the list moves no word."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import Alphabet, words_in

Part = Literal["test", "validation", "train"]

# Each split's range of hash buckets. Model files record the rule.
SPLIT: dict[Part, tuple[int, int]] = {"test": (0, 5), "validation": (5, 7), "train": (7, 100)}
SPLIT_RULE = "sha256(utf-8)[:8], big-endian, mod 100: test 0-4, validation 5-6, train 7-99"


@dataclass
class Data:
    """The `data.*` config keys that select a word list, shared by train and evaluate."""

    path: str | None
    encoding: str
    column: str | None
    weights: str | None = field(default=None, kw_only=True)

    def arguments(self) -> list[str]:
        """Return the command-line overrides that select the same list in another command."""
        keys = {each.name: getattr(self, each.name) for each in fields(Data)}
        return [
            f"data.{key}={value}" for key, value in keys.items() if value not in (None, "utf-8")
        ]


def content_hash(word: str) -> int:
    return int.from_bytes(hashlib.sha256(word.encode()).digest()[:8], "big")


@dataclass(frozen=True, eq=False)
class WordList:
    """Distinct words, each with a weight proportional to its prior probability as the secret."""

    words: list[str]  # sorted, normalised and distinct
    weights: np.ndarray  # [N] float64 above zero: how likely a person is to pick each
    # Phrases, weighted on the same scale as words. The digest, splits and subsets exclude them.
    phrases: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, words: Mapping[str, float] | Iterable[str]) -> "WordList":
        weights = words if isinstance(words, Mapping) else dict.fromkeys(words, 1.0)
        ordered = sorted(weights)
        return cls(ordered, np.array([weights[word] for word in ordered], np.float64))

    def __len__(self) -> int:
        return len(self.weights)

    def __bool__(self) -> bool:
        return bool(len(self) or self.phrases)

    @cached_property
    def digest(self) -> str:
        """Return a SHA-256 of the words alone, independent of file order, format and weights."""
        return hashlib.sha256("\n".join(self.words).encode()).hexdigest()

    @cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet.of(self.words or self.with_phrase_words().words)

    @cached_property
    def hashes(self) -> np.ndarray:
        return np.fromiter(map(content_hash, self.words), np.uint64, len(self))

    def entries(self) -> dict[str, float]:
        """Return every word and phrase, with its weight."""
        return dict(zip(self.words, self.weights.tolist(), strict=True)) | self.phrases

    def with_phrase_words(self) -> "WordList":
        """Add the phrases' unlisted words, each with the weight of its likeliest phrase."""
        if not self.phrases:
            return self
        weights: dict[str, float] = {}
        for phrase, weight in self.phrases.items():
            for word in words_in(phrase):
                weights[word] = max(weight, weights.get(word, 0))
        listed = WordList.of(weights | dict(zip(self.words, self.weights.tolist(), strict=True)))
        return WordList(listed.words, listed.weights, self.phrases)

    def where(self, keep: np.ndarray) -> "WordList":
        return WordList(list(compress(self.words, keep.tolist())), self.weights[keep])

    def part(self, part: Part) -> "WordList":
        low, high = SPLIT[part]
        buckets = self.hashes % 100
        return self.where((low <= buckets) & (buckets < high))

    def require_parts(self, *parts: Part) -> None:
        if self.phrases and not len(self):
            raise HangmanError(
                "The word list holds phrases alone. It can be played with --words, but training "
                "and splitting need single words."
            )
        for part in parts:
            if not len(self.part(part)):
                raise HangmanError(
                    f"The word list is too small to split: none of its {len(self):,} words falls "
                    f"in the {part} part. A few hundred words are enough."
                )

    def without(self, other: "WordList") -> "WordList":
        return self.where(~self._found_in(other))

    def within(self, other: "WordList") -> "WordList":
        return self.where(self._found_in(other))

    def spelt_with(self, alphabet: Alphabet) -> "WordList":
        """Return the list without the words that have a letter outside `alphabet`."""
        if not alphabet.lacks("".join(self.words)):
            return self
        letters = set(alphabet.letters)
        spelt = self.where(np.array([letters.issuperset(word) for word in self.words], bool))
        if not len(spelt):
            raise HangmanError(f"No word of the list is spelt with the letters {alphabet.letters}.")
        return spelt

    def folds(self, count: int) -> np.ndarray:
        """Return each word's cross-validation fold, from hash digits that the split ignores."""
        return (self.hashes // 100 % count).astype(np.int64)

    def sample(self, count: int | None, seed: int) -> "WordList":
        """Return a seeded random sample of `count` words, or the whole list for None."""
        if count is None:
            return self
        return self.where(np.random.default_rng(seed).permutation(len(self)) < count)

    def _found_in(self, other: "WordList") -> np.ndarray:
        return np.fromiter(map(set(other.words).__contains__, self.words), bool, len(self))

    def packed(self) -> tuple[np.ndarray, ...]:
        """Serialise the list to arrays for the cache, with its digest and alphabet precomputed."""
        facts = {"phrases": self.phrases, "digest": self.digest}
        with suppress(HangmanError):  # too many letters: raised again if the alphabet is used
            facts["letters"] = self.alphabet.letters
        texts = "\n".join(self.words), json.dumps(facts)
        return self.weights, *(np.frombuffer(text.encode(), np.uint8) for text in texts)

    @staticmethod
    def unpacked(arrays: Sequence[np.ndarray]) -> "WordList":
        weights, text, facts = arrays
        known = json.loads(facts.tobytes())
        if "letters" in known:
            known["alphabet"] = Alphabet(known.pop("letters"))
        words = object.__new__(_PackedList)
        vars(words).update(known, weights=weights, text=text)
        return words


class _PackedList(WordList):
    """A cached list that decodes its words lazily: a guesser with cached tables needs none."""

    text: np.ndarray

    @cached_property
    def words(self) -> list[str]:
        return self.text.tobytes().decode().split()
