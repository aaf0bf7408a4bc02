"""The guesser's side of a race."""

import logging
from functools import lru_cache

from hangman import limits
from hangman.errors import HangmanError
from hangman.play.guesser import Guesser
from hangman.play.pick import Secret
from hangman.play.race import RivalGame
from hangman.words.alphabet import Alphabet

KEPT_GAMES = 1024


class Rival:
    """Plays each secret once, since every turn of a race asks for the same game.

    `stand_in` plays a secret with a letter that `guesser` lacks.
    """

    def __init__(self, guesser: Guesser, lives: int, stand_in: Guesser) -> None:
        self._guesser, self._lives, self._stand_in = guesser, lives, stand_in
        self._takes_clues = guesser.takes_clues
        self.play = lru_cache(KEPT_GAMES)(self._play)

    def _play(self, secret: Secret) -> RivalGame:
        guesser, alphabet = self._guesser, Alphabet(self._guesser.alphabet)
        if alphabet.lacks(alphabet.fold(secret.text)):
            guesser = self._stand_in
        elif secret.topic and self._takes_clues:
            try:
                clue = secret.topic[: limits.CLUE_CHARACTERS]
                game = guesser.solve(secret.text, self._lives, clue=clue)
                return RivalGame(game.guesses, guesser.alphabet, used_clue=True)
            except HangmanError as error:
                # Such as a model that cannot be downloaded. A class should still get its race.
                self._takes_clues = False
                logging.getLogger(__name__).warning("Races go on without clues. %s", error)
        game = guesser.solve(secret.text, self._lives)
        return RivalGame(game.guesses, guesser.alphabet, used_clue=False)
