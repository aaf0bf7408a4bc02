"""What a visitor may see of a round that they play, alone or in a race against a guesser."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from hangman.play.guesser import Guesser
from hangman.play.notation import Move
from hangman.play.pick import Secret
from hangman.play.round import Round
from hangman.words.alphabet import Alphabet, is_letter

COVERED = "•"  # a letter that the guesser has found, and the visitor may not see yet

Winner = Literal["you", "guesser", "draw"]


@dataclass(frozen=True)
class Lane:
    """One player's round."""

    board: str
    lives: int
    misses: int
    moves: list[Move]


@dataclass(frozen=True)
class Solo:
    you: Lane
    status: Literal["playing", "won", "lost"]
    secret: str | None  # once the game is over
    clue: str | None
    checked: bool  # false for a dictionary's word, which may not be fit for a class
    hint: str | None  # a hidden letter, if one was asked for


@dataclass(frozen=True)
class Standing:
    you: Lane
    guesser: Lane
    secret: str | None  # once the visitor's game is over
    winner: Winner | None
    clue: str | None
    checked: bool
    clue_shared: bool  # whether the guesser has the clue too


@dataclass(frozen=True)
class RivalGame:
    """How the guesser plays a secret. Its alphabet may lack a rare letter, which another shows."""

    guesses: str
    alphabet: str
    used_clue: bool


@dataclass(frozen=True)
class Rules:
    lives: int
    alphabet: str

    def solo(self, secret: Secret, guesses: Iterable[str], adviser: Guesser | None) -> Solo:
        """The round after `guesses`, with a hint if there is an `adviser`."""
        game, you = _play(secret.text, self.lives, self.alphabet, guesses)
        hint = _sure_hint(game, adviser) if adviser and not game.over else None
        shown = game.secret if game.over else None
        return Solo(you, game.status, shown, secret.topic, secret.checked, hint)

    def race(self, secret: Secret, guesses: Iterable[str], rival: RivalGame) -> Standing:
        """Both rounds after `guesses`. Until the visitor's ends, the guesser has as many turns."""
        game, you = _play(secret.text, self.lives, self.alphabet, guesses)
        turns = None if game.over else len(game.guesses)
        _, guesser = _play(secret.text, self.lives, rival.alphabet, rival.guesses[:turns])
        about = secret.topic, secret.checked, rival.used_clue
        if game.over:
            return Standing(you, guesser, game.secret, _winner(you, guesser), *about)
        covered = "".join(COVERED if is_letter(shown) else shown for shown in guesser.board)
        return Standing(you, Lane(covered, guesser.lives, guesser.misses, []), None, None, *about)


def _play(secret: str, lives: int, alphabet: str, guesses: Iterable[str]) -> tuple[Round, Lane]:
    """Guesses after the end are ignored, since a quick typist sends them."""
    game = Round(secret, lives, alphabet=alphabet)
    moves: list[Move] = []
    for guess in guesses:
        if game.over:
            break
        hit = game.guess(guess)
        if len(game.guesses) > len(moves):  # it was no repeat
            moves.append(Move(game.guesses[-1], hit, game.board))
    return game, Lane(game.board, game.lives, len(game.misses), moves)


def _winner(you: Lane, guesser: Lane) -> Winner:
    if you.misses == guesser.misses:
        return "draw"
    return "you" if you.misses < guesser.misses else "guesser"


def _sure_hint(game: Round, adviser: Guesser) -> str:
    """The adviser's best letter among those that are there: a hint must not cost a life."""
    slots = zip(Alphabet(game.alphabet).fold(game.secret), game.board, strict=True)
    hidden = {letter for letter, shown in slots if shown == "_"}
    ranking = adviser.rank(game.board, game.misses, game.lives)
    return next((letter for letter, _ in ranking if letter in hidden), min(hidden))
