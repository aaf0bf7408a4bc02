"""The rules of Hangman on one secret as text. `game.py` has them on batches, and needs torch."""

import re
from dataclasses import dataclass

from hangman.words.alphabet import Alphabet, is_letter

NO_ALPHABET = Alphabet("")


class TextGame:
    """One game. `folding` has the letters that reveal their accented forms too, as e does é."""

    def __init__(self, secret: str, lives: int, folding: Alphabet = NO_ALPHABET) -> None:
        self.secret, self.lives = secret, lives
        # The secret, with each letter as the guess that shows it.
        self.played = folding.fold(secret) if folding else secret
        self.hidden = set(self.played if secret.isalpha() else filter(is_letter, self.played))
        self.hits: dict[str, bool] = {}  # for each guess, in order

    def board(self) -> str:
        slots = zip(self.secret, self.played, strict=True)
        return "".join(["_" if letter in self.hidden else shown for shown, letter in slots])

    def is_over(self) -> bool:
        return not (self.hidden and self.lives)

    def guess(self, text: str) -> bool:
        """Play a letter, or a call of the whole secret. A repeated guess costs nothing."""
        if text not in self.hits:
            found = self.hidden & (self.hidden if text == self.secret else {text})
            self.hidden, self.hits[text] = self.hidden - found, bool(found)
            self.lives -= not found
        return self.hits[text]


@dataclass(frozen=True)
class Move:
    letter: str
    hit: bool
    board: str  # after the guess


def replay(secret: str, guesses: str, folding: Alphabet = NO_ALPHABET) -> list[Move]:
    """The board after each of `guesses`."""
    game = TextGame(secret, len(guesses), folding)
    return [Move(letter, game.guess(letter), game.board()) for letter in guesses]


def blank(secret: str) -> str:
    return TextGame(secret, 1).board()


def is_slot(text: str) -> bool:
    """Whether it is a letter or a blank, and not something that is shown from the start."""
    return text == "_" or (len(text) == 1 and is_letter(text))


def as_played(text: str, alphabet: Alphabet) -> str:
    """A board or a secret in the characters that `Alphabet.encode` knows."""
    if text.isalpha():
        return alphabet.fold(text)
    gapped = "".join(c if is_slot(c) or c in "'·" else " " for c in text).replace("·", "'")
    return alphabet.fold(re.sub(r"(?<!\w)'|'(?!\w)", " ", gapped))  # those are quotation marks
