"""The languages that need no list: those of wordfreq that are written with letters."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from string import ascii_lowercase as LATIN

from hangman.errors import HangmanError


@dataclass(frozen=True)
class Language:
    code: str  # as wordfreq names it
    name: str
    letters: str  # that its own words use; the guesser's alphabet leaves out the rarest
    elisions: str = ""  # what stands before an apostrophe and any word, as in l'eau
    endings: str = ""  # what stands after any word and an apostrophe, as in dog's
    accented: str = ""  # those of `letters` that its alphabet does not count as letters

    def without_accents(self) -> "Language":
        """As played on a keyboard where e shows é. Letters of its own, such as ñ or ł, stay."""
        plain = "".join(letter for letter in self.letters if letter not in self.accented)
        return replace(self, letters=plain, accented="")


def _span(first: str, last: str) -> str:
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


ARABIC = _span("\u0621", "\u063a") + _span("\u0641", "\u064a")
PERSIAN = ARABIC.replace("ك", "").replace("ي", "") + "پچژکگی"
VIETNAMESE_TONES = "àáãèéìíòóõùúýĩũ" + _span("ạ", "ỹ")[::2]


def _accented(code: str, name: str, own: str, accented: str, elisions: str = "") -> Language:
    """A language that writes `accented` letters beside its `own`."""
    return Language(code, name, own + accented, elisions, accented=accented)


LANGUAGES = {
    language.code: language
    for language in (
        Language("ar", "Arabic", ARABIC, accented="آأؤإئ"),
        Language("bg", "Bulgarian", "абвгдежзийклмнопрстуфхцчшщъьюя"),
        Language("bn", "Bengali", _span("\u0981", "\u09d7")),
        _accented("ca", "Catalan", LATIN + "ç", "àèéíïòóúü", elisions="l d s m n t"),
        Language("cs", "Czech", LATIN + "áčďéěíňóřšťúůýž"),
        Language("da", "Danish", LATIN + "æøå"),
        Language("de", "German", LATIN + "äöüß"),
        _accented("el", "Greek", "αβγδεζηθικλμνξοπρστυφχψω", "άέήίόύώϊϋΐΰ"),
        Language("en", "English", LATIN, endings="s"),
        _accented("es", "Spanish", LATIN + "ñ", "áéíóúü"),
        Language("fa", "Persian", PERSIAN, accented="آأؤإ"),
        Language("fi", "Finnish", LATIN + "åäö"),
        Language("fil", "Filipino", LATIN + "ñ"),
        _accented("fr", "French", LATIN, "àâçèéêëîïôùûüœ", elisions="l d j n s c m t qu"),
        Language("he", "Hebrew", _span("א", "ת")),
        Language("hi", "Hindi", _span("\u0901", "\u094d")),
        Language("hu", "Hungarian", LATIN + "áéíóöőúüű"),
        Language("id", "Indonesian", LATIN),
        Language("is", "Icelandic", LATIN + "áðéíóúýþæö"),
        _accented("it", "Italian", LATIN, "àèéìòù", elisions="l d c un all dell nell dall sull"),
        Language("lt", "Lithuanian", LATIN + "ąčęėįšųūž"),
        Language("lv", "Latvian", LATIN + "āčēģīķļņšūž"),
        Language("mk", "Macedonian", "абвгдѓежзѕијклљмнњопрстќуфхцчџш"),
        Language("ms", "Malay", LATIN),
        Language("nb", "Norwegian Bokmål", LATIN + "æøå"),
        Language("nl", "Dutch", LATIN, endings="s"),
        Language("pl", "Polish", LATIN + "ąćęłńóśźż"),
        _accented("pt", "Portuguese", LATIN, "àáâãçéêíóôõú"),
        Language("ro", "Romanian", LATIN + "ăâîșț"),
        Language("ru", "Russian", _span("а", "я") + "ё"),
        Language("sh", "Serbo-Croatian (Latin)", LATIN + "čćđšž"),
        Language("sk", "Slovak", LATIN + "áäčďéíĺľňóôŕšťúýž"),
        Language("sl", "Slovenian", LATIN + "čšž"),
        Language("sv", "Swedish", LATIN + "åäö"),
        Language("ta", "Tamil", _span("\u0b82", "\u0bd7")),
        Language("tr", "Turkish", LATIN + "çğıöşü"),
        Language("uk", "Ukrainian", "абвгґдеєжзиіїйклмнопрстуфхцчшщьюя"),
        _accented("ur", "Urdu", PERSIAN + "ٹڈڑںھہۃے", "ۂۓ"),
        _accented("vi", "Vietnamese", LATIN + "ăâđêôơư", VIETNAMESE_TONES),
    )
}
ENGLISH = LANGUAGES["en"]
OTHER_CODES = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "tl": "fil"}
OTHER_CODES["bahasa melayu"] = "ms"  # the usual name, which langcodes lacks
LONGEST_NAME = 60  # characters


def language_of(given: object) -> Language:
    """Takes a code, a locale or a name in any language: "de", "de_AT", "German" or "Deutsch"."""
    if isinstance(given, str) and len(given) <= LONGEST_NAME and given.strip().isprintable():
        for code in _possible_codes(given.strip()):
            if language := LANGUAGES.get(OTHER_CODES.get(code, code)):
                return language
    raise HangmanError(
        f"There is no language {given!r:.40}. These work: {', '.join(LANGUAGES)}. "
        "For any other, give a word list."
    )


def _possible_codes(text: str) -> Iterator[str]:
    """The cheapest reading first, so that a plain code loads no table of names."""
    yield (start := re.split("[-_.]", text.lower())[0])
    yield from (code for code, known in LANGUAGES.items() if known.name.lower() == text.lower())

    import langcodes

    with suppress(ValueError):
        yield langcodes.Language.get(start).prefer_macrolanguage().language or ""  # "deu", "ger"
    with suppress(LookupError):
        yield langcodes.find(text).prefer_macrolanguage().language or ""
