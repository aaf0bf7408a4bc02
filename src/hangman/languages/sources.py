"""Reads a language's words from the packages that hold them. docs/languages.md credits each.

wordfreq's data is CC BY-SA, and includes SUBTLEX, the freely available word lists of Marc Brysbaert
and his colleagues. What is read here is kept only in the user's cache.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from hangman import limits
from hangman.languages.catalogue import LANGUAGES, Language
from hangman.words.alphabet import Alphabet, is_letter

PICTURED = Path(__file__).with_name("pictured_lists")  # data/build_pictured.py writes them

POWER = 0.5  # of a word's frequency: people pick rarer words than they write
MOST_WORDS = 330_000  # further down wordfreq's lists, most entries are typos
INNER_SIGNS = "'·"  # shown from the start, but inside a word: isn't, м'яч, col·legi

# Each language that simplemma has, with its code there.
LEMMA_CODES = {code: code for code in LANGUAGES if code not in ("bn", "ta", "ur", "vi")}
LEMMA_CODES |= {"fil": "tl", "sh": "hbs"}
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


def spelt_in(language: Language, texts: Iterable[str]) -> list[str]:
    """Those of `texts` that are one word in the language's letters, in the form that is played."""
    alphabet = Alphabet("".join(filter(is_letter, language.letters)))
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
    from simplemma.strategies import DefaultDictionaryFactory

    if language.code not in LEMMA_CODES:
        return []
    # With no cache, since the largest dictionaries take half a gigabyte.
    dictionaries = DefaultDictionaryFactory(cache_max_size=0)
    return spelt_in(language, set(dictionaries.get_dictionary(LEMMA_CODES[language.code]).values()))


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
