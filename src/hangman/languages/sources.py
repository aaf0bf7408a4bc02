"""The packages that know many languages' words. docs/languages.md credits each."""

from collections.abc import Iterator

from hangman.languages.catalogue import LANGUAGES, Language

# Each language that simplemma has, with its code there.
LEMMA_CODES = {code: code for code in LANGUAGES if code not in ("bn", "ta", "ur", "vi")}
LEMMA_CODES |= {"fil": "tl", "sh": "hbs"}
LOCALES = {"sh": "hr"}  # where CLDR's code is not wordfreq's


def place_names(language: Language) -> Iterator[str]:
    """CLDR's names of countries, continents and languages."""
    from babel import Locale

    locale = Locale(LOCALES.get(language.code, language.code))
    yield from locale.territories.values()
    yield from locale.languages.values()
