"""Plays one user's guesser against the secrets. Whatever it does, every game gets a result."""

import random
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hangman.game import Results
from hangman.grading.moves import Game, Moves, tabulate
from hangman.grading.names import Submission, printable
from hangman.grading.process import Fault, GuesserProcess, Message
from hangman.words.alphabet import PAD, Alphabet, normalise

FATAL_IN_A_ROW = 5  # timeouts or crashes, after which the remaining games are forfeited
BATCH = 1024  # games that a batched guesser plays at once
NOT_HANDED_IN = "was not handed in"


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

    @cached_property
    def moves(self) -> list[Moves]:
        return tabulate(self.secrets, self.alphabet)

    @property
    def forfeit_misses(self) -> int:
        """The most that any game could cost, so that giving one up never pays."""
        return min(self.lives, len(self.alphabet))


@dataclass(frozen=True)
class Forfeit:
    cause: str  # completes "it lost because it ..."
    place: str | None  # the file and the line
    error: str  # what happened, and where


class Match:
    def __init__(
        self, submission: Submission, terms: Terms, log: Path, interrupted: threading.Event
    ) -> None:
        self.submission, self.terms = submission, terms
        self.log, self.interrupted = log, interrupted
        self.games = [Game(moves, terms.lives) for moves in terms.moves]
        self.finished = 0  # games, for a progress bar
        self.forfeits: dict[Game, Forfeit] = {}  # in the order that they happened
        self.seconds = 0.0  # of play, without loading

    def play(self) -> None:
        self.log.touch()
        games = [self.games[row] for row in self.terms.order()]
        try:
            if missing := self.submission.missing:
                raise Fault(NOT_HANDED_IN, "{} has no {}".format(*missing), None)
            self._play_all(games)
        except Fault as fault:
            self._forfeit(games, fault)
        self.finished = len(games)

    def results(self) -> Results:
        terms, alphabet = self.terms, self.terms.alphabet
        letters = np.full((len(self.games), len(alphabet)), PAD, np.int16)
        for row, game in zip(letters, self.games, strict=True):
            row[: len(game.guesses)] = list(map(alphabet.letters.index, game.guesses))
        won = np.array([game.won() for game in self.games])
        misses = np.array([terms.lives - game.lives for game in self.games], np.int16)
        misses[[game in self.forfeits for game in self.games]] = terms.forfeit_misses
        return Results(terms.secrets, alphabet, won, misses, letters, self.seconds)

    def causes(self) -> Counter[str]:
        return Counter(forfeit.cause for forfeit in self.forfeits.values())

    def _play_all(self, games: list[Game]) -> None:
        """Starts the guesser again after a timeout or a crash. A Fault from here ends the match."""
        size = BATCH if self.submission.batched else 1
        process, starts, in_a_row, ended_well = None, 0, 0, False
        try:
            for batch in (games[start : start + size] for start in range(0, len(games), size)):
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
                    raise Fault(cause, f"It {cause}", None)
            ended_well = True
        finally:
            if process:
                process.close(finished=ended_well)

    def _play_out(self, process: GuesserProcess, games: list[Game]) -> None:
        started = time.perf_counter()
        try:
            while games := self._open(games):
                answers = process.ask([game.board() for game in games], self.terms.timeout)
                for game, answer in zip(games, answers, strict=True):
                    self._move(game, answer, process.place)
        finally:
            self.seconds += time.perf_counter() - started

    def _move(self, game: Game, answer: str | Message, place: str) -> None:
        letter = normalise(answer) if isinstance(answer, str) else ""
        if letter not in self.terms.alphabet:
            cause, kind = "returned no letter", "No letter"
        elif letter in game.guesses:
            cause, kind = "repeated a letter", "Repeated letter"
        else:
            return game.play(letter, self.terms.alphabet.letters.index(letter))
        shown = repr(answer) if isinstance(answer, str) else answer["repr"]
        detail = f"{kind}: it returned {shown} for the board {game.board()[0]}"
        return self._forfeit([game], Fault(cause, detail, place))

    def _forfeit(self, games: list[Game], fault: Fault) -> None:
        forfeit = Forfeit(printable(fault.cause), fault.place, printable(str(fault)))
        self.forfeits |= dict.fromkeys(self._open(games), forfeit)

    def _open(self, games: list[Game]) -> list[Game]:
        return [game for game in games if not (game.over() or game in self.forfeits)]
