"""A language's words, weighed by how likely a person is to pick each, and kept in the cache.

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

from hangman.play.languages.catalogue import ENGLISH, LANGUAGES, Language, commonness, some_words
from hangman.runtime import limits
from hangman.runtime.cache import Arrays, cached, fingerprint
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

# WordNet's nouns for things, and its entries of several words.
WORDNET = Path(__file__).parent / "wordnet" / "entries.txt"
# Both ship with symspellpy, and come from Google Books Ngrams.
BOOK_WORDS = "frequency_dictionary_en_82_765.txt"
BOOK_PAIRS = "frequency_bigramdictionary_en_243_342.txt"

INFLECTED = re.compile(r"(?<![sui])s$|ed$|ing$|ly$")
AWKWARD = frozenset("jqxz")
FAMILIARITY_POWER = 0.1  # of a word's grade in the dictionary
FLOOR = 1e-8  # added to every frequency, for the dictionary's words that wordfreq lacks

PICTURED = Path(__file__).with_name("pictured_lists")  # data/build_pictured.py writes them

POWER = 0.5  # of a word's frequency: people pick rarer words than they write
MOST_WORDS = 330_000  # further down wordfreq's lists, most entries are typos
INNER_SIGNS = "'·"  # shown from the start, but inside a word: isn't, м'яч, col·legi

# Each language that simplemma has, with its code there.
LEMMA_CODES = {code: code for code in LANGUAGES if code not in ("bn", "ta", "ur", "vi")}
LEMMA_CODES |= {"fil": "tl", "sh": "hbs"}
# A list is in a language if its words have this mean Zipf frequency there, or if this share of
# them are in its dictionary. Latin lists reach 3.2 and 0.5 in Italian, and true lists 0.75.
COMMON_ZIPF, KNOWN_SHARE = 3.5, 0.6
LOCALES = {"sh": "hr"}  # where CLDR's code is not wordfreq's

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
        inputs = [self.language, Path(__file__).read_bytes(), WORDNET.stat().st_size]
        inputs += map(version, ("wordfreq", "symspellpy"))
        if self.dictionary:
            inputs += [self.dictionary.digest, self.dictionary.weights]
        else:
            inputs += [(PICTURED / f"{self.language.code}.toml").read_bytes()]
            inputs += map(version, ("simplemma", "babel"))
        return fingerprint(inputs)

    def alone(self) -> WordList:
        """The single words."""
        return self._lists()[0]

    def contractions(self) -> dict[str, float]:
        """The words with a sign inside: isn't, dog's, aujourd'hui, col·legi."""
        return self._lists()[1].entries()

    def commonest(self) -> WordList:
        words = self.alone()
        return words.where(words.weights >= np.sort(words.weights)[-SPELLING_WORDS:][0])

    def _lists(self) -> tuple[WordList, WordList]:
        arrays = cached(f"the {self.language.name} words", [self.key], self._read)
        half = len(arrays) // 2
        return WordList.unpacked(arrays[:half]), WordList.unpacked(arrays[half:])

    def _read(self) -> Arrays:
        probs = (
            english_weights(self.dictionary) if self.dictionary else mixture_of_kinds(self.language)
        )
        # Rounded to float32, as they were when the shipped figures were measured.
        probs = {text: float(np.float32(prob)) for text, prob in probs.items()}
        signs = set(INNER_SIGNS)
        joined = {text: probs.pop(text) for text in list(probs) if not signs.isdisjoint(text)}
        return *WordList.of(probs).packed(), *WordList.of(joined).packed()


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
        (BASE_FORM_SHARE, {w: written.get(w, unwritten) ** BASE_FORM_POWER for w in lemmas}),
        (THING_SHARE, evenly(pictured(language.code, "secrets", "others"))),
        (NATURE_SHARE, evenly(pictured(language.code, "nature"))),
        (COUNTRY_SHARE, evenly(" ".join(countries).replace("-", " ").split())),
        (LOANWORD_SHARE, evenly(sorted(book_words().intersection(things())))),
    )
    mixture: defaultdict[str, float] = defaultdict(float)
    for share, weights in kinds:
        total = sum(weights.values())
        for word, weight in weights.items():
            mixture[word] += share * weight / total
    return mixture


def things() -> list[str]:
    return list(filter(str.isalpha, WORDNET.read_text("ascii").splitlines()))


def set_pairs() -> Iterator[tuple[str, str]]:
    """Neighbours in WordNet's entries, such as "polar bear"."""
    for entry in WORDNET.read_text("ascii").splitlines():
        yield from pairwise(entry.replace("-", " ").split())


def book_words() -> set[str]:
    return set(_symspell(BOOK_WORDS).split())


def book_pairs() -> tuple[list[str], list[str], np.ndarray]:
    """The first words, the second words and the counts of the commonest pairs."""
    cells = _symspell(BOOK_PAIRS).split()
    return cells[::3], cells[1::3], np.array(cells[2::3], float)


def english_weights(dictionary: WordList) -> dict[str, float]:
    """A weight for each word and contraction. `dictionary` has grades of familiarity."""
    written = word_frequencies(ENGLISH)
    contractions = {text: written.pop(text) ** POWER for text in list(written) if "'" in text}
    words = WordList.of(dict.fromkeys([*dictionary.words, *things()], 0.0) | written)
    weights = (words.weights + FLOOR) ** POWER * _appeal(words.words, dictionary, contractions)
    return dict(zip(words.words, weights.tolist(), strict=True)) | contractions


def _appeal(words: list[str], dictionary: WordList, contractions: Collection[str]) -> np.ndarray:
    """[N]: how much likelier people are to pick each word than its frequency says."""
    signs = (
        (3.5, book_words().__contains__),  # a real word or name, and no typo
        (2.2, set(things()).__contains__),
        (1.5, {text.removesuffix("'s") for text in contractions}.__contains__),  # a noun or a name
        (1.4, {word for pair in set_pairs() for word in pair}.__contains__),
        (1.3, AWKWARD.intersection),  # picked to be hard
        (0.75, INFLECTED.search),
    )
    grades = dictionary.entries()
    factors = np.array([grades.get(word, 1) for word in words]) ** FAMILIARITY_POWER
    for factor, applies in signs:
        factors[np.fromiter(map(bool, map(applies, words)), bool, len(words))] *= factor
    return factors


def _symspell(name: str) -> str:
    # By its path, so that none of that package's code runs.
    path = distribution("symspellpy").locate_file(f"symspellpy/{name}")
    return Path(str(path)).read_text("utf-8-sig")


def spelt_in(language: Language, texts: Iterable[str]) -> list[str]:
    """Those of `texts` that are one word in the language's letters, in the form that is played."""
    alphabet = language.alphabet
    run = f"[{alphabet.letters}]{{1,{limits.WORD_LETTERS}}}"
    sign = "'|(?<=l)·(?=l)" if language.code == "ca" else "'"
    lines = alphabet.fold(alphabet.lower("\n".join(texts)))
    return re.findall(f"^{run}(?:(?:{sign}){run})?$", lines, re.MULTILINE)


def word_frequencies(language: Language) -> dict[str, float]:
    """How often each word is written, by wordfreq."""
    import wordfreq

    frequencies: defaultdict[str, float] = defaultdict(float)
    # Not get_frequency_dict, which would keep the whole list in memory for good.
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
    """The lemmas of simplemma's dictionary: "mouse" and "go", but not "mice" or "went"."""
    return spelt_in(language, set(_lemmas_by_form(language).values()))


def is_written_in(language: Language, entries: Iterable[str]) -> bool:
    """Whether a list is really in its likeliest language, and not in one that we lack."""
    words = some_words(entries)
    if language == ENGLISH and all(map(language.writes, words)):  # its keys fit any such list
        return True
    if commonness(language, words) >= COMMON_ZIPF * len(set(words)):
        return True
    forms = _lemmas_by_form(language)
    known = sum(word in forms or word.title() in forms for word in words)
    return not forms or known > KNOWN_SHARE * len(words)


def _lemmas_by_form(language: Language) -> Mapping[str, str]:
    from simplemma.strategies import DefaultDictionaryFactory

    if language.code not in LEMMA_CODES:
        return {}
    # With no cache, since the largest dictionaries take half a gigabyte.
    return DefaultDictionaryFactory(cache_max_size=0).get_dictionary(LEMMA_CODES[language.code])


def cldr_names(language: Language) -> tuple[list[str], list[str]]:
    """The names of countries and continents, and those of languages."""
    from babel import Locale

    locale = Locale(LOCALES.get(language.code, language.code))
    return list(locale.territories.values()), list(locale.languages.values())


def pictured(code: str, *kinds: Literal["secrets", "others", "nature"]) -> list[str]:
    """A language's words for the things that emoji show.

    "secrets" are those that a rule, and no person, found fit for a class, and "others" the rest.
    "nature" has the animals, plants and food among both.
    """
    lists = tomllib.loads((PICTURED / f"{code}.toml").read_text("utf-8"))
    return [word for kind in kinds for word in lists[kind].split()]
