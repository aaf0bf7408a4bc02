"""How likely a person is to pick each word as a secret, in any language but English.

People seldom pick a word as often as they write it. They pick base forms, things and countries,
so the chance is a mixture of a few kinds of word.
"""

from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from hangman.languages import english, pictured
from hangman.languages.catalogue import Language
from hangman.languages.sources import POWER, base_forms, cldr_names, spelt_in, word_frequencies

BASE_FORM_POWER = 0.3  # of a base form's frequency, which says even less of who picks it
UNWRITTEN = 0.01  # a base form that wordfreq lacks is this frequent, beside wordfreq's rarest word

# The share of secrets of each kind. A word may be of several.
WRITTEN_SHARE = 0.15
BASE_FORM_SHARE = 0.45
THING_SHARE = 0.15
NATURE_SHARE = 0.14  # animals, plants and food
COUNTRY_SHARE = 0.07
LOANWORD_SHARE = 0.04  # English names of things, such as "chinchilla" and "lasagna"


def cache_inputs(language: Language) -> list[object]:
    """Whatever, by changing, would change `chances`."""
    files = Path(__file__), pictured.path_of(language.code)
    return [*map(Path.read_bytes, files), *map(version, ("simplemma", "babel"))]


def chances(language: Language) -> dict[str, float]:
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
        (THING_SHARE, evenly(pictured.things(language.code))),
        (NATURE_SHARE, evenly(pictured.nature(language.code))),
        (COUNTRY_SHARE, evenly(" ".join(countries).replace("-", " ").split())),
        (LOANWORD_SHARE, evenly(english.familiar_things())),
    )
    mixture: defaultdict[str, float] = defaultdict(float)
    for share, weights in kinds:
        total = sum(weights.values())
        for word, weight in weights.items():
            mixture[word] += share * weight / total
    return mixture
