"""Plays one entrant against the secrets. Whatever it does, every game gets a result."""

import json
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hangman.evaluation.entrants.isolation import Isolation, Secrets
from hangman.evaluation.entrants.names import Submission, printable
from hangman.evaluation.entrants.process import EntrantProcess, Fault, Message
from hangman.game import Results
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import PAD, Alphabet, is_letter, normalise

FATAL_IN_A_ROW = 5  # timeouts or crashes, after which the remaining games are forfeited
BATCH = 1024  # games that a batched entrant plays at once
NOT_HANDED_IN = "was not handed in"
TRIAL_GAMES = 4  # that an extra process replays, to show that it plays the same


@dataclass(frozen=True)
class Terms:
    """What is the same for every entrant."""

    secrets: Sequence[str]
    alphabet: Alphabet
    known: Sequence[str]
    lives: int
    seed: int
    timeout: float
    load_timeout: float
    withheld: Secrets | None = None  # None turns isolation off

    @cached_property
    def training_set(self) -> bytes:
        return json.dumps(self.known).encode()

    def order(self) -> list[int]:
        """Shuffled with the secrets as the key, so that a game's turn says nothing of its word."""
        games = list(range(len(self.secrets)))
        random.Random(f"{self.seed} {' '.join(self.secrets)}").shuffle(games)
        return games

    @property
    def forfeit_misses(self) -> int:
        """The most that any game could cost, so that giving one up never pays."""
        return min(self.lives, len(self.alphabet))


@dataclass(frozen=True)
class Forfeit:
    cause: str  # completes "it lost because it ..."
    place: str | None  # the file and the line
    error: str  # what happened, and where


class Game:
    """On strings, since `Games.step` takes as long for one board as for hundreds."""

    def __init__(self, secret: str, lives: int, turn: int) -> None:
        self.secret, self.lives, self.turn = secret, lives, turn
        self.guesses, self.hidden = "", set(filter(is_letter, secret))
        self.forfeit: Forfeit | None = None
        self.seconds = 0.0

    def board(self) -> tuple[str, str, int]:
        mask = "".join("_" if each in self.hidden else each for each in self.secret)
        return mask, self.guesses, 0 if self.forfeit else self.lives

    def play(self, letter: str) -> None:
        self.guesses += letter
        self.lives -= letter not in self.hidden
        self.hidden.discard(letter)

    def give_up(self, fault: Fault) -> None:
        if self.is_open():
            self.forfeit = Forfeit(printable(fault.cause), fault.place, printable(str(fault)))

    def is_open(self) -> bool:
        return bool(self.hidden and self.lives and not self.forfeit)


class Match:
    """One process plays the games in turn. Extra ones may take games from the far end."""

    def __init__(
        self,
        submission: Submission,
        terms: Terms,
        log: Path,
        interrupted: threading.Event,
        isolation: Isolation | None = None,
    ) -> None:
        self.submission, self.terms, self.log = submission, terms, log
        self.interrupted, self.isolation = interrupted, isolation
        self.rows = terms.order()
        self.games = [self._deal(turn) for turn in range(len(self.rows))]  # by turn
        self.facts: dict[str, Any] = {}  # how it ran, for the report
        self.is_over = False
        self.extras = 0  # processes that were started to help
        self._load_seconds = 0.0
        self._turns = threading.Condition()
        self._played, self._front, self._back = 0, 0, len(self.games)
        self._shared: list[Game] = []  # what the extra processes have played
        self._unproven = 0  # extra processes whose games may yet be thrown away
        # Unconfined, it may have effects that a second process would repeat.
        self._alone = submission.batched or isolation is None

    @property
    def finished(self) -> int:
        """How many games, for a progress bar."""
        return len(self.games) if self.is_over else self._played + len(self._shared)

    @property
    def forfeits(self) -> dict[Game, Forfeit]:
        """In the order of play."""
        return {game: game.forfeit for game in self.games if game.forfeit}

    def causes(self) -> Counter[str]:
        return Counter(forfeit.cause for forfeit in self.forfeits.values())

    def results(self) -> Results:
        terms, alphabet = self.terms, self.terms.alphabet
        games = [self.games[turn] for turn in np.argsort(self.rows)]
        letters = np.full((len(games), len(alphabet)), PAD, np.int16)
        for row, game in zip(letters, games, strict=True):
            row[: len(game.guesses)] = list(map(alphabet.letters.index, game.guesses))
        won = np.array([not game.hidden for game in games])
        misses = [terms.forfeit_misses if g.forfeit else terms.lives - g.lives for g in games]
        seconds = sum(game.seconds for game in games)
        return Results(terms.secrets, alphabet, won, np.array(misses, np.int16), letters, seconds)

    def play(self) -> None:
        self.log.touch()
        try:
            if missing := self.submission.missing:
                raise Fault(NOT_HANDED_IN, "{} has no {}".format(*missing))
            self._play_in_turn()
        except Fault as fault:
            for game in self.games:
                game.give_up(fault)
        self.is_over = True

    def seconds_to_gain(self) -> float:
        """What one more process would save, less what it costs to start and to try."""
        if self._alone or self.is_over or self._played < 2:
            return 0
        per_game = sum(game.seconds for game in self.games[: self._played]) / self._played
        left = (self._back - self._front) * per_game / (1 + self.extras)
        return left / 2 - self._load_seconds - TRIAL_GAMES * per_game

    def help(self) -> None:
        """Plays in an extra process, whose games count only if the entrant keeps no state.

        It must replay some games as the first process played them. And after a given game it must
        be in the same state, whichever games came before: at the start, and again at the end.
        """
        try:
            with self._started(lambda: self.is_over or self._alone) as process:
                state = self._state_after(process, [1])
                if self._state_after(process, [0, 1]) == state:
                    return self._play_from_the_end(process, state)
        except (Fault, CancelledError):
            pass
        except BaseException:
            self._play_alone()  # or the first process would wait for this one for ever
            raise
        return self._play_alone()

    def _play_in_turn(self) -> None:
        """Starts the entrant again after a timeout or a crash. A Fault from here ends the match."""
        batches, in_a_row = self._batches(), 0
        batch = next(batches)
        while batch:
            with self._started(lambda: False) as process:
                while batch:
                    is_alive = self._play_out(process, batch)
                    self._played += len(batch)
                    in_a_row = 0 if is_alive else in_a_row + 1
                    if in_a_row == FATAL_IN_A_ROW:
                        cause = f"was stopped after {FATAL_IN_A_ROW} timeouts or crashes in a row"
                        raise Fault(cause, f"It {cause}")
                    batch = next(batches, [])
                    if not is_alive:
                        break

    def _batches(self) -> Iterator[list[Game]]:
        """The first process's games, until it meets those that the extra ones have played."""
        size = BATCH if self.submission.batched else 1
        for start in range(0, len(self.games), size):
            with self._turns:
                if start >= self._back:
                    self._turns.wait_for(lambda: self._alone or not self._unproven)
                    if not self._alone:
                        self.games[start:] = sorted(self._shared, key=lambda game: game.turn)
                        return
                self._front = start + size
            yield self.games[start : start + size]

    def _play_from_the_end(self, process: EntrantProcess, state: int) -> None:
        with self._turns:
            self._unproven += 1
        while game := self._take_last():
            if not self._play_out(process, [game]):
                return self._play_alone()
            with self._turns:
                self._shared += [] if self._alone else [game]
        if self._state_after(process, [1]) != state:
            return self._play_alone()
        with self._turns:
            self._unproven -= 1
            self.facts["processes"] += 1
            return self._turns.notify_all()

    def _take_last(self) -> Game | None:
        with self._turns:
            if self._alone or self._back <= self._front:
                return None
            self._back -= 1
            return self._deal(self._back)

    def _play_alone(self) -> None:
        """Throws away all that the extra processes played, unless the match is over already."""
        with self._turns:
            if not self.is_over:
                self._alone, self._shared, self.facts["processes"] = True, [], 1
                self._turns.notify_all()

    def _state_after(self, process: EntrantProcess, turns: list[int]) -> int:
        for game in map(self._deal, turns):
            first = self.games[game.turn]
            if not self._play_out(process, [game]) or game.board() != first.board():
                raise CancelledError
        return process.ask({"fingerprint": True}, self.terms.load_timeout)["fingerprint"]

    @contextmanager
    def _started(self, is_unwanted: Callable[[], bool]) -> Iterator[EntrantProcess]:
        """A process that has loaded the entrant, in a fresh copy of its folder."""
        submission, terms, started = self.submission, self.terms, time.perf_counter()
        copy = self.isolation.copy_for(submission) if self.isolation else None
        process = EntrantProcess(
            submission,
            copy,
            terms.seed,
            self.log,
            lambda: self.interrupted.is_set() or is_unwanted(),
        )
        try:
            loaded: Message = {}
            try:
                loaded = process.load(terms.training_set, terms.load_timeout)
            finally:
                self._load_seconds = time.perf_counter() - started
                self.facts = self.facts or _facts(process, loaded)
            if loaded["unfit"] is not None:
                # One student's slip must not stop the class.
                refusal = submission.unfit(loaded["unfit"])
                if submission.by_pattern:
                    raise Fault("could not be loaded", refusal)
                raise HangmanError(refusal)
            yield process
        finally:
            process.close()

    def _play_out(self, process: EntrantProcess, batch: list[Game]) -> bool:
        """Whether the process is still of use."""
        started, games = time.perf_counter(), batch
        request: Message = {"seed": (self.terms.seed * len(self.games) + batch[0].turn) % 2**63}
        try:
            while games := [game for game in games if game.is_open()]:
                request["boards"] = [game.board() for game in games]
                answers = process.ask(request, self.terms.timeout)["answers"]
                for game, answer in zip(games, answers, strict=True):
                    self._move(game, answer, process.place)
                request = {}
            if process.is_solution:
                process.tell({"last_board": batch[0].board()})
        except Fault as fault:
            for game in games:
                game.give_up(fault)
            return not fault.fatal
        finally:
            batch[0].seconds = time.perf_counter() - started
        return True

    def _move(self, game: Game, answer: str | Message, place: str) -> None:
        letter = normalise(answer) if isinstance(answer, str) else ""
        if letter not in self.terms.alphabet:
            cause, kind = "returned no letter", "No letter"
        elif letter in game.guesses:
            cause, kind = "repeated a letter", "Repeated letter"
        else:
            return game.play(letter)
        shown = repr(answer) if isinstance(answer, str) else answer["repr"]
        error = f"{kind}: it returned {shown} for the board {game.board()[0]} ({place})"
        return game.give_up(Fault(cause, error, place))

    def _deal(self, turn: int) -> Game:
        return Game(self.terms.secrets[self.rows[turn]], self.terms.lives, turn)


def _facts(process: EntrantProcess, loaded: Message) -> dict[str, Any]:
    submission, trimmed = process.submission, process.copy.trimmed if process.copy else []
    return {
        "isolation": process.isolation,
        "trimmed_files": [printable(f.relative_to(submission.home).as_posix()) for f in trimmed],
        "names_trimmed_file": any(submission.has(re.escape(file.name)) for file in trimmed),
        "training_set_removed": loaded.get("training_set_removed", 0),
        "passed_over": list(map(printable, loaded.get("passed_over", []))),
        "failed_statements": list(map(printable, loaded.get("failed_statements", []))),
        "not_played": list(submission.not_played),
        "processes": 1,
    }
