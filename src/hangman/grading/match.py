"""Plays the entrants' games concurrently. Every game gets a result, whatever an entrant does."""

import logging
import random
import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from rich.progress import Progress, TaskID

from hangman.evaluation.players import BOARDS_PER_CALL
from hangman.evaluation.referee import Forfeit, RefereedGame, results_of
from hangman.game import Results
from hangman.grading.isolation import Isolation, Secrets, environment
from hangman.grading.names import Submission, search_path
from hangman.grading.process import EntrantProcess, Fault, Message
from hangman.runtime.cores import cores
from hangman.runtime.errors import HangmanError
from hangman.words.alphabet import Alphabet

LOGS = "logs"  # in the report's folder
NOT_HANDED_IN, NOT_LOADED = "was not handed in", "could not be loaded"
MISPLACED = "was handed in inside a further folder, or under another name"
FATAL_IN_A_ROW = 5  # timeouts or crashes, after which the remaining games are forfeited
# The default is one worker per core, so that a timeout is as strict in a class as for one entrant.
WORKER_CAP = 8  # capped, since each worker holds an entrant's tables in memory
TRIAL_GAMES = 4  # games that an extra process replays, to check that it plays identically
MIN_SECONDS_SAVED = 1  # seconds that an extra process must be expected to save
REFRESH_SECONDS = 0.1
MOST_BARS = 10  # with more entrants than this, finished progress bars are hidden
NOTICE_SECONDS = 30  # between progress log lines, when the console is not interactive

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Terms:
    """The settings that every entrant plays under."""

    secrets: Sequence[str]
    alphabet: Alphabet
    known: Sequence[str]
    lives: int
    seed: int
    timeout: float
    load_timeout: float
    withheld: Secrets | None = None  # None turns isolation off

    def order(self) -> list[int]:
        """Shuffle the games, seeded by the secrets, so a game's position cannot leak its word."""
        games = list(range(len(self.secrets)))
        random.Random(f"{self.seed} {' '.join(self.secrets)}").shuffle(games)
        return games


class Match:
    """One entrant's games. The main process plays them in order, and extra ones from the end.

    The main process never waits, and stops early once verified extras have played all the rest.
    """

    def __init__(
        self,
        submission: Submission,
        terms: Terms,
        log: Path,
        interrupted: threading.Event,
        isolation: Isolation | None,
    ) -> None:
        self.submission, self.terms, self.log = submission, terms, log
        self.interrupted, self.isolation = interrupted, isolation
        self.rows = terms.order()
        self.games = [self._new_game(turn) for turn in range(len(self.rows))]  # in play order
        # How the entrant ran, for the report. The worker processes add entries.
        self.facts: Message = {"processes": 1, "not_played": list(submission.not_played)}
        self.is_over = False
        self.extras = 0  # the number of extra processes started
        self._played = self._played_by_extras = self._fatal_in_a_row = 0
        self._load_seconds = 0.0
        self._from_the_end = reversed(range(len(self.games)))  # shared by the extra processes
        self._verified: list[list[RefereedGame]] = []  # the games of each verified extra process
        # Without isolation, an extra process could repeat the entrant's side effects.
        self._no_extras = submission.batched or isolation is None

    @property
    def finished(self) -> int:
        """Return the number of finished games, for the progress bar."""
        played = self._played + (0 if self._no_extras else self._played_by_extras)
        return len(self.games) if self.is_over else min(played, len(self.games) - 1)

    @property
    def forfeits(self) -> dict[RefereedGame, Forfeit]:
        """Return the forfeited games, in play order."""
        return {game: game.forfeit for game in self.games if game.forfeit}

    def results(self) -> Results:
        return results_of([self.games[turn] for turn in np.argsort(self.rows)], self.facts)

    def play(self) -> None:
        self.log.touch()
        try:
            if missing := self.submission.missing:
                elsewhere = ", ".join(self.facts.pop("not_played"))
                error = "{} has no {}".format(*missing) + f", but has {elsewhere}" * bool(elsewhere)
                raise Fault(MISPLACED if elsewhere else NOT_HANDED_IN, error)
            while self._played < len(self.games):  # restart after a timeout or a crash
                with self._started() as process:
                    while process.is_alive and self._played < len(self.games):
                        self._play_next(process)
        except Fault as fault:
            for game in self.games:
                game.give_up(fault.cause, fault.error, fault.place)
        self.is_over = True

    def seconds_saved_by_extra(self) -> float:
        """Estimate the seconds that one more process would save, net of loading and trial games."""
        if self._no_extras or self.is_over or self._played < 2:
            return 0
        per_game = sum(game.seconds for game in self.games[: self._played]) / self._played
        left = (len(self.games) - self.finished) * per_game / (1 + self.extras)
        return left / 2 - self._load_seconds - TRIAL_GAMES * per_game

    def help(self) -> None:
        """Play games in an extra process, and keep them only if the entrant proves stateless.

        The process must reproduce the main process's first two games. Its state hash after the
        second must also be the same whichever games came before, both at the start and at the end.
        """
        with suppress(Fault, CancelledError), self._started(is_extra=True) as process:
            state, games = self._state_after(process, [1]), []
            if self._state_after(process, [0, 1]) == state:
                while process.is_alive and (turn := next(self._from_the_end, 0)) > self._played:
                    games.append(self._new_game(turn))
                    self._play_out(process, games[-1:])
                    self._played_by_extras += 1
                if self._state_after(process, [1]) == state:
                    self._verified.append(games)
                    return
        self._no_extras = True

    def _state_after(self, process: EntrantProcess, turns: list[int]) -> int:
        for game in map(self._new_game, turns):
            self._play_out(process, [game])
            if not process.is_alive or game.position() != self.games[game.turn].position():
                raise CancelledError
        return process.ask({"fingerprint": True}, self.terms.load_timeout)["fingerprint"]

    def _play_next(self, process: EntrantProcess) -> None:
        size = BOARDS_PER_CALL if self.submission.batched else 1
        batch = self.games[self._played : self._played + size]
        self._play_out(process, batch)
        self._played += len(batch)
        self._fatal_in_a_row = 0 if process.is_alive else self._fatal_in_a_row + 1
        if self._fatal_in_a_row == FATAL_IN_A_ROW:
            cause = f"was stopped after {FATAL_IN_A_ROW} timeouts or crashes in a row"
            raise Fault(cause, f"It {cause}")
        if self._verified and not self._no_extras:
            rest = [game for games in self._verified for game in games if game.turn >= self._played]
            if self._played + len(rest) == len(self.games):
                self.games[self._played :] = sorted(rest, key=lambda game: game.turn)
                self._played, self.facts["processes"] = len(self.games), 1 + len(self._verified)

    def _play_out(self, process: EntrantProcess, batch: list[RefereedGame]) -> None:
        started, games = time.perf_counter(), batch
        request: Message = {"seed": (self.terms.seed * len(self.games) + batch[0].turn) % 2**63}
        try:
            while games := [game for game in games if game.is_open()]:
                request["boards"] = [game.position() for game in games]
                answers = process.ask(request, self.terms.timeout)["answers"]
                for game, answer in zip(games, answers, strict=True):
                    text, shown = (
                        (answer, repr(answer)) if isinstance(answer, str) else ("", answer["repr"])
                    )
                    game.answer(text, shown, process.place)
                request = {}
            process.tell({"last_board": batch[0].position()})  # ends a solution's own game loop
        except Fault as fault:
            for game in games:
                game.give_up(fault.cause, fault.error, fault.place)
        batch[0].seconds = time.perf_counter() - started

    @contextmanager
    def _started(self, is_extra: bool = False) -> Iterator[EntrantProcess]:
        """Yield a new process that has loaded the entrant in a fresh copy of its folder."""
        submission, terms, started = self.submission, self.terms, time.perf_counter()
        copy = self.isolation.copy_for(submission) if self.isolation else None
        process = EntrantProcess(
            submission.name.removesuffix(f":{submission.attribute}"),
            environment(copy, terms.seed),
            copy.folder if copy else None,
            self.log,
            lambda: self.interrupted.is_set() or (is_extra and (self.is_over or self._no_extras)),
        )
        orders: Message = {"submission": submission, "copy": copy, "seed": terms.seed}
        orders |= {"search_path": search_path(), "training_set": list(terms.known)}
        orders["digests"] = terms.withheld.digests if terms.withheld else None
        with closing(process):
            try:
                loaded = process.ask(orders, terms.load_timeout, "load_timeout")
            except Fault as fault:
                raise Fault(NOT_LOADED, fault.error) from None
            finally:
                self.facts = process.facts | self.facts
            if loaded["refusal"] and submission.by_pattern:  # fail only this student, not the run
                raise Fault(NOT_LOADED, loaded["refusal"])
            if loaded["refusal"]:
                raise HangmanError(loaded["refusal"])
            process.place, self._load_seconds = loaded["place"], time.perf_counter() - started
            yield process

    def _new_game(self, turn: int) -> RefereedGame:
        terms = self.terms
        return RefereedGame(terms.secrets[self.rows[turn]], terms.lives, terms.alphabet, turn)


def play_all(
    submissions: list[Submission], terms: Terms, workers: int | None, folder: Path, bar: Progress
) -> dict[str, Match]:
    """Play every entrant, and return the completed matches. After Ctrl-C, some are missing."""
    (folder / LOGS).mkdir()
    interrupted, workers = threading.Event(), workers or min(max(2, cores()), WORKER_CAP)
    matches: list[Match] = []
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        copies = TemporaryDirectory(prefix="hangman-", ignore_cleanup_errors=True)
        root = Path(stack.enter_context(copies)).resolve()
        isolation = Isolation(terms.withheld, submissions, folder, root) if terms.withheld else None
        matches = [
            Match(each, terms, folder / LOGS / _log_name(number, each), interrupted, isolation)
            for number, each in enumerate(submissions, 1)
        ]
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(interrupted.set)
        running, bars = {pool.submit(match.play) for match in matches}, _Bars(bar, matches)
        while running:
            done, running = wait(running, REFRESH_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()  # raises a refusal or our own bug; a match records entrant faults
            slowest = max(matches, key=Match.seconds_saved_by_extra)
            if len(running) < workers and slowest.seconds_saved_by_extra() > MIN_SECONDS_SAVED:
                slowest.extras += 1
                running.add(pool.submit(slowest.help))
            bars.update()
    return {match.submission.name: match for match in matches if match.is_over}


class _Bars:
    """A progress bar for each entrant that has started."""

    def __init__(self, bar: Progress, matches: list[Match]) -> None:
        self.bar, self.matches, self.logged = bar, matches, time.monotonic()
        self.tasks: dict[Match, TaskID] = {}

    def update(self) -> None:
        for match in self.matches:
            if match not in self.tasks and match.log.exists():
                self.tasks[match] = self.bar.add_task(match.submission.name, total=len(match.games))
        for match, task in self.tasks.items():
            is_shown = not match.is_over or len(self.matches) <= MOST_BARS
            self.bar.update(task, completed=match.finished, visible=is_shown)
        if not self.bar.console.is_interactive and time.monotonic() > self.logged + NOTICE_SECONDS:
            self.logged = time.monotonic()
            for each in self.bar.tasks:
                if not each.finished:
                    left = f", {each.time_remaining:,.0f} s left" if each.time_remaining else ""
                    log.info(f"{each.description}: {each.completed} of {each.total} games{left}")


def _log_name(number: int, submission: Submission) -> str:
    """Name a log file. `number` separates entrants that differ only in case or punctuation."""
    return f"{number:02}_{re.sub(r'[^A-Za-z0-9]+', '_', submission.name)[-100:].strip('_')}.log"
