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
GAP = -4  # separates the words of a phrase, and is shown from the start
APOSTROPHE = -5  # shown from the start too, but inside a word; also Catalan's · in l·l

# The fewest occurrences per word of a kept letter. Rarer ones widen every table and win few games.
RARE_SHARE = 1e-4

# Pairs of forms of one letter, which vary with its position in the word or with the keyboard.
TWINS = {pair[i]: pair[1 - i] for pair in ("σς", "șş", "țţ", "یي", "کك") for i in (0, 1)}
UNMARKED_BASES = dict(zip("ßıæœð", "siaod", strict=True))  # Unicode gives these no base letter

# Soft hyphens, zero-width spaces, direction marks, variation selectors, and the joiners that shape
# Persian and Indic letters. Nobody could guess one, so none takes a slot.
INVISIBLE = re.compile(
    r"[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff]"
)
# Typographic variants, mapped to plain signs. Unicode counts Ukrainian's apostrophe ʼ as a letter.
PLAIN_SIGNS = dict.fromkeys("’‘´ʼ", "'") | dict.fromkeys("‐‑–—−", "-") | {"ŀ": "l·", "Ŀ": "L·"}
FANCY_SIGN = re.compile(f"[{''.join(PLAIN_SIGNS)}]")


def plain_text(text: str) -> str:
    """Return `text` in NFC, without invisible characters, with ASCII apostrophes and hyphens."""
    if text.isascii():
        return text
    text = FANCY_SIGN.sub(lambda sign: PLAIN_SIGNS[sign[0]], INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text)


def normalise(text: str, dotless: bool = False) -> str:
    """Return `plain_text` in lower case. With `dotless`, I becomes ı, as in Turkish."""
    text = plain_text(text).replace("İ", "i")
    # casefold() would turn ß into ss. Reapply NFC, since Greek ΐ has no precomposed capital.
    return unicodedata.normalize("NFC", (text.replace("I", "ı") if dotless else text).lower())


def with_final_sigmas(text: str) -> str:
    """Write ς at a word's end and σ elsewhere. Unlike `str.lower`, count a blank as a letter."""
    return re.sub(r"(?<=\w)σ(?!\w)", "ς", text.replace("ς", "σ"))


def base_letter(letter: str) -> str:
    """Return the letter without its diacritics: e for é, and o for ø."""
    with suppress(KeyError):
        letter = unicodedata.lookup(unicodedata.name(letter, "").partition(" WITH ")[0])
    return UNMARKED_BASES.get(letter) or unicodedata.normalize("NFKD", letter)[0]


def _with_one_accent(letter: str) -> list[str]:
    """Return the letter with each of its accents alone: ạ and â for ậ.

    Vietnamese written without tones still has â as a letter.
    """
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
    """The letters that can be guessed. A letter's code is its index in `letters`."""

    letters: str

    @classmethod
    def of(cls, words: Sequence[str]) -> "Alphabet":
        """Return the alphabet of `words`, without letters rarer than `RARE_SHARE`."""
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
        """Validate a caller's letters, a string or a list. Their order gives their codes."""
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
        """Return the distinct letters of `text` that are not in the alphabet, sorted."""
        return sorted(set(filter(is_letter, set(text))) - set(self.letters))

    def lower(self, text: str) -> str:
        """Lower-case a board or a secret by this alphabet's rules, with one character per slot."""
        text = normalise(text, dotless="ı" in self.letters)
        if text.isascii():
            return text
        # Drop optional stress marks and vowel points. Unicode combining classes up to 9 are part
        # of the spelling, so they stay.
        for mark in self.lacks(text):
            if unicodedata.combining(mark) > 9:
                text = text.replace(mark, "")
        return with_final_sigmas(text)

    def fold(self, text: str) -> str:
        """Replace each letter outside the alphabet by the one whose guess reveals it, if any."""
        for letter in self.lacks(text):
            relatives = TWINS.get(letter, letter), *_with_one_accent(letter), base_letter(letter)
            text = text.replace(letter, next((r for r in relatives if r in self), letter))
        return text

    def unplayable(self, text: str) -> list[str]:
        """Return the letters of `text` that no guess would reveal."""
        return self.lacks(self.fold(text))

    def encode(self, words: Sequence[str]) -> np.ndarray:
        """Return the codes [N, L] int16. An underscore is HIDDEN, a space GAP, ' APOSTROPHE."""
        text = np.array(words, dtype=str)
        points = text.view(np.uint32).reshape(len(words), text.itemsize // 4)  # padded with zeros
        known = [0, ord("_"), ord(" "), ord("'"), *map(ord, self.letters)]
        codes = np.full(max(points.max(initial=0), *known) + 1, FOREIGN, np.int16)
        codes[known] = [PAD, HIDDEN, GAP, APOSTROPHE, *range(len(self))]
        return codes[points]

    def spell(self, slots: Iterable[int], spelling: Iterable[int]) -> str:
        """Decode a belief's `spelling`, taking gaps and apostrophes from its board's `slots`."""
        signs, pairs = {GAP: " ", APOSTROPHE: "'", PAD: ""}, zip(slots, spelling, strict=True)
        return "".join(signs.get(slot, self.letters[code]) for slot, code in pairs)

    def decode(self, codes: Iterable[int]) -> str:
        return "".join(self.letters[code] for code in codes if code >= 0)


# A phrase is a secret with spaces or punctuation, which the board shows from the start.
JOINERS = frozenset(" -'/·")  # a phrase has at least one
PUNCTUATION = JOINERS | frozenset('.,:;!?¡¿&()"“”„«»$%+0123456789½')
# Rejects headings (a final colon), affixes (a hyphen at either end), paths (stray slashes),
# URLs, and middle dots outside Catalan's l·l, which separate syllables or the items of a list.
NOT_A_PHRASE = re.compile(r"^[-.,:;!?&)%+/]|[-,:;&(/]$|//|(?<![lL])·|·(?![lL])")


def as_phrase(text: str) -> str | None:
    """Return `text` tidied, with single spaces, if it is a phrase: ice cream, ac/dc, col·legi."""
    phrase = " ".join(plain_text(text).split())
    too_long = len(phrase) > limits.BOARD_SLOTS
    if too_long or JOINERS.isdisjoint(phrase) or NOT_A_PHRASE.search(phrase):
        return None
    letters = set(phrase) - PUNCTUATION
    if not any(map(str.isalpha, letters)) or not all(map(is_letter, letters)):
        return None
    short = len(phrase) <= limits.WORD_LETTERS  # a short phrase cannot hold an overlong word
    return phrase if short or max(map(len, words_in(phrase))) <= limits.WORD_LETTERS else None


def words_in(text: str) -> list[str]:
    """Return the runs of letters in `text`, which a board shows as runs of blanks."""
    return ["".join(run) for letters, run in groupby(text, is_letter) if letters]
