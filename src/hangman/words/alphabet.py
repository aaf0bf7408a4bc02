"""What counts as a letter, a word and a phrase, and how letters become numbers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hangman.runtime import limits
from hangman.runtime.errors import HangmanError

# A slot holds a letter's index in the alphabet, or one of these.
HIDDEN = -1
PAD = -2
FOREIGN = -3  # a secret's letter that the alphabet lacks, so that no guess reveals it
GAP = -4  # parts the words of a phrase, and is shown from the start
APOSTROPHE = -5  # shown from the start too, but inside a word; also Catalan's · in l·l

# A letter in a smaller share of the words would widen every table and win next to nothing.
RARE_SHARE = 1e-4

# One letter written in two ways: by its place in the word, or by the keyboard.
TWINS = {pair[i]: pair[1 - i] for pair in ("σς", "șş", "țţ", "یي", "کك") for i in (0, 1)}
UNMARKED_BASES = dict(zip("ßıæœð", "siaod", strict=True))  # Unicode gives these no base letter

# Soft hyphens, zero-width spaces, direction marks, variation selectors, and the joiners that shape
# Persian and Indic letters. Nobody could guess one, so none takes a slot.
INVISIBLE = re.compile(
    r"[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]"
)
# What keyboards and word processors put for a plain sign. Unicode counts Ukrainian's ʼ as a letter.
PLAIN_SIGNS = dict.fromkeys("’‘´ʼ", "'") | dict.fromkeys("‐‑–—−", "-") | {"ŀ": "l·", "Ŀ": "L·"}
FANCY_SIGN = re.compile(f"[{''.join(PLAIN_SIGNS)}]")


def plain_text(text: str) -> str:
    """`text` in Unicode's form NFC, with nothing invisible, and one apostrophe and one hyphen."""
    if text.isascii():
        return text
    text = FANCY_SIGN.sub(lambda sign: PLAIN_SIGNS[sign[0]], INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text)


def normalise(text: str, dotless: bool = False) -> str:
    """Plain text in lower case. With `dotless`, as in Turkish, where I is the capital of ı."""
    text = plain_text(text).replace("İ", "i")
    # Not casefold(), which turns ß into ss. NFC again, since Greek ΐ has no capital of one piece.
    return unicodedata.normalize("NFC", (text.replace("I", "ı") if dotless else text).lower())


def with_final_sigmas(text: str) -> str:
    """ς at the end of a word and σ elsewhere. A blank counts as a letter, unlike for `lower`."""
    return re.sub(r"(?<=\w)σ(?!\w)", "ς", text.replace("ς", "σ"))


def base_letter(letter: str) -> str:
    """e for é, and o for ø."""
    with suppress(KeyError):
        letter = unicodedata.lookup(unicodedata.name(letter, "").partition(" WITH ")[0])
    return UNMARKED_BASES.get(letter) or unicodedata.normalize("NFKD", letter)[0]


def _with_one_accent(letter: str) -> list[str]:
    """ạ and â for ậ. Vietnamese without its tones keeps â as a letter."""
    base, *accents = list(unicodedata.normalize("NFD", letter))
    return [unicodedata.normalize("NFC", base + accent) for accent in accents]


def is_letter(character: str) -> bool:
    # Marks count: scripts such as Devanagari write their vowels with them.
    return unicodedata.category(character)[0] in "LM"


def is_word(text: str) -> bool:
    spelt = text.isalpha() or (text[:1].isalpha() and all(map(is_letter, text)))
    return spelt and len(text) <= limits.WORD_LETTERS


@dataclass(frozen=True)
class Alphabet:
    letters: str

    @classmethod
    def of(cls, words: Sequence[str]) -> "Alphabet":
        """The letters of `words`, less the rare ones."""
        counts = np.bincount(np.frombuffer("".join(words).encode("utf-32-le"), np.uint32))
        common = np.flatnonzero(counts >= max(1, RARE_SHARE * len(words)))
        if len(common) > limits.ALPHABET_LETTERS:
            raise HangmanError(
                f"The word list uses {len(common):,} letters; "
                f"the limit is {limits.ALPHABET_LETTERS}."
            )
        return cls("".join(map(chr, common)))

    @classmethod
    def given(cls, letters: object) -> "Alphabet":
        """A caller's letters in the order of their codes, as a string or a list."""
        if isinstance(letters, Alphabet):
            return letters
        text = "".join(map(str, letters)) if isinstance(letters, str | list | tuple) else ""
        distinct = set(filter(is_letter, text.lower())) & set(text)
        if not 0 < len(distinct) == len(text) <= limits.ALPHABET_LETTERS:
            raise HangmanError(
                f"An alphabet is 1 to {limits.ALPHABET_LETTERS} different letters in lower case, "
                f"not {letters!r:.60}."
            )
        return cls(text)

    def __len__(self) -> int:
        return len(self.letters)

    def __getitem__(self, code: int) -> str:
        return self.letters[code]

    def __contains__(self, letter: str) -> bool:
        return len(letter) == 1 and letter in self.letters

    def lacks(self, text: str) -> list[str]:
        return sorted(set(filter(is_letter, set(text))) - set(self.letters))

    def lower(self, text: str) -> str:
        """A board or a secret in lower case, one character a slot, by this alphabet's customs."""
        text = normalise(text, dotless="ı" in self.letters)
        if text.isascii():
            return text
        # Stress marks and vowel points are optional. Classes up to 9 are parts of the spelling.
        for mark in self.lacks(text):
            if unicodedata.combining(mark) > 9:
                text = text.replace(mark, "")
        return with_final_sigmas(text)

    def fold(self, text: str) -> str:
        """Each letter that the alphabet lacks becomes the one whose guess reveals it, if any."""
        for letter in self.lacks(text):
            relatives = TWINS.get(letter, letter), *_with_one_accent(letter), base_letter(letter)
            text = text.replace(letter, next((r for r in relatives if r in self), letter))
        return text

    def unplayable(self, text: str) -> list[str]:
        """The letters of `text` that no guess would reveal."""
        return self.lacks(self.fold(text))

    def encode(self, words: Sequence[str]) -> np.ndarray:
        """[N, L] int16. An underscore is a hidden slot, a space a gap, and ' an apostrophe."""
        text = np.array(words, dtype=str)
        points = text.view(np.uint32).reshape(len(words), text.itemsize // 4)  # padded with zeros
        known = [0, ord("_"), ord(" "), ord("'"), *map(ord, self.letters)]
        codes = np.full(max(points.max(initial=0), *known) + 1, FOREIGN, np.int16)
        codes[known] = [PAD, HIDDEN, GAP, APOSTROPHE, *range(len(self))]
        return codes[points]

    def spell(self, slots: Iterable[int], spelling: Iterable[int]) -> str:
        """A belief's `spelling` as text, with the gaps and apostrophes of its board's `slots`."""
        signs, pairs = {GAP: " ", APOSTROPHE: "'", PAD: ""}, zip(slots, spelling, strict=True)
        return "".join(signs.get(slot, self.letters[code]) for slot, code in pairs)

    def decode(self, codes: Iterable[int]) -> str:
        return "".join(self.letters[code] for code in codes if code >= 0)


# A phrase is a secret in which something is shown from the start.
JOINERS = frozenset(" -'/·")  # a phrase has at least one
PUNCTUATION = JOINERS | frozenset('.,:;!?¡¿&()"“”„«»$%+0123456789½')
# Headings end in a colon, affixes begin or end with a hyphen, and paths and web addresses have
# slashes to spare. A middle dot that is not Catalan's l·l parts syllables or the items of a list.
NOT_A_PHRASE = re.compile(r"^[-.,:;!?&)%+/]|[-,:;&(/]$|//|(?<![lL])·|·(?![lL])")


def as_phrase(text: str) -> str | None:
    """Normalised `text` with single spaces, if it is a phrase: ice cream, ac/dc, col·legi."""
    phrase = " ".join(plain_text(text).split())
    too_long = len(phrase) > limits.BOARD_SLOTS
    if too_long or JOINERS.isdisjoint(phrase) or NOT_A_PHRASE.search(phrase):
        return None
    letters = set(phrase) - PUNCTUATION
    if not any(map(str.isalpha, letters)) or not all(map(is_letter, letters)):
        return None
    short = len(phrase) <= limits.WORD_LETTERS  # most are, and need no cutting into words
    return phrase if short or max(map(len, words_in(phrase))) <= limits.WORD_LETTERS else None


def words_in(text: str) -> list[str]:
    """The runs of letters, which a board shows as runs of blanks."""
    return ["".join(run) for letters, run in groupby(text, is_letter) if letters]
