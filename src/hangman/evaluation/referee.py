"""Referees games against code that answers in text. An invalid answer forfeits the game."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hangman.game import Results
from hangman.runtime.text import printable
from hangman.words.alphabet import PAD, Alphabet, normalise
from hangman.words.textgame import TextGame


class Forfeit(NamedTuple):
    cause: str  # completes "it lost because it ..."
    error: str  # what happened, and where
    place: str | None = None  # such as "ada/main.py, line 3"


class RefereedGame(TextGame):
    """A game that can be forfeited. It uses strings: `Games.step` is fast only on large batches."""

    def __init__(self, secret: str, lives: int, alphabet: Alphabet, turn: int = 0) -> None:
        """Start a game. `alphabet` holds the legal guesses; `turn` is its index in play order."""
        super().__init__(secret, lives)
        self.alphabet, self.turn, self.seconds = alphabet, turn, 0.0
        self.start = lives
        self.forfeit: Forfeit | None = None

    @property
    def guesses(self) -> str:
        return "".join(self.hits)

    def position(self) -> tuple[str, str, int]:
        """Return the board, the guesses in order, and the lives left."""
        return self.board(), self.guesses, 0 if self.forfeit else self.lives

    def is_open(self) -> bool:
        return not (self.is_over() or self.forfeit)

    def answer(self, text: str, shown: str, place: str) -> None:
        """Guess `text`, or forfeit if it is not a new letter.

        The error message quotes `shown` as the raw answer, and `place` as its source.
        """
        letter = normalise(text)
        if letter in self.alphabet and letter not in self.hits:
            self.guess(letter)
            return
        error = f"it returned {shown} for the board {self.board()} ({place})"
        if letter in self.alphabet:
            self.give_up("repeated a letter", f"Repeated letter: {error}", place)
        else:
            self.give_up("returned no letter", f"No letter: {error}", place)

    def give_up(self, cause: str, error: str, place: str | None = None) -> None:
        if self.is_open():
            self.forfeit = Forfeit(printable(cause), printable(error), place)


def results_of(games: Sequence[RefereedGame], facts: dict[str, Any]) -> Results:
    """Collect `games`, given in the secrets' order. Keep the first error per cause and place."""
    alphabet = games[0].alphabet
    # A forfeit counts as the most misses possible, so that forfeiting never improves a score.
    cost = min(games[0].start, len(alphabet))
    letters = np.full((len(games), len(alphabet)), PAD, np.int16)
    for row, game in zip(letters, games, strict=True):
        row[: len(game.hits)] = list(map(alphabet.letters.index, game.hits))
    misses = [cost if game.forfeit else game.start - game.lives for game in games]

    forfeits = [game.forfeit for game in sorted(games, key=lambda g: g.turn) if game.forfeit]
    errors: dict[tuple[str, str | None], dict[str, Any]] = {}
    for cause, error, place in forfeits:
        errors.setdefault((cause, place), {"cause": cause, "error": error, "games": 0})[
            "games"
        ] += 1
    forfeit_facts = {
        "forfeits": dict(Counter(forfeit.cause for forfeit in forfeits)),
        "forfeit_misses": cost,
        "first_error": forfeits[0].error if forfeits else None,
        "errors": list(errors.values()),
    }
    return Results(
        [game.secret for game in games],
        alphabet,
        np.array([not game.hidden for game in games]),
        np.array(misses, np.int16),
        letters,
        sum(game.seconds for game in games),
        forfeit_facts | facts,
    )
