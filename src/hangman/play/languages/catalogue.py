"""The built-in languages, language detection for a list, and matching of whole-secret guesses."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from string import ascii_lowercase as LATIN

from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import Alphabet, is_letter, words_in

SAMPLE_SIZE = 500  # words sampled from a list to detect its language
# A candidate language's letters must spell this share of the sample. The rest may be loanwords.
SPELT_SHARE = 0.5
ENGLISH_BONUS = 1.2  # another language must beat English by this factor: all borrow its words

# Equivalent spellings. A secret and a guess of the whole secret may each use either.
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


@dataclass(frozen=True)
class Language:
    """A built-in language: its letters, and its rules for accents and apostrophes."""

    code: str  # as wordfreq names it
    name: str
    letters: str  # the letters of native words; the guesser's alphabet leaves out the rarest
    elisions: str = ""  # space-separated prefixes that take an apostrophe, as in l'eau
    endings: str = ""  # space-separated suffixes that follow an apostrophe, as in dog's
    accented: str = ""  # those of `letters` that are accented variants, not letters of their own

    @property
    def alphabet(self) -> Alphabet:
        return Alphabet("".join(filter(is_letter, self.letters)))

    def can_spell(self, text: str) -> bool:
        return not Alphabet(self.letters + "ς").lacks(text)

    def without_accents(self) -> "Language":
        """Return the variant in which guessing e reveals é. Distinct letters, like ñ, stay."""
        plain = "".join(letter for letter in self.letters if letter not in self.accented)
        return replace(self, letters=plain, accented="")


def _span(first: str, last: str) -> str:
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


ARABIC = _span("\u0621", "\u063a") + _span("\u0641", "\u064a")
PERSIAN = ARABIC.replace("ك", "").replace("ي", "") + "پچژکگی"
VIETNAMESE_TONES = "àáãèéìíòóõùúýĩũ" + _span("ạ", "ỹ")[::2]


def _accented(code: str, name: str, own: str, accented: str, elisions: str = "") -> Language:
    """Return a language whose letters are its `own` plus their `accented` variants."""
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
    """Look up a language by code, locale or name: "de", "de_AT", "German" or "Deutsch"."""
    if isinstance(given, str) and len(given) <= LONGEST_NAME and given.strip().isprintable():
        for code in _possible_codes(given.strip()):
            if language := LANGUAGES.get(OTHER_CODES.get(code, code)):
                return language
    raise HangmanError(
        f"There is no language {given!r:.40}. These work: {', '.join(LANGUAGES)}. "
        "For any other, give a word list."
    )


def _possible_codes(text: str) -> Iterator[str]:
    """Yield the codes that `text` may mean, cheapest first, so a plain code skips langcodes."""
    yield (start := re.split("[-_.]", text.lower())[0])
    yield from (code for code, known in LANGUAGES.items() if known.name.lower() == text.lower())

    import langcodes

    with suppress(ValueError):
        yield langcodes.Language.get(start).prefer_macrolanguage().language or ""  # "deu", "ger"
    with suppress(LookupError):
        yield langcodes.find(text).prefer_macrolanguage().language or ""


def sample_words(entries: Iterable[str]) -> list[str]:
    """Return words sampled evenly across a list, with its phrases split into words."""
    texts = list(entries)
    spread = texts[:: 1 + len(texts) // SAMPLE_SIZE]
    return list(islice(chain.from_iterable(map(words_in, spread)), SAMPLE_SIZE))


def likeliest_language(entries: Iterable[str]) -> Language | None:
    """Return the language in which the words are most frequent, or None if none can spell them."""
    words = sample_words(entries)
    others = [language for language in LANGUAGES.values() if language != ENGLISH]
    spelt = {each: sum(each.can_spell(word) for word in words) for each in (ENGLISH, *others)}
    candidates = [language for language in spelt if spelt[language] >= SPELT_SHARE * len(words)]
    return max(candidates, key=lambda language: zipf_score(language, words), default=None)


def zipf_score(language: Language, words: list[str]) -> float:
    """Return the sum of the distinct words' Zipf frequencies, with a bonus for English."""
    import wordfreq

    # Read the file directly: `zipf_frequency` would keep every language's list in memory.
    bands = wordfreq.read_cBpack(wordfreq.available_languages("small")[language.code])
    wanted = {word.casefold() for word in words}
    total = sum(
        len(wanted.intersection(band)) * wordfreq.cB_to_zipf(-centibels)
        for centibels, band in enumerate(bands)
    )
    return total * (ENGLISH_BONUS if language == ENGLISH else 1)


def is_right_call(call: str, secret: str, alphabet: Alphabet, code: str | None) -> bool:
    """Return whether `call`, a guess of the whole secret, is an accepted spelling of `secret`.

    Both are in lower case. Without a `code`, the rules of any language that can spell the secret
    apply.
    """
    writers = [language for language in LANGUAGES.values() if language.can_spell(secret)]
    named = [language for language in writers if language.code == code]
    languages = named or writers or [LANGUAGES[code or "en"]]
    secrets = {secret.replace("&", word) for word in AMPERSANDS}
    pairs = {(call, text) for text in secrets}
    pairs |= {(alphabet.fold(call), alphabet.fold(text)) for text in secrets}
    return any(
        _spellings_match(*pair, language, alphabet) for pair in pairs for language in languages
    )


def letters_and_digits(text: str) -> str:
    """Strip the spaces and punctuation, which a guess of the whole secret may leave out."""
    return "".join(str(unicodedata.digit(c, c)) for c in text if is_letter(c) or c.isdigit())


def _spellings_match(call: str, secret: str, language: Language, alphabet: Alphabet) -> bool:
    """Return whether `call` spells `secret` by the rules of `language`.

    An accent that does not make a distinct letter may be left off, but not added or changed.
    """
    respelt = str.maketrans(LIGATURES | RESPELLINGS.get(language.code, {}))
    call, secret = (
        alphabet.fold(letters_and_digits(text).translate(respelt)) for text in (call, secret)
    )
    unaccented = language.without_accents().alphabet
    return len(call) == len(secret) and all(
        typed == letter or (letter in language.accented and typed == unaccented.fold(letter))
        for typed, letter in zip(call, secret, strict=True)
    )
