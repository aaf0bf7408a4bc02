"""How hard a word is to guess, for people who set puzzles."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from hangman.errors import HangmanError
from hangman.play.round import read_secret
from hangman.words.alphabet import Alphabet

if TYPE_CHECKING:
    from hangman.play.guesser import Game, Guesser

GRADES = ("easy", "medium", "hard", "fiendish")  # each third of the lives, and then a lost game


def rate_words(
    guesser: "Guesser", texts: Iterable[str], lives: int
) -> tuple[list[tuple["Game", str]], list[str]]:
    """Each playable word's whole game and grade, and why any others were refused."""
    secrets, refusals, alphabet = [], [], Alphabet(guesser.alphabet)
    for text in texts:
        try:
            secrets.append(read_secret(text, alphabet))
        except HangmanError as error:
            refusals.append(str(error))
    if not secrets:
        raise HangmanError(refusals[0])
    games = guesser.solve_many(secrets, lives, to_the_end=True)
    return [(game, GRADES[min(3, 3 * game.misses // lives)]) for game in games], refusals
