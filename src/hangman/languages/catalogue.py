"""The languages that need no list: those of wordfreq that are written with letters."""

import re
from dataclasses import dataclass
from string import ascii_lowercase as LATIN

from hangman.errors import HangmanError


@dataclass(frozen=True)
class Language:
    code: str  # as wordfreq names it
    name: str
    letters: str  # that its own words use; the guesser's alphabet leaves out the rarest
    elisions: str = ""  # what stands before an apostrophe and any word, as in l'eau
    endings: str = ""  # what stands after any word and an apostrophe, as in dog's


def _span(first: str, last: str) -> str:
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


ARABIC = _span("\u0621", "\u063a") + _span("\u0641", "\u064a")
PERSIAN = ARABIC.replace("ك", "").replace("ي", "") + "پچژکگی"
VIETNAMESE = LATIN + "àáâãèéêìíòóôõùúýăđĩũơư" + _span("ạ", "ỹ")[::2]

LANGUAGES = {
    language.code: language
    for language in (
        Language("ar", "Arabic", ARABIC),
        Language("bg", "Bulgarian", "абвгдежзийклмнопрстуфхцчшщъьюя"),
        Language("bn", "Bengali", _span("\u0981", "\u09d7")),
        Language("ca", "Catalan", LATIN + "àçèéíïòóúü", elisions="l d s m n t"),
        Language("cs", "Czech", LATIN + "áčďéěíňóřšťúůýž"),
        Language("da", "Danish", LATIN + "æøå"),
        Language("de", "German", LATIN + "äöüß"),
        Language("el", "Greek", "αβγδεζηθικλμνξοπρστυφχψωάέήίόύώϊϋΐ"),
        Language("en", "English", LATIN, endings="s"),
        Language("es", "Spanish", LATIN + "áéíñóúü"),
        Language("fa", "Persian", PERSIAN),
        Language("fi", "Finnish", LATIN + "åäö"),
        Language("fil", "Filipino", LATIN + "ñ"),
        Language("fr", "French", LATIN + "àâçèéêëîïôùûüœ", elisions="l d j n s c m t qu"),
        Language("he", "Hebrew", _span("א", "ת")),
        Language("hi", "Hindi", _span("\u0901", "\u094d")),
        Language("hu", "Hungarian", LATIN + "áéíóöőúüű"),
        Language("id", "Indonesian", LATIN),
        Language("is", "Icelandic", LATIN + "áðéíóúýþæö"),
        Language("it", "Italian", LATIN + "àèéìòù", elisions="l d c un all dell nell dall sull"),
        Language("lt", "Lithuanian", LATIN + "ąčęėįšųūž"),
        Language("lv", "Latvian", LATIN + "āčēģīķļņšūž"),
        Language("mk", "Macedonian", "абвгдѓежзѕијклљмнњопрстќуфхцчџш"),
        Language("ms", "Malay", LATIN),
        Language("nb", "Norwegian Bokmål", LATIN + "æøå"),
        Language("nl", "Dutch", LATIN, endings="s"),
        Language("pl", "Polish", LATIN + "ąćęłńóśźż"),
        Language("pt", "Portuguese", LATIN + "àáâãçéêíóôõú"),
        Language("ro", "Romanian", LATIN + "ăâîșț"),
        Language("ru", "Russian", _span("а", "я") + "ё"),
        Language("sh", "Serbo-Croatian (Latin)", LATIN + "čćđšž"),
        Language("sk", "Slovak", LATIN + "áäčďéíĺľňóôŕšťúýž"),
        Language("sl", "Slovenian", LATIN + "čšž"),
        Language("sv", "Swedish", LATIN + "åäö"),
        Language("ta", "Tamil", _span("\u0b82", "\u0bd7")),
        Language("tr", "Turkish", LATIN + "çğıöşü"),
        Language("uk", "Ukrainian", "абвгґдеєжзиіїйклмнопрстуфхцчшщьюя"),
        Language("ur", "Urdu", PERSIAN + "ٹڈڑںھہۂۃےۓ"),
        Language("vi", "Vietnamese", VIETNAMESE),
    )
}
ENGLISH = LANGUAGES["en"]
OTHER_CODES = {"bs": "sh", "hr": "sh", "sr": "sh", "no": "nb", "tl": "fil"}


def language_of(code: object) -> Language:
    """Takes "de", "de_AT" or "German"."""
    if isinstance(code, str):
        plain = re.split("[-_]", code.strip().lower())[0]
        for language in LANGUAGES.values():
            if OTHER_CODES.get(plain, plain) in (language.code, language.name.lower()):
                return language
    raise HangmanError(
        f"There is no language {code!r:.40}. These work: {', '.join(LANGUAGES)}. "
        "For any other, give a word list."
    )
