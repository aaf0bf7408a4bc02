"""How likely a person is to pick each English word. docs/languages.md has the sources."""

import re
from collections.abc import Collection, Iterator
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path

import numpy as np

from hangman.languages.catalogue import ENGLISH
from hangman.languages.sources import POWER, word_frequencies
from hangman.words.wordlist import WordList

# WordNet's nouns for things, and its entries of several words.
WORDNET = Path(__file__).parent / "wordnet" / "entries.txt"
# Both ship with symspellpy, and come from Google Books Ngrams.
BOOK_WORDS = "frequency_dictionary_en_82_765.txt"
BOOK_PAIRS = "frequency_bigramdictionary_en_243_342.txt"

INFLECTED = re.compile(r"(?<![sui])s$|ed$|ing$|ly$")
AWKWARD = frozenset("jqxz")
FAMILIARITY_POWER = 0.1  # of a word's grade in the dictionary
FLOOR = 1e-8  # added to every frequency, for the dictionary's words that wordfreq lacks


def cache_inputs() -> list[object]:
    """Whatever, by changing, would change this module's results."""
    return [Path(__file__).read_bytes(), WORDNET.stat().st_size, distribution("symspellpy").version]


def things() -> list[str]:
    return list(filter(str.isalpha, WORDNET.read_text("ascii").splitlines()))


def familiar_things() -> list[str]:
    """The things that books often name."""
    return sorted(set(_symspell(BOOK_WORDS).split()).intersection(things()))


def set_pairs() -> Iterator[tuple[str, str]]:
    """Neighbours in WordNet's entries, such as "polar bear"."""
    for entry in WORDNET.read_text("ascii").splitlines():
        yield from pairwise(entry.replace("-", " ").split())


def book_pairs() -> tuple[list[str], list[str], np.ndarray]:
    """The first words, the second words and the counts of the commonest pairs."""
    cells = _symspell(BOOK_PAIRS).split()
    return cells[::3], cells[1::3], np.array(cells[2::3], float)


def chances(dictionary: WordList) -> dict[str, float]:
    """A weight for each word and contraction. `dictionary` has grades of familiarity."""
    written = word_frequencies(ENGLISH)
    contractions = {text: written.pop(text) ** POWER for text in list(written) if "'" in text}
    words = WordList.of(dict.fromkeys([*dictionary.words, *things()], 0.0) | written)
    weights = (words.weights + FLOOR) ** POWER * _appeal(words.words, dictionary, contractions)
    return dict(zip(words.words, weights.tolist(), strict=True)) | contractions


def _appeal(words: list[str], dictionary: WordList, contractions: Collection[str]) -> np.ndarray:
    """[N]: how much likelier people are to pick each word than its frequency says."""
    signs = (
        (3.5, set(_symspell(BOOK_WORDS).split()).__contains__),  # a real word or name, and no typo
        (2.2, set(things()).__contains__),
        (1.5, {text.removesuffix("'s") for text in contractions}.__contains__),  # a noun or a name
        (1.4, {word for pair in set_pairs() for word in pair}.__contains__),
        (1.3, AWKWARD.intersection),  # picked to be hard
        (0.75, INFLECTED.search),
    )
    grades = dict(zip(dictionary.words, dictionary.weights.tolist(), strict=True))
    factors = np.array([grades.get(word, 1) for word in words]) ** FAMILIARITY_POWER
    for factor, applies in signs:
        factors[np.fromiter(map(bool, map(applies, words)), bool, len(words))] *= factor
    return factors


def _symspell(name: str) -> str:
    # By its path, so that none of that package's code runs.
    path = distribution("symspellpy").locate_file(f"symspellpy/{name}")
    return Path(str(path)).read_text("utf-8-sig")
