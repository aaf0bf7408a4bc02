"""A language's words, from wordfreq, weighed by how likely a person is to pick each.

wordfreq's data is CC BY-SA. It is read from that package, and kept only in the user's cache.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from hangman import limits
from hangman.languages import english
from hangman.languages.catalogue import Language
from hangman.storage.cache import Arrays, cached, fingerprint
from hangman.words.alphabet import Alphabet, is_letter
from hangman.words.wordlist import WordList

POWER = 0.5  # of a word's frequency: people pick rarer words than they write
FLOOR = 1e-8  # added to every frequency, for the dictionary's words that wordfreq lacks
MOST_WORDS = 330_000  # further down wordfreq's lists, most entries are typos
SPELLING_WORDS = 100_000  # the commonest words teach the search how the language is spelt

# wordfreq folds ß to ss. It stands after a long vowel, which the spelling shows only in part.
SHARP_S = re.compile(
    r"(?:(?<=ie)(?<!die)|(?<=ei)(?=ss(?:[eilu]|t(?:e|$)|b[ar]|w[eu]|$))|(?<=[aä]u)(?=sse[nr]|ss$)(?<!hau)"
    r"|(?<=stra)|(?<=preu)|(?<=gr[oöuü])|(?<=f[uü])|(?<=sp[aä])|(?<=bl[oö])|(?<=st[oö])|(?<=sü)"
    r"|(?<=b[uü])(?=ss(?:g|t$|en$))|(?<=kl[oö])|(?<=gefä)|(?<=gesä)|(?<=mä)|(?<=verga)|(?<=so)"
    r"|(?<=ma)(?=ss(?:$|n|g|st|l|re|b|vo))|(?<=erma)|(?<=sa)(?=ss(?:en)?$)|(?<=fra)|(?<=^a)(?=ss$)"
    r")ss"
)
SWISS_SHARE = 3e-3  # of such a word's frequency stays with ss, which capitals and the Swiss write


@dataclass(frozen=True)
class Vocabulary:
    """Nothing is read until it is asked for, so a start with a warm cache holds no words."""

    language: Language
    dictionary: WordList | None = None  # English words, with grades of familiarity

    @cached_property
    def key(self) -> str:
        """Changes whenever the words or their weights could."""
        inputs = [self.language, version("wordfreq"), Path(__file__).read_bytes()]
        if self.dictionary:
            inputs += [self.dictionary.digest, self.dictionary.weights, *english.sources()]
        return fingerprint(inputs)

    def alone(self) -> WordList:
        """The single words."""
        return _unpacked(*self._arrays()[:2])

    def contractions(self) -> dict[str, float]:
        """isn't, o'clock and the commoner possessives."""
        words = _unpacked(*self._arrays()[2:])
        return dict(zip(words.words, words.weights.tolist(), strict=True))

    def commonest(self) -> WordList:
        words = self.alone()
        return words.where(words.weights >= np.sort(words.weights)[-SPELLING_WORDS:][0])

    def _arrays(self) -> Arrays:
        return cached(f"the {self.language.name} words", [self.key], self._read)

    def _read(self) -> Arrays:
        frequencies = _wordfreq(self.language)
        contractions = {text: frequencies.pop(text) for text in list(frequencies) if "'" in text}
        if self.dictionary:
            frequencies = (
                dict.fromkeys([*self.dictionary.words, *english.things()], 0) | frequencies
            )
        words, joined = WordList.of(frequencies), WordList.of(contractions)
        weights = (words.weights + FLOOR) ** POWER
        if self.dictionary:
            weights *= english.appeal(words.words, self.dictionary, contractions)
        return *_packed(words.words, weights), *_packed(joined.words, joined.weights**POWER)


def _packed(words: list[str], weights: np.ndarray) -> Arrays:
    return np.frombuffer("\n".join(words).encode(), np.uint8), weights.astype(np.float32)


def _unpacked(text: np.ndarray, weights: np.ndarray) -> WordList:
    return WordList(text.tobytes().decode().split(), weights.astype(float))


def _wordfreq(language: Language) -> dict[str, float]:
    """The entries that can be spelt with the language's letters, and an apostrophe inside."""
    import wordfreq

    alphabet = Alphabet("".join(filter(is_letter, language.letters)))
    run = f"[{alphabet.letters}]{{1,{limits.WORD_LETTERS}}}"
    entry = re.compile(f"^{run}(?:'{run})?$", re.MULTILINE)
    frequencies: defaultdict[str, float] = defaultdict(float)
    # Not get_frequency_dict, which would keep the whole list in memory for good.
    bands = wordfreq.read_cBpack(wordfreq.available_languages()[language.code])
    for centibels, band in enumerate(bands):
        if len(frequencies) > MOST_WORDS:
            break
        frequency = wordfreq.cB_to_freq(-centibels)
        for word in entry.findall(alphabet.fold("\n".join(band))):
            frequencies[word] += frequency
    if "ß" in alphabet:
        for word in [word for word in frequencies if "ss" in word and SHARP_S.search(word)]:
            frequencies[SHARP_S.sub("ß", word)] = frequencies[word]
            frequencies[word] *= SWISS_SHARE
    return frequencies
