"""Whether a call is the secret, as its language's people would type it."""

import unicodedata

from hangman.languages.catalogue import LANGUAGES, Language
from hangman.words.alphabet import Alphabet, is_letter

# Two ways to write one thing, so a secret and a call may each have either.
LIGATURES = {"ß": "ss", "æ": "ae", "œ": "oe", "ĳ": "ij"}
RESPELLINGS = {
    "ar": {"ة": "ه", "ى": "ي"},
    "da": {"å": "aa", "ø": "oe"},
    "de": {"ä": "ae", "ö": "oe", "ü": "ue"},
    "hi": {"\u093c": "", "\u0901": "\u0902"},  # no nukta, and anusvara for candrabindu
    "nb": {"å": "aa", "ø": "oe"},
    "ru": {"ё": "е"},
    "sh": {"đ": "dj"},
    "uk": {"ґ": "г"},
}
AMPERSANDS = ("", "and", "und", "et", "y", "e", "en", "i", "och", "og", "и")


def is_right_call(call: str, secret: str, alphabet: Alphabet, code: str | None) -> bool:
    """Both are in lower case. Without a `code`, any language that can write the secret counts."""
    writers = [language for language in LANGUAGES.values() if _writes(language, secret)]
    named = [language for language in writers if language.code == code]
    languages = named or writers or [LANGUAGES[code or "en"]]
    secrets = {secret.replace("&", word) for word in AMPERSANDS}
    pairs = {(call, text) for text in secrets}
    pairs |= {(alphabet.fold(call), alphabet.fold(text)) for text in secrets}
    return any(_types(*pair, language, alphabet) for pair in pairs for language in languages)


def essentials(text: str) -> str:
    """Its letters and digits, without the spaces and punctuation that a call may leave out."""
    return "".join(str(unicodedata.digit(c, c)) for c in text if is_letter(c) or c.isdigit())


def _types(call: str, secret: str, language: Language, alphabet: Alphabet) -> bool:
    """An accent that makes no letter of its own may be left off, but not added or changed."""
    respelt = str.maketrans(LIGATURES | RESPELLINGS.get(language.code, {}))
    call, secret = (alphabet.fold(essentials(text).translate(respelt)) for text in (call, secret))
    unaccented = Alphabet(language.without_accents().letters)
    return len(call) == len(secret) and all(
        typed == letter or (letter in language.accented and typed == unaccented.fold(letter))
        for typed, letter in zip(call, secret, strict=True)
    )


def _writes(language: Language, text: str) -> bool:
    return not Alphabet(language.letters + "ς").lacks(text)
