"""Which language a list of words is in, for a list that does not say."""

from collections.abc import Iterable
from itertools import chain, islice

from hangman.languages.catalogue import ENGLISH, LANGUAGES, Language
from hangman.words.alphabet import Alphabet
from hangman.words.phrase import words_in

SAMPLE = 500  # words
SPELT_SHARE = 0.5  # of them that a language's own letters must spell; the rest may be loans


def likeliest_language(entries: Iterable[str]) -> Language | None:
    """The language that knows most of the words, English on a tie. None if none has the letters."""
    words = list(islice(chain.from_iterable(map(words_in, entries)), SAMPLE))
    others = [language for language in LANGUAGES.values() if language != ENGLISH]
    candidates = [language for language in (ENGLISH, *others) if _spells(language, words)]
    return max(candidates, key=lambda language: _known(language, words), default=None)


def _spells(language: Language, words: list[str]) -> bool:
    alphabet = Alphabet(language.letters + "ς")
    return sum(not alphabet.lacks(word) for word in words) >= SPELT_SHARE * len(words)


def _known(language: Language, words: list[str]) -> int:
    import wordfreq

    # Not word_frequency, which would keep every language's list in memory.
    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[language.code])
    return len({word.casefold() for word in words}.intersection(chain.from_iterable(bands)))
