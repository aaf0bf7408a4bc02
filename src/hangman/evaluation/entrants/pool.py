"""Plays every entrant, several at once."""

import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from rich.progress import Progress, TaskID

from hangman.evaluation.entrants.isolation import Isolation
from hangman.evaluation.entrants.match import Match, Terms
from hangman.evaluation.entrants.names import Submission

LOGS = "logs"  # in the report's folder
USUAL_WORKERS = 8  # at most, since each holds an entrant's tables
POLL_SECONDS = 0.1
WORTH_A_PROCESS = 1  # second
MOST_BARS = 10  # in a larger class, a student's bar goes once it is full
NOTICE_SECONDS = 30  # between lines of progress, where no bar can move

log = logging.getLogger(__name__)


def play_all(
    submissions: list[Submission], terms: Terms, workers: int | None, folder: Path, bar: Progress
) -> dict[str, Match]:
    """The matches that were played to their end: after Ctrl-C, that is not all of them."""
    (folder / LOGS).mkdir()
    interrupted, workers = threading.Event(), workers or _usual_workers()
    with ExitStack() as stack:
        stack.enter_context(_sigterm_as_exit())
        isolation = None
        if terms.withheld:
            isolation = Isolation(terms.withheld, submissions, folder)
            stack.enter_context(closing(isolation))
        matches = [
            Match(each, terms, folder / LOGS / _log_name(number, each), interrupted, isolation)
            for number, each in enumerate(submissions, 1)
        ]
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(interrupted.set)
        with suppress(KeyboardInterrupt):
            _supervise(matches, pool, workers, _Bars(bar, matches))
    return {match.submission.name: match for match in matches if match.is_over}


def _supervise(matches: list[Match], pool: ThreadPoolExecutor, workers: int, bars: "_Bars") -> None:
    running = {pool.submit(match.play) for match in matches}
    while running:
        done, running = wait(running, POLL_SECONDS, FIRST_EXCEPTION)
        for future in done:
            future.result()  # raises a refusal, or a fault of ours; an entrant's is in its match
        if len(running) < workers:
            slowest = max(matches, key=Match.seconds_to_gain)
            if slowest.seconds_to_gain() > WORTH_A_PROCESS:
                slowest.extras += 1
                running.add(pool.submit(slowest.help))
        bars.update()


class _Bars:
    """A bar for each entrant that has started."""

    def __init__(self, bar: Progress, matches: list[Match]) -> None:
        self.bar, self.matches, self.told = bar, matches, time.monotonic()
        self.tasks: dict[Match, TaskID] = {}

    def update(self) -> None:
        for match in self.matches:
            if match not in self.tasks and match.log.exists():
                self.tasks[match] = self.bar.add_task(match.submission.name, total=len(match.games))
        for match, task in self.tasks.items():
            is_shown = not match.is_over or len(self.matches) <= MOST_BARS
            self.bar.update(task, completed=match.finished, visible=is_shown)
        if not self.bar.console.is_interactive and time.monotonic() > self.told + NOTICE_SECONDS:
            self.told = time.monotonic()
            for each in self.bar.tasks:
                if not each.finished:
                    left = f", {each.time_remaining:,.0f} s left" if each.time_remaining else ""
                    log.info(f"{each.description}: {each.completed} of {each.total} games{left}")


def _usual_workers() -> int:
    """One for each core, so that a time limit means the same in a class as alone."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(max(2, cores or 2), USUAL_WORKERS)


def _log_name(number: int, submission: Submission) -> str:
    """The number keeps apart names that differ only in case or punctuation."""
    return f"{number:02}_{re.sub(r'[^A-Za-z0-9]+', '_', submission.name)[-100:].strip('_')}.log"


@contextmanager
def _sigterm_as_exit() -> Iterator[None]:
    """So that the entrants' processes have gone by the time that this one has."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
