"""The server's deck of secrets, and the games played on it: solo rounds and races."""

import logging
import random
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Literal

from hangman.play.guesser import Guesser
from hangman.play.languages.catalogue import Language, language_of
from hangman.play.pick import Secret, deal_secrets
from hangman.play.round import Round
from hangman.runtime import limits
from hangman.runtime.cache import fingerprint
from hangman.runtime.errors import HangmanError, require_range
from hangman.words.alphabet import Alphabet, is_letter
from hangman.words.textgame import Move

# The largest deck. A user's list of at most this many entries is a lesson, and is dealt whole.
MOST_SECRETS = 2000
COVERED = "•"  # masks a letter that the guesser has found, until the visitor's game is over

Winner = Literal["you", "guesser", "draw"]


@dataclass(frozen=True)
class Lane:
    """One player's round."""

    board: str
    lives: int
    misses: int
    moves: list[Move]


# The reply of /api/round: the state of a game that the visitor plays alone.
@dataclass(frozen=True)
class Solo:
    you: Lane
    status: Literal["playing", "won", "lost"]
    secret: str | None  # None until the game is over
    written: str | None  # the secret, capitalized as in its word list
    clue: str | None
    checked: bool  # false for a word from a dictionary, which may be unsuitable for a class
    hint: str | None  # a hidden letter, if one was asked for


# The reply of /api/race: the state of the visitor's game and of the guesser's.
@dataclass(frozen=True)
class Standing:
    you: Lane
    guesser: Lane
    secret: str | None  # None until the visitor's game is over
    winner: Winner | None
    clue: str | None
    checked: bool
    clue_shared: bool  # whether the guesser has the clue too


@dataclass(frozen=True)
class RivalGame:
    """The guesser's complete game on one secret.

    It is replayed with the guesser's `alphabet`, which may lack a rare letter of the secret. A
    guess of a related letter then reveals the rare one, as e reveals é.
    """

    guesses: str
    alphabet: str
    used_clue: bool


class Deck:
    """A numbered list of secrets in a fixed shuffled order, with the keyboard and lives to play."""

    def __init__(
        self,
        secrets: list[Secret],
        language: Language | None,
        lives: int,
        source: Literal["guesser", "dictionary", "lesson"],
        keyboard: str | None = None,
        written: Mapping[str, str] | None = None,
    ) -> None:
        """Shuffle `secrets`. `written` maps a secret to its capitalized form, such as "DNA"."""
        self._written = written or {}
        if keyboard is None:
            # Offer the language's whole alphabet, so that the keys reveal nothing of the secrets.
            whole = Alphabet("".join(filter(is_letter, language.letters)) if language else "")
            text = whole.lower(" ".join(secret.text for secret in secrets)).replace("ς", "σ")
            keyboard = whole.letters + "".join(whole.lacks(whole.fold(text)))
        require_range("The number of different letters", len(keyboard), 1, limits.ALPHABET_LETTERS)
        self.keyboard, self.lives, self.source = keyboard, lives, source
        self.language = language.code if language else None
        self.secrets = sorted(secrets, key=lambda secret: secret.text)
        random.Random(0).shuffle(self.secrets)
        # The id changes whenever the same number and guesses could produce a different game.
        self.id = fingerprint([[s.text for s in self.secrets], keyboard, self.language, lives])

    @classmethod
    def of_guesser(cls, guesser: Guesser, lives: int) -> "Deck":
        language = language_of(guesser.language) if guesser.language else None
        order = (language.letters if language else "") + guesser.alphabet
        keyboard = "".join(sorted(guesser.alphabet, key=order.index))
        return cls(best_secrets(guesser), language, lives, "guesser", keyboard)

    def __getitem__(self, number: int) -> Secret:
        """Return a secret. The index wraps around, so consecutive numbers cover the whole deck."""
        return self.secrets[number % len(self.secrets)]

    def solo(self, secret: Secret, guesses: list[str], hint: bool, adviser: Guesser | None) -> Solo:
        """Return the visitor's round after `guesses`. `adviser` is used only if `hint` is true."""
        game, you = self._play(secret, self.keyboard, guesses)
        letter = game.hint(adviser) if hint and not game.over else None
        shown, written = (
            (game.secret, self._as_written(secret, game)) if game.over else (None, None)
        )
        return Solo(you, game.status, shown, written, secret.topic, secret.checked, letter)

    def race(self, secret: Secret, guesses: Iterable[str], rival: RivalGame) -> Standing:
        """Return both players' rounds after the visitor's `guesses`.

        Until the visitor's game ends, the guesser is shown after the same number of turns, with
        its letters masked.
        """
        game, you = self._play(secret, self.keyboard, guesses)
        turns = None if game.over else len(game.guesses)
        _, guesser = self._play(secret, rival.alphabet, rival.guesses[:turns])
        about = secret.topic, secret.checked, rival.used_clue
        if game.over:
            return Standing(you, guesser, game.secret, _winner(you, guesser), *about)
        covered = "".join(COVERED if is_letter(shown) else shown for shown in guesser.board)
        return Standing(you, Lane(covered, guesser.lives, guesser.misses, []), None, None, *about)

    def _as_written(self, secret: Secret, game: Round) -> str:
        """Return the secret's capitalized form, provided that it has one character per slot."""
        written = self._written.get(secret.text, "")
        return written if len(written) == len(game.secret) else game.secret

    def _play(self, secret: Secret, alphabet: str, guesses: Iterable[str]) -> tuple[Round, Lane]:
        """Replay `guesses`. Ignore any after the game's end, since a fast typist may send some."""
        game = Round(secret.text, self.lives, language=self.language, alphabet=alphabet)
        moves: list[Move] = []
        for guess in guesses:
            if game.over:
                break
            hit = game.guess(guess)
            if len(game.guesses) > len(moves):  # a repeated guess adds no move
                moves.append(Move(game.guesses[-1], hit, game.board))
        return game, Lane(game.board, game.lives, len(game.misses), moves)


class Rival:
    """The visitor's opponent in races. It plays on one worker thread, and caches each game."""

    def __init__(self, guesser: Guesser, deck: Deck) -> None:
        self._guesser, self._deck = guesser, deck
        self._thread = ThreadPoolExecutor(1)
        self._games: dict[Secret, Future[RivalGame]] = {}
        self._has_warned = False

    def game(self, secret: Secret) -> Future[RivalGame]:
        if secret not in self._games:
            self._games[secret] = self._thread.submit(self._play, secret)
        return self._games[secret]

    def _play(self, secret: Secret) -> RivalGame:
        guesser, deck, alphabet = self._guesser, self._deck, Alphabet(self._guesser.alphabet)
        if alphabet.lacks(alphabet.fold(alphabet.lower(secret.text))):
            # The secret has a letter that the guesser cannot play, so try the keys in order.
            return RivalGame(deck.keyboard, deck.keyboard, used_clue=False)
        if secret.topic and guesser.takes_clues:
            try:
                clue = secret.topic[: limits.CLUE_CHARACTERS]
                game = guesser.solve(secret.text, deck.lives, clue=clue)
                return RivalGame(game.guesses, guesser.alphabet, used_clue=True)
            except HangmanError as error:
                # For example, the sentence model cannot be downloaded. Race without the clue.
                if not self._has_warned:
                    logging.getLogger(__name__).warning("Races go on without clues. %s", error)
                self._has_warned = True
        game = guesser.solve(secret.text, deck.lives)
        return RivalGame(game.guesses, guesser.alphabet, used_clue=False)


def best_secrets(guesser: Guesser) -> list[Secret]:
    """Return the guesser's checked secrets or, if it has none, its most familiar words."""
    secrets = list(islice(deal_secrets(guesser, seed=0), MOST_SECRETS))
    return list(takewhile(lambda secret: secret.checked, secrets)) or secrets


def _winner(you: Lane, guesser: Lane) -> Winner:
    if you.misses == guesser.misses:
        return "draw"
    return "you" if you.misses < guesser.misses else "guesser"
