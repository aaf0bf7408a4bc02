"""A language's words, weighed by how likely a person is to pick each, and kept in the cache."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from hangman.languages import english, others, sources
from hangman.languages.catalogue import Language
from hangman.storage.cache import Arrays, cached, fingerprint
from hangman.words.wordlist import WordList

SPELLING_WORDS = 100_000  # the likeliest words teach the search how the language is spelt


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
            inputs += others.cache_inputs(self.language)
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
            english.chances(self.dictionary) if self.dictionary else others.chances(self.language)
        )
        signs = set(sources.INNER_SIGNS)
        joined = {text: chances.pop(text) for text in list(chances) if not signs.isdisjoint(text)}
        return *_packed(WordList.of(chances)), *_packed(WordList.of(joined))


def _packed(words: WordList) -> Arrays:
    text = np.frombuffer("\n".join(words.words).encode(), np.uint8)
    return text, words.weights.astype(np.float32)


def _unpacked(text: np.ndarray, weights: np.ndarray) -> WordList:
    return WordList(text.tobytes().decode().split(), weights.astype(float))
