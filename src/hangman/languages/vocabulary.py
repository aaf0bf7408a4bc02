"""A language's words, weighed by how likely a person is to pick each, and kept in the cache."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from hangman.languages import english, sources
from hangman.languages.catalogue import Language
from hangman.languages.sources import (
    POWER,
    base_forms,
    cldr_names,
    pictured,
    spelt_in,
    word_frequencies,
)
from hangman.storage.cache import Arrays, cached, fingerprint
from hangman.words.wordlist import WordList

SPELLING_WORDS = 100_000  # the likeliest words teach the search how the language is spelt
BASE_FORM_POWER = 0.3  # of a base form's frequency, which says even less of who picks it
UNWRITTEN = 0.01  # a base form that wordfreq lacks is this frequent, beside wordfreq's rarest word

# Outside English, the share of secrets of each kind. A word may be of several.
WRITTEN_SHARE = 0.15
BASE_FORM_SHARE = 0.45
THING_SHARE = 0.15
NATURE_SHARE = 0.14  # animals, plants and food
COUNTRY_SHARE = 0.07
LOANWORD_SHARE = 0.04  # English names of things, such as "chinchilla" and "lasagna"


@dataclass(frozen=True)
class Vocabulary:
    """Nothing is read until it is asked for, so a start with a warm cache holds no words."""

    language: Language
    dictionary: WordList | None = None  # English words, with grades of familiarity

    @cached_property
    def key(self) -> str:
        """Changes whenever the words or their weights could."""
        code = (Path(path).read_bytes() for path in (__file__, sources.__file__))
        inputs = [self.language, version("wordfreq"), *code, *english.cache_inputs()]
        if self.dictionary:
            inputs += [self.dictionary.digest, self.dictionary.weights]
        else:
            inputs += [(sources.PICTURED / f"{self.language.code}.toml").read_bytes()]
            inputs += map(version, ("simplemma", "babel"))
        return fingerprint(inputs)

    def alone(self) -> WordList:
        """The single words."""
        return _unpacked(*self._arrays()[:2])

    def contractions(self) -> dict[str, float]:
        """The words with a sign inside: isn't, dog's, aujourd'hui, col·legi."""
        words = _unpacked(*self._arrays()[2:])
        return dict(zip(words.words, words.weights.tolist(), strict=True))

    def commonest(self) -> WordList:
        words = self.alone()
        return words.where(words.weights >= np.sort(words.weights)[-SPELLING_WORDS:][0])

    def _arrays(self) -> Arrays:
        return cached(f"the {self.language.name} words", [self.key], self._read)

    def _read(self) -> Arrays:
        chances = (
            english.chances(self.dictionary) if self.dictionary else mixture_of_kinds(self.language)
        )
        signs = set(sources.INNER_SIGNS)
        joined = {text: chances.pop(text) for text in list(chances) if not signs.isdisjoint(text)}
        return *_packed(WordList.of(chances)), *_packed(WordList.of(joined))


def mixture_of_kinds(language: Language) -> dict[str, float]:
    """How likely a person is to pick each word, in any language but English.

    People seldom pick a word as often as they write it: they pick base forms, things and countries.
    """
    lemmas = base_forms(language)  # first, while little else is in memory
    written = word_frequencies(language)
    unwritten = UNWRITTEN * min(written.values())
    countries, _ = cldr_names(language)

    def evenly(words: list[str]) -> dict[str, float]:
        return dict.fromkeys(spelt_in(language, words), 1.0)

    kinds = (
        (WRITTEN_SHARE, {word: frequency**POWER for word, frequency in written.items()}),
        (
            BASE_FORM_SHARE,
            {word: written.get(word, unwritten) ** BASE_FORM_POWER for word in lemmas},
        ),
        (THING_SHARE, evenly(pictured(language.code, "secrets", "others"))),
        (NATURE_SHARE, evenly(pictured(language.code, "nature"))),
        (COUNTRY_SHARE, evenly(" ".join(countries).replace("-", " ").split())),
        (LOANWORD_SHARE, evenly(english.familiar_things())),
    )
    mixture: defaultdict[str, float] = defaultdict(float)
    for share, weights in kinds:
        total = sum(weights.values())
        for word, weight in weights.items():
            mixture[word] += share * weight / total
    return mixture


def _packed(words: WordList) -> Arrays:
    text = np.frombuffer("\n".join(words.words).encode(), np.uint8)
    return text, words.weights.astype(np.float32)


def _unpacked(text: np.ndarray, weights: np.ndarray) -> WordList:
    return WordList(text.tobytes().decode().split(), weights.astype(float))
