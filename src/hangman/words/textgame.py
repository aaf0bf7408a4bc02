"""The rules of Hangman for one secret as a string, without torch. `game.py` batches them."""

import re
from dataclasses import dataclass

from hangman.words.alphabet import Alphabet, is_letter

NO_ALPHABET = Alphabet("")


class TextGame:
    """One game. A letter of the alphabet `folding` also reveals its accented forms, as e does é."""

    def __init__(self, secret: str, lives: int, folding: Alphabet = NO_ALPHABET) -> None:
        self.secret, self.lives = secret, lives
        # The secret, with each letter replaced by the guess that reveals it.
        self.played = folding.fold(secret) if folding else secret
        self.hidden = set(self.played if secret.isalpha() else filter(is_letter, self.played))
        self.hits: dict[str, bool] = {}  # whether each guess hit, in the order played

    def board(self) -> str:
        slots = zip(self.secret, self.played, strict=True)
        return "".join(["_" if letter in self.hidden else shown for shown, letter in slots])

    def is_over(self) -> bool:
        return not (self.hidden and self.lives)

    def guess(self, text: str) -> bool:
        """Guess a letter or the whole secret, and return whether it hit. A repeat costs no life."""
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
    """Play `guesses` in order, and return each one's result and board."""
    game = TextGame(secret, len(guesses), folding)
    return [Move(letter, game.guess(letter), game.board()) for letter in guesses]


def blank(secret: str) -> str:
    """Return the secret's board before any guess."""
    return TextGame(secret, 1).board()


def is_slot(text: str) -> bool:
    """Return whether `text` is a letter or a blank, not a sign that is shown from the start."""
    return text == "_" or (len(text) == 1 and is_letter(text))


def as_played(text: str, alphabet: Alphabet) -> str:
    """Convert a board or a secret to the characters that `Alphabet.encode` accepts."""
    if text.isalpha():
        return alphabet.fold(text)
    gapped = "".join(c if is_slot(c) or c in "'·" else " " for c in text).replace("·", "'")
    return alphabet.fold(re.sub(r"(?<!\w)'|'(?!\w)", " ", gapped))  # an outer ' is a quotation mark
