"""What counts as a letter, and how letters become numbers."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hangman import limits
from hangman.errors import HangmanError

# A slot holds a letter's index in the alphabet, or one of these.
HIDDEN = -1
PAD = -2
GAP = -4  # parts the words of a phrase, and is shown from the start
FOREIGN = -3  # a secret's letter that the alphabet lacks, so that no guess reveals it

# A letter in a smaller share of the words would widen every table and win next to nothing.
RARE_SHARE = 1e-4


def normalise(text: str) -> str:
    # Not casefold(), which turns ß into ss.
    return unicodedata.normalize("NFC", text.lower())


def is_letter(character: str) -> bool:
    # Marks count: scripts such as Devanagari write their vowels with them.
    return unicodedata.category(character)[0] in "LM"


def is_word(text: str) -> bool:
    spelt = text.isalpha() or (text[:1].isalpha() and all(map(is_letter, text)))
    return spelt and len(text) <= limits.WORD_LETTERS


def _code_points(words: Sequence[str]) -> np.ndarray:
    """[N, L], padded with zeros."""
    text = np.array(words, dtype=str)
    return text.view(np.uint32).reshape(len(words), text.itemsize // 4)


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

    def __len__(self) -> int:
        return len(self.letters)

    def lacks(self, text: str) -> list[str]:
        return sorted(set(filter(is_letter, set(text))) - set(self.letters))

    def encode(self, words: Sequence[str]) -> np.ndarray:
        """[N, L] int16. An underscore is a hidden slot, and a space a gap."""
        points = _code_points(words)
        known = [0, ord("_"), ord(" "), *map(ord, self.letters)]
        codes = np.full(max(points.max(initial=0), *known) + 1, FOREIGN, np.int16)
        codes[known] = [PAD, HIDDEN, GAP, *range(len(self))]
        return codes[points]

    def decode(self, codes: Iterable[int]) -> str:
        return "".join(self.letters[code] for code in codes if code >= 0)
