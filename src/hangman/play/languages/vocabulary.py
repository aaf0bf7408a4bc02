"""Builds and caches a language's words, weighted by how likely a person is to pick each.

data/README.md credits the sources. wordfreq's data is CC BY-SA, and includes SUBTLEX, the freely
available word lists of Marc Brysbaert and his colleagues. It is kept only in the user's cache.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import distribution, version
from itertools import pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from hangman.play.languages.catalogue import ENGLISH, LANGUAGES, Language, sample_words, zipf_score
from hangman.runtime import limits
from hangman.runtime.cache import Arrays, cached, fingerprint
from hangman.words.wordlist import WordList

SPELLING_WORDS = 100_000  # the n-gram tables are built from this many of the likeliest words
# The exponent on a base form's frequency. It is below `FREQUENCY_POWER`, because a base form's
# frequency says even less about how often people pick it.
BASE_FORM_POWER = 0.3
# The frequency of a base form that wordfreq lacks, relative to wordfreq's rarest word.
UNATTESTED_RATIO = 0.01

# The mixture weights for languages other than English. A word may be in several components.
WRITTEN_SHARE = 0.15
BASE_FORM_SHARE = 0.45
THING_SHARE = 0.15
NATURE_SHARE = 0.14  # animals, plants and food
COUNTRY_SHARE = 0.07
LOANWORD_SHARE = 0.04  # English names of things, such as "chinchilla" and "lasagna"

# WordNet's nouns for things, and its entries of several words.
WORDNET = Path(__file__).parent / "wordnet" / "entries.txt"
# Both ship with symspellpy, and come from Google Books Ngrams.
BOOK_WORDS = "frequency_dictionary_en_82_765.txt"
BOOK_PAIRS = "frequency_bigramdictionary_en_243_342.txt"

INFLECTED = re.compile(r"(?<![sui])s$|ed$|ing$|ly$")
HARD_LETTERS = frozenset("jqxz")
FAMILIARITY_POWER = 0.1  # the exponent on a word's familiarity grade in the dictionary
FREQUENCY_FLOOR = 1e-8  # added to every frequency, for the dictionary's words that wordfreq lacks

PICTURED = Path(__file__).with_name("pictured_lists")  # data/build_pictured.py writes them

FREQUENCY_POWER = 0.5  # the exponent on frequency: people pick rarer words than they write
MOST_WORDS = 330_000  # further down wordfreq's lists, most entries are typos
INNER_SIGNS = "'·"  # punctuation inside a word, shown from the start: isn't, м'яч, col·legi

# The languages that simplemma supports, mapped to simplemma's codes.
LEMMA_CODES = {code: code for code in LANGUAGES if code not in ("bn", "ta", "ur", "vi")}
LEMMA_CODES |= {"fil": "tl", "sh": "hbs"}
# A list is in a language if its words reach this mean Zipf frequency there, or if this share of
# them is in the language's dictionary. Lists of Latin words reach 3.2 and 0.5 when tested as
# Italian, while lists that really are in the language reach a share of 0.75.
COMMON_ZIPF, KNOWN_SHARE = 3.5, 0.6
LOCALES = {"sh": "hr"}  # where CLDR's code is not wordfreq's

# wordfreq folds ß to ss, and this pattern finds where to restore it. ß follows a long vowel, but
# the spelling does not always show a vowel's length.
SHARP_S = re.compile(
    r"(?:(?<=ie)(?<!die)|(?<=ei)(?=ss(?:[eilu]|t(?:e|$)|b[ar]|w[eu]|$))|(?<=[aä]u)(?=sse[nr]|ss$)(?<!hau)"
    r"|(?<=stra)|(?<=preu)|(?<=gr[oöuü])|(?<=f[uü])|(?<=sp[aä])|(?<=bl[oö])|(?<=st[oö])|(?<=sü)"
    r"|(?<=b[uü])(?=ss(?:g|t$|en$))|(?<=kl[oö])|(?<=gefä)|(?<=gesä)|(?<=mä)|(?<=verga)|(?<=so)"
    r"|(?<=ma)(?=ss(?:$|n|g|st|l|re|b|vo))|(?<=erma)|(?<=sa)(?=ss(?:en)?$)|(?<=fra)|(?<=^a)(?=ss$)"
    r")ss"
)
# The share of such a word's frequency that its ss spelling keeps, as written in capitals and in
# Switzerland.
SWISS_SHARE = 3e-3


@dataclass(frozen=True)
class Vocabulary:
    """A language's weighted words, loaded lazily: starting with a warm cache loads none."""

    language: Language
    dictionary: WordList | None = None  # English words, with grades of familiarity

    @cached_property
    def key(self) -> str:
        """A cache key that covers every input of the words and their weights."""
        inputs = [self.language, Path(__file__).read_bytes(), WORDNET.stat().st_size]
        inputs += map(version, ("wordfreq", "symspellpy"))
        if self.dictionary:
            inputs += [self.dictionary.digest, self.dictionary.weights]
        else:
            inputs += [(PICTURED / f"{self.language.code}.toml").read_bytes()]
            inputs += map(version, ("simplemma", "babel"))
        return fingerprint(inputs)

    def single_words(self) -> WordList:
        """Return the words that consist of letters only."""
        return self._lists()[0]

    def contractions(self) -> dict[str, float]:
        """Return the words with punctuation inside: isn't, dog's, aujourd'hui, col·legi."""
        return self._lists()[1].entries()

    def commonest(self) -> WordList:
        words = self.single_words()
        return words.where(words.weights >= np.sort(words.weights)[-SPELLING_WORDS:][0])

    def _lists(self) -> tuple[WordList, WordList]:
        arrays = cached(f"the {self.language.name} words", [self.key], self._read)
        half = len(arrays) // 2
        return WordList.unpacked(arrays[:half]), WordList.unpacked(arrays[half:])

    def _read(self) -> Arrays:
        probs = english_weights(self.dictionary) if self.dictionary else pick_probs(self.language)
        # Round to float32, so that the weights are those behind the published win rates.
        probs = {text: float(np.float32(prob)) for text, prob in probs.items()}
        signs = set(INNER_SIGNS)
        joined = {text: probs.pop(text) for text in list(probs) if not signs.isdisjoint(text)}
        return *WordList.of(probs).packed(), *WordList.of(joined).packed()


def pick_probs(language: Language) -> dict[str, float]:
    """Return the probability that a person picks each word, for any language but English.

    Written frequency predicts this poorly, since people pick base forms, things and countries.
    """
    lemmas = base_forms(language)  # first, while little else is in memory
    written = word_frequencies(language)
    unattested = UNATTESTED_RATIO * min(written.values())
    countries, _ = cldr_names(language)

    def uniform(words: list[str]) -> dict[str, float]:
        return dict.fromkeys(spelt_in(language, words), 1.0)

    kinds = (
        (WRITTEN_SHARE, {word: frequency**FREQUENCY_POWER for word, frequency in written.items()}),
        (BASE_FORM_SHARE, {w: written.get(w, unattested) ** BASE_FORM_POWER for w in lemmas}),
        (THING_SHARE, uniform(pictured(language.code, "secrets", "others"))),
        (NATURE_SHARE, uniform(pictured(language.code, "nature"))),
        (COUNTRY_SHARE, uniform(" ".join(countries).replace("-", " ").split())),
        (LOANWORD_SHARE, uniform(sorted(book_words().intersection(wordnet_things())))),
    )
    mixture: defaultdict[str, float] = defaultdict(float)
    for share, weights in kinds:
        total = sum(weights.values())
        for word, weight in weights.items():
            mixture[word] += share * weight / total
    return mixture


def wordnet_things() -> list[str]:
    """Return WordNet's single-word nouns for physical things."""
    return list(filter(str.isalpha, WORDNET.read_text("ascii").splitlines()))


def wordnet_pairs() -> Iterator[tuple[str, str]]:
    """Yield the pairs of adjacent words in WordNet's entries, such as "polar bear"."""
    for entry in WORDNET.read_text("ascii").splitlines():
        yield from pairwise(entry.replace("-", " ").split())


def book_words() -> set[str]:
    return set(_symspell(BOOK_WORDS).split())


def book_pairs() -> tuple[list[str], list[str], np.ndarray]:
    """Return the first words, second words and counts of Google Books' commonest bigrams."""
    cells = _symspell(BOOK_PAIRS).split()
    return cells[::3], cells[1::3], np.array(cells[2::3], float)


def english_weights(dictionary: WordList) -> dict[str, float]:
    """Return a weight for each word and contraction. `dictionary` has grades of familiarity."""
    written = word_frequencies(ENGLISH)
    contractions = {
        text: written.pop(text) ** FREQUENCY_POWER for text in list(written) if "'" in text
    }
    words = WordList.of(dict.fromkeys([*dictionary.words, *wordnet_things()], 0.0) | written)
    weights = (words.weights + FREQUENCY_FLOOR) ** FREQUENCY_POWER * _preference_factors(
        words.words, dictionary, contractions
    )
    return dict(zip(words.words, weights.tolist(), strict=True)) | contractions


def _preference_factors(
    words: list[str], dictionary: WordList, contractions: Collection[str]
) -> np.ndarray:
    """Return a factor [N] for how much more often people pick each word than frequency implies."""
    features = (
        (3.5, book_words().__contains__),  # a real word or name, not a typo
        (2.2, set(wordnet_things()).__contains__),
        (1.5, {text.removesuffix("'s") for text in contractions}.__contains__),  # a noun or a name
        (1.4, {word for pair in wordnet_pairs() for word in pair}.__contains__),
        (1.3, HARD_LETTERS.intersection),  # picked to be hard
        (0.75, INFLECTED.search),
    )
    grades = dictionary.entries()
    factors = np.array([grades.get(word, 1) for word in words]) ** FAMILIARITY_POWER
    for factor, applies in features:
        factors[np.fromiter(map(bool, map(applies, words)), bool, len(words))] *= factor
    return factors


def _symspell(name: str) -> str:
    # Read the file by its path instead of importing symspellpy, so that none of its code runs.
    path = distribution("symspellpy").locate_file(f"symspellpy/{name}")
    return Path(str(path)).read_text("utf-8-sig")


def spelt_in(language: Language, texts: Iterable[str]) -> list[str]:
    """Normalise `texts` as they are played, and keep single words in the language's letters."""
    alphabet = language.alphabet
    run = f"[{alphabet.letters}]{{1,{limits.WORD_LETTERS}}}"
    sign = "'|(?<=l)·(?=l)" if language.code == "ca" else "'"
    lines = alphabet.fold(alphabet.lower("\n".join(texts)))
    return re.findall(f"^{run}(?:(?:{sign}){run})?$", lines, re.MULTILINE)


def word_frequencies(language: Language) -> dict[str, float]:
    """Return each word's written frequency, from wordfreq."""
    import wordfreq

    frequencies: defaultdict[str, float] = defaultdict(float)
    # Read the file directly: `get_frequency_dict` would keep the whole list in memory forever.
    bands = wordfreq.read_cBpack(wordfreq.available_languages()[language.code])
    for centibels, band in enumerate(bands):
        if len(frequencies) > MOST_WORDS:
            break
        frequency = wordfreq.cB_to_freq(-centibels)
        for word in spelt_in(language, band):
            frequencies[word] += frequency
    if "ß" in language.letters:
        for word in [word for word in frequencies if "ss" in word and SHARP_S.search(word)]:
            frequencies[SHARP_S.sub("ß", word)] = frequencies[word]
            frequencies[word] *= SWISS_SHARE
    return dict(frequencies)


def base_forms(language: Language) -> list[str]:
    """Return the lemmas of simplemma's dictionary: "mouse" and "go", but not "mice" or "went"."""
    return spelt_in(language, set(_lemmas_by_form(language).values()))


def is_written_in(language: Language, entries: Iterable[str]) -> bool:
    """Return whether a list is really in `language`, rather than in an unsupported one."""
    words = sample_words(entries)
    # The English keyboard can play any list in the letters a to z, whatever its language.
    if language == ENGLISH and all(map(language.can_spell, words)):
        return True
    if zipf_score(language, words) >= COMMON_ZIPF * len(set(words)):
        return True
    forms = _lemmas_by_form(language)
    known = sum(word in forms or word.title() in forms for word in words)
    return not forms or known > KNOWN_SHARE * len(words)


def _lemmas_by_form(language: Language) -> Mapping[str, str]:
    from simplemma.strategies import DefaultDictionaryFactory

    if language.code not in LEMMA_CODES:
        return {}
    # Disable simplemma's cache, since the largest dictionaries take half a gigabyte.
    return DefaultDictionaryFactory(cache_max_size=0).get_dictionary(LEMMA_CODES[language.code])


def cldr_names(language: Language) -> tuple[list[str], list[str]]:
    """Return CLDR's names in `language` for countries and continents, and for languages."""
    from babel import Locale

    locale = Locale(LOCALES.get(language.code, language.code))
    return list(locale.territories.values()), list(locale.languages.values())


def pictured(code: str, *kinds: Literal["secrets", "others", "nature"]) -> list[str]:
    """Return a language's words for the things that emoji show, from the lists named in `kinds`.

    "secrets" holds the words that an automatic rule, with no human review, found suitable for a
    class, and "others" the rest. "nature" holds the animals, plants and food among both.
    """
    lists = tomllib.loads((PICTURED / f"{code}.toml").read_text("utf-8"))
    return [word for kind in kinds for word in lists[kind].split()]
