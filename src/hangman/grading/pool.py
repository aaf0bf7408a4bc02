"""Plays every user's guesser, several at once."""

import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from rich.progress import Progress

from hangman.grading.match import Match, Terms
from hangman.grading.names import Submission

LOGS = "logs"  # in the report's folder
USUAL_WORKERS = 8  # at most, since each holds a guesser's tables
PULSE_SECONDS = 0.1


def play_all(
    submissions: list[Submission],
    terms: Terms,
    workers: int | None,
    folder: Path,
    bar: Progress,
) -> dict[str, Match]:
    (folder / LOGS).mkdir()
    interrupted = threading.Event()
    matches = [
        Match(submission, terms, folder / LOGS / _log_name(number, submission), interrupted)
        for number, submission in enumerate(submissions, 1)
    ]
    label = submissions[0].name if len(matches) == 1 else f"{len(matches)} guessers"
    task = bar.add_task(label, total=len(matches) * len(terms.secrets))
    with _sigterm_as_exit(), ThreadPoolExecutor(workers or _usual_workers()) as pool:
        try:
            futures = [pool.submit(match.play) for match in matches]
            while wait(futures, PULSE_SECONDS).not_done:
                bar.update(task, completed=sum(match.finished for match in matches))
        finally:
            interrupted.set()
            pool.shutdown(cancel_futures=True)
    for future in futures:
        future.result()  # raises a fault of ours; a guesser's is in its match
    bar.update(task, completed=sum(match.finished for match in matches))
    return {match.submission.name: match for match in matches}


def _usual_workers() -> int:
    """One for each core, so that a time limit means the same in a class as alone."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(max(2, cores or 2), USUAL_WORKERS)


def _log_name(number: int, submission: Submission) -> str:
    """The number keeps apart names that differ only in case or punctuation."""
    return f"{number:02}_{re.sub(r'[^A-Za-z0-9]+', '_', submission.name)[-100:].strip('_')}.log"


@contextmanager
def _sigterm_as_exit() -> Iterator[None]:
    """So that the guessers' processes have gone by the time that this one has."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    usual = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
