"""Which language a list of words is in, for a list that does not say."""

from collections.abc import Iterable
from itertools import chain, islice

from hangman.languages.catalogue import ENGLISH, LANGUAGES, Language
from hangman.words.alphabet import Alphabet
from hangman.words.phrase import words_in

SAMPLE = 500  # words
SPELT_SHARE = 0.5  # of them that a language's own letters must spell; the rest may be loans
ENGLISH_LEAD = 1.2  # others must beat English by this, since they all borrow its words


def likeliest_language(entries: Iterable[str]) -> Language | None:
    """The language in which the words are commonest. None if no language has their letters."""
    texts = list(entries)
    spread = texts[:: 1 + len(texts) // SAMPLE]
    words = list(islice(chain.from_iterable(map(words_in, spread)), SAMPLE))
    others = [language for language in LANGUAGES.values() if language != ENGLISH]
    candidates = [language for language in (ENGLISH, *others) if _spells(language, words)]
    return max(candidates, key=lambda language: _commonness(language, words), default=None)


def _spells(language: Language, words: list[str]) -> bool:
    alphabet = Alphabet(language.letters + "ς")
    return sum(not alphabet.lacks(word) for word in words) >= SPELT_SHARE * len(words)


def _commonness(language: Language, words: list[str]) -> float:
    """The sum of the words' Zipf frequencies."""
    import wordfreq

    # Not zipf_frequency, which would keep every language's list in memory.
    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[language.code])
    wanted = {word.casefold() for word in words}
    total = sum(
        len(wanted.intersection(band)) * wordfreq.cB_to_zipf(-centibels)
        for centibels, band in enumerate(bands)
    )
    return total * (ENGLISH_LEAD if language == ENGLISH else 1)
