"""The evaluation's end of the pipes to one guesser: starting it, asking it, and ending it."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from hangman.grading.lines import Lines
from hangman.grading.names import Submission, search_path

Message = dict[str, Any]

HERE = Path(__file__).parent
# -P keeps this folder off the import path, and -B keeps __pycache__ out of the user's.
PYTHON = [sys.executable, "-P", "-B", "-u"]
PULSE_SECONDS = 0.1  # between looks at whether the evaluation was interrupted
GRACE_SECONDS = 2  # for a guesser that has finished to flush its files


class Fault(Exception):
    """What cost a guesser its game."""

    def __init__(self, cause: str, detail: str, place: str | None, fatal: bool = False) -> None:
        super().__init__(f"{detail} ({place})" if place else detail)
        self.cause = cause  # completes "it lost because it ..."
        self.place = place  # such as "ada/main.py, line 3"
        self.fatal = fatal  # whether the process is of no more use


class GuesserProcess:
    """A fresh interpreter, never a fork of this one, whose memory holds the secrets."""

    def __init__(
        self, submission: Submission, seed: int, log: Path, interrupted: threading.Event
    ) -> None:
        self.submission, self.seed, self.interrupted = submission, seed, interrupted
        # For a fault that has no place of its own: the file, and once it has loaded, the function.
        self.place = submission.name.rpartition(":")[0]
        environment = os.environ | {
            "PYTHONHASHSEED": str(seed % 2**32),  # or the order of a set differs from run to run
            "PYTHONIOENCODING": "utf-8:backslashreplace",
            "MPLBACKEND": "agg",  # a notebook's plt.show() would wait for its window to be closed
        }
        worker = [*PYTHON, str(HERE / "worker.py")]
        with log.open("ab") as file:
            self.keeper = subprocess.Popen(
                [*PYTHON, str(HERE / "keeper.py"), str(os.getpid()), *worker],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=file,
                env=environment,
                # Out of reach of Ctrl-C, on POSIX and on Windows, so that it lives to clean up.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self.keeper.stdin and self.keeper.stdout
        self.requests, self.replies = self.keeper.stdin, Lines(self.keeper.stdout)

    def load(self, training_set: bytes, seconds: float) -> None:
        submission = self.submission
        orders = {
            "source": submission.source,
            "attribute": submission.attribute,
            "is_file": submission.is_file,
            "batched": submission.batched,
            "folder": str(submission.folder),
            "search_path": search_path(),
            "seed": self.seed,
        }
        # Too long for a pipe to hold: writing it would block for ever if the worker never started.
        request = b"\n".join([json.dumps(orders).encode(), training_set])
        threading.Thread(target=self._send, args=[request], daemon=True).start()
        try:
            self.place = self._receive(seconds, "load_timeout")["place"] or self.place
        except Fault as fault:
            raise Fault("could not be loaded", str(fault), None, fatal=True) from None

    def ask(self, boards: list[tuple[str, str, int]], seconds: float) -> list[str | Message]:
        """An answer for each `(mask, guessed, lives)`: a text, or the `repr` of something else."""
        self._send(json.dumps(boards).encode())
        return self._receive(seconds, "timeout")["answers"]

    def close(self, finished: bool) -> None:
        family = []
        with suppress(psutil.Error):
            family = psutil.Process(self.keeper.pid).children(recursive=True)
        if finished:
            self._hang_up(GRACE_SECONDS)
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        self._hang_up(GRACE_SECONDS)  # once the worker has gone, the keeper ends what is left
        if hasattr(os, "killpg"):  # in case the keeper itself was killed
            with suppress(OSError):
                os.killpg(self.keeper.pid, signal.SIGKILL)
        self.keeper.kill()
        self.keeper.wait()
        self.replies.close()

    def _hang_up(self, seconds: float) -> None:
        with suppress(OSError):
            self.requests.close()
        with suppress(subprocess.TimeoutExpired):
            self.keeper.wait(seconds)

    def _send(self, line: bytes) -> None:
        with suppress(OSError, ValueError):  # it has ended, and _receive will say how
            self.requests.write(line + b"\n")
            self.requests.flush()

    def _receive(self, seconds: float, key: str) -> Message:
        deadline, running = time.monotonic() + seconds, None
        while (left := deadline - time.monotonic()) > 0:
            if self.interrupted.is_set():
                raise CancelledError
            if (line := self.replies.next(min(left, PULSE_SECONDS))) is None:
                continue
            reply = _parsed(line)
            if "running" in reply:
                running = reply["running"]
            elif "ended" in reply:
                raise Fault("crashed", _ending(reply["ended"]), self.place, fatal=True)
            elif "raised" in reply:
                kind, place = reply["raised"], reply["place"] or self.place
                raise Fault(f"raised {kind}", f"{kind}: {reply['text']}".removesuffix(": "), place)
            else:
                return reply
        detail = f"Timeout: still running after {key}={seconds:g} seconds"
        raise Fault("timed out", detail, running or self.place, fatal=True)


def _parsed(line: bytes) -> Message:
    with suppress(ValueError):
        if isinstance(reply := json.loads(line.decode()), dict):
            return reply
    return {"ended": None}


def _ending(status: int | None) -> str:
    if status is None:
        return "Crash: its process stopped answering"
    if status < 0:
        return f"Crash: its process was ended by signal {-status}, {signal.strsignal(-status)}"
    return f"Crash: its process exited with status {status}"
