"""One user's guesser against the secrets: whatever it does, every game gets a result."""

import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hangman.game import Results
from hangman.grading.names import Submission, printable
from hangman.grading.process import Fault, GuesserProcess, Message
from hangman.words.alphabet import PAD, Alphabet, is_letter, normalise

FATAL_IN_A_ROW = 5  # timeouts or crashes, after which the remaining games are forfeited
BATCH = 1024  # games that a batched guesser plays at once


@dataclass(frozen=True)
class Terms:
    """What is the same for every user's guesser."""

    secrets: Sequence[str]
    alphabet: Alphabet
    training_set: bytes  # as JSON
    lives: int
    seed: int
    timeout: float
    load_timeout: float

    def order(self) -> list[int]:
        """Shuffled with the secrets as the key, so that a game's turn says nothing of its word."""
        games = list(range(len(self.secrets)))
        random.Random(f"{self.seed} {' '.join(self.secrets)}").shuffle(games)
        return games


class StringGame:
    """One game by the rules of game.py, whose tensors are too slow for one board at a time."""

    def __init__(self, secret: str, lives: int) -> None:
        self.secret, self.lives, self.guesses = secret, lives, ""
        self.hidden = set(filter(is_letter, secret))

    def board(self) -> tuple[str, str, int]:
        mask = "".join(["_" if slot in self.hidden else slot for slot in self.secret])
        return mask, self.guesses, self.lives

    def step(self, letter: str) -> None:
        self.guesses += letter
        self.lives -= letter not in self.hidden
        self.hidden.discard(letter)

    def over(self) -> bool:
        return not (self.hidden and self.lives)


class Match:
    def __init__(
        self, submission: Submission, terms: Terms, log: Path, interrupted: threading.Event
    ) -> None:
        self.submission, self.terms = submission, terms
        self.log, self.interrupted = log, interrupted
        self.games = [StringGame(secret, terms.lives) for secret in terms.secrets]
        self.finished = 0  # games, for a progress bar
        self.forfeits: Counter[str] = Counter()  # games given up, by cause
        self.first_error: str | None = None
        self.seconds = 0.0  # of play, without loading

    def play(self) -> None:
        games = [self.games[row] for row in self.terms.order()]
        size = BATCH if self.submission.batched else 1
        batches = (games[start : start + size] for start in range(0, len(games), size))
        process, starts, in_a_row, sound = None, 0, 0, False
        try:
            for batch in batches:
                if process is None:
                    seed = self.terms.seed + starts  # or a crash by chance would come again
                    process = GuesserProcess(self.submission, seed, self.log, self.interrupted)
                    starts += 1
                    process.load(self.terms.training_set, self.terms.load_timeout)
                try:
                    self._play_out(process, batch)
                    in_a_row = 0
                except Fault as fault:
                    self._forfeit(batch, fault)
                    in_a_row = in_a_row + 1 if fault.fatal else 0
                    if fault.fatal:
                        process.close(finished=False)
                        process = None
                self.finished += len(batch)
                if in_a_row == FATAL_IN_A_ROW:
                    cause = f"was stopped after {FATAL_IN_A_ROW} timeouts or crashes in a row"
                    raise Fault(cause, cause, None)
            sound = True
        except Fault as fault:
            self._forfeit(games, fault)
        finally:
            self.finished = len(games)
            if process:
                process.close(finished=sound)

    def results(self) -> Results:
        alphabet = self.terms.alphabet
        letters = np.full((len(self.games), len(alphabet)), PAD, np.int16)
        for row, game in zip(letters, self.games, strict=True):
            row[: len(game.guesses)] = list(map(alphabet.letters.index, game.guesses))
        won = np.array([not game.hidden for game in self.games])
        misses = np.array([self.terms.lives - game.lives for game in self.games], np.int16)
        return Results(self.terms.secrets, alphabet, won, misses, letters, self.seconds)

    def _play_out(self, process: GuesserProcess, games: list[StringGame]) -> None:
        started = time.perf_counter()
        try:
            while games := [game for game in games if not game.over()]:
                answers = process.ask([game.board() for game in games], self.terms.timeout)
                for game, answer in zip(games, answers, strict=True):
                    self._move(game, answer, process.place)
        finally:
            self.seconds += time.perf_counter() - started

    def _move(self, game: StringGame, answer: str | Message, place: str) -> None:
        letter = normalise(answer) if isinstance(answer, str) else ""
        if len(letter) != 1 or letter not in self.terms.alphabet.letters:
            cause, kind = "returned no letter", "No letter"
        elif letter in game.guesses:
            cause, kind = "repeated a letter", "Repeated letter"
        else:
            return game.step(letter)
        shown = repr(answer) if isinstance(answer, str) else answer["repr"]
        detail = f"{kind}: it returned {shown} for the board {game.board()[0]}"
        return self._forfeit([game], Fault(cause, detail, place))

    def _forfeit(self, games: list[StringGame], fault: Fault) -> None:
        """Those that are not over are lost, with all their lives."""
        self.first_error = self.first_error or printable(str(fault))
        for game in games:
            if not game.over():
                game.lives = 0
                self.forfeits[printable(fault.cause)] += 1
