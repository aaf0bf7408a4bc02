"""A person and the guesser play the same secret, and the fewer misses win."""

import random
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Literal

from hangman.errors import HangmanError
from hangman.play.guesser import Guesser
from hangman.play.notation import Move, blank, replay
from hangman.play.pick import familiar_secrets
from hangman.storage.shipped import CLASSROOM_WORDS
from hangman.wordfiles.reader import load_words
from hangman.words.alphabet import Alphabet, is_letter

FAMILIAR = 2000  # how many of another list's words may be secrets
COVERED = "•"  # a letter that the guesser has found, and the person may not see yet


@dataclass(frozen=True)
class Lane:
    board: str
    lives: int
    misses: int
    moves: list[Move]

    @property
    def over(self) -> bool:
        return self.lives == 0 or "_" not in self.board


@dataclass(frozen=True)
class Standing:
    you: Lane
    guesser: Lane
    secret: str | None = None  # once the person's game is over
    winner: Literal["you", "guesser", "draw"] | None = None


class Race:
    def __init__(self, guesser: Guesser, lives: int) -> None:
        self.alphabet, self.lives = Alphabet(guesser.alphabet), lives
        self.secrets = _everyday(guesser)
        random.Random(0).shuffle(self.secrets)
        self._solve = lru_cache(guesser.solve)  # each of the person's turns asks for the same game

    def standing(self, number: int, guesses: str) -> Standing:
        """Race `number` after the person's `guesses`. The guesser has had as many turns.

        Numbers in a row give every secret once.
        """
        if self.alphabet.lacks(guesses):  # only then: two guesses of Hindi could join into one
            guesses = unicodedata.normalize("NFC", guesses)
        letters = "".join(dict.fromkeys(map(self.alphabet.lower, guesses)))
        if strangers := set(letters) - set(self.alphabet.letters):
            raise HangmanError(f"{min(strangers)!r} is not a letter of this alphabet.")
        secret = self.alphabet.lower(self.secrets[number % len(self.secrets)])
        you, rival = self._lane(secret, letters), self._solve(secret, self.lives).guesses
        if not you.over:
            level = self._lane(secret, rival[: len(letters)])
            covered = "".join(COVERED if is_letter(shown) else shown for shown in level.board)
            return Standing(you, Lane(covered, level.lives, level.misses, []))
        guesser = self._lane(secret, rival)
        if you.misses == guesser.misses:
            return Standing(you, guesser, secret, "draw")
        return Standing(you, guesser, secret, "you" if you.misses < guesser.misses else "guesser")

    def _lane(self, secret: str, guesses: str) -> Lane:
        lane = Lane(blank(secret), self.lives, 0, [])
        for move in replay(secret, guesses, self.alphabet):
            if not lane.over:
                missed = not move.hit
                lane = Lane(
                    move.board, lane.lives - missed, lane.misses + missed, [*lane.moves, move]
                )
        return lane


def _everyday(guesser: Guesser) -> list[str]:
    """The classroom words if the list has most of them, or else the list's most familiar."""
    if guesser.language in (None, "en"):
        known, alphabet = guesser.words, set(guesser.alphabet)
        classroom = load_words(CLASSROOM_WORDS).words
        listed = [word for word in classroom if word in known and alphabet.issuperset(word)]
        if 2 * len(listed) > len(classroom):
            return listed
    if secrets := list(islice(familiar_secrets(guesser, seed=0), FAMILIAR)):
        return secrets
    raise HangmanError("The list holds no secret that is fit for a race. --no-clean allows all.")
