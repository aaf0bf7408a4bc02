"""Starts an entrant's processes, exchanges messages with them, and stops them.

Run as a script, this file is the keeper: the worker's supervising parent. It runs no user code, so
it can clean up when the worker is stuck or the evaluation has been killed.
"""

import ctypes
import json
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO, Any

import psutil

Message = dict[str, Any]

# -P keeps our folders off the import path, and -B keeps __pycache__ out of the user's folders.
PYTHON = [sys.executable, "-P", "-B", "-u"]
PACKAGES = str(Path(__file__).parents[2])
WORKER = f"import sys; sys.path[:0] = [{PACKAGES!r}]; import {__package__}.worker as w; w.main()"
POLL_SECONDS = 0.05
POLLS_PER_CHILD_SCAN = 20
GRACE_SECONDS = 2  # for an entrant that has finished to flush its files
LOG_BYTES = 1_000_000
LOG_IS_FULL = b"\n[The log is full. The rest was dropped.]\n"
SET_CHILD_SUBREAPER = 36  # an option of prctl


class Fault(Exception):
    """An entrant's failure, such as a timeout, crash or exception, that forfeits a game."""

    def __init__(self, cause: str, error: str, place: str | None = None) -> None:
        self.cause = cause  # completes "it lost because it ..."
        self.error = error  # what happened, and where
        self.place = place  # such as "ada/main.py, line 3"


class EntrantProcess:
    """A worker in a fresh interpreter. A fork would inherit the secrets in this process's memory.

    Requests are pickled. Replies are JSON lines, because unpickling could run an entrant's code.
    """

    def __init__(
        self,
        place: str,
        environment: dict[str, str],
        private: Path | None,
        log: Path,
        is_cancelled: Callable[[], bool],
    ) -> None:
        """Start the worker. `place` is faults' default location; `private` is deleted at exit."""
        self.place, self.is_cancelled = place, is_cancelled
        self.facts: Message = {}  # what the worker reports about how the entrant runs
        self.is_alive, self.deadline = True, math.inf
        with log.open("ab") as file:
            self.keeper = subprocess.Popen(
                [*PYTHON, __file__, str(os.getpid()), private or "", *PYTHON, "-c", WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=file,
                env=environment,
                # Shield the keeper from Ctrl-C, on POSIX and Windows, so that it can clean up.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self.keeper.stdin and self.keeper.stdout
        self.requests, self.replies = self.keeper.stdin, self.keeper.stdout
        threading.Thread(target=self._watch, daemon=True).start()

    def ask(self, request: Message, seconds: float, key: str = "timeout") -> Message:
        """Return the reply to `request`, or raise `Fault`. `key` names the timeout's setting."""
        self.deadline = deadline = time.monotonic() + seconds
        self.tell(request)
        running = self.place
        while "running" in (reply := self._read()) or "facts" in reply:
            running = reply.get("running", running)
            self.facts |= reply.get("facts", {})
        self.deadline = math.inf
        is_late = time.monotonic() > deadline
        self.is_alive = not is_late and "ended" not in reply
        if self.is_cancelled():
            raise CancelledError
        if is_late:
            error = f"Timeout: still running after {key}={seconds:g} seconds ({running})"
            raise Fault("timed out", error, running)
        if "ended" in reply:
            error = f"Crash: its process {_ending(reply['ended'])} ({self.place})"
            raise Fault("crashed", error, self.place)
        if "raised" in reply:
            raise Fault(f"raised {reply['raised']}", reply["error"], reply["place"])
        return reply

    def tell(self, request: Message) -> None:
        with suppress(OSError):  # the worker has exited, and the next reply will say how
            pickle.dump(request, self.requests)
            self.requests.flush()

    def close(self) -> None:
        family = _descendants(self.keeper.pid)  # list these before they are orphaned
        self.deadline = time.monotonic() + (GRACE_SECONDS if self.is_alive else 0)
        with suppress(OSError):
            self.requests.close()  # the worker exits at end of input
        self.keeper.wait()
        _kill(family)
        self.replies.close()

    def _read(self) -> Message:
        with suppress(ValueError):
            if isinstance(reply := json.loads(self.replies.readline().decode()), dict):
                return reply
        return {"ended": None}

    def _watch(self) -> None:
        """Kill the worker on timeout or cancellation, which also unblocks any wait on its pipes."""
        while self.keeper.poll() is None:
            if time.monotonic() > self.deadline or self.is_cancelled():
                _kill(_descendants(self.keeper.pid))
            time.sleep(POLL_SECONDS)
        _kill_group(self.keeper.pid)  # in case the keeper itself was killed


def _ending(status: int | None) -> str:
    if status is None:
        return "stopped answering"
    if status < 0:
        return f"was ended by signal {-status}, {signal.strsignal(-status)}"
    return f"exited with status {status}"


def keep(evaluation: psutil.Process, private: str, command: list[str]) -> None:
    """Run the worker. When it or the evaluation exits, kill all descendants and delete the copy."""
    # On Linux, become a subreaper to adopt the entrant's orphans, even those in a new session.
    adopts = sys.platform == "linux" and not ctypes.CDLL(None).prctl(
        SET_CHILD_SUBREAPER, 1, 0, 0, 0
    )
    # multiprocessing makes its sockets in TMPDIR, and a socket's path has at most 104 bytes.
    shortcut = Path(f"/tmp/hangman{os.urandom(6).hex()}")
    if private and os.name == "posix" and len(private) > 60:
        with suppress(OSError):
            shortcut.symlink_to(Path(private, "tmp"))
            os.environ["TMPDIR"] = str(shortcut)
    worker = subprocess.Popen(command, stdin=0, stdout=1, stderr=subprocess.PIPE, bufsize=0)
    copier = threading.Thread(target=_copy_to_log, args=[worker.stderr], daemon=True)
    copier.start()

    me, family = os.getpid(), set[psutil.Process]()
    for poll in count(1):
        time.sleep(POLL_SECONDS)
        if worker.poll() is not None or not is_running(evaluation):
            break
        if not adopts and poll % POLLS_PER_CHILD_SCAN == 0:  # an orphan cannot be traced later
            family = {*filter(is_running, family), *_descendants(me)}

    while family := {*filter(is_running, family), *_descendants(me)}:
        _kill(family)
        gone, _ = psutil.wait_procs(family, timeout=1)
        if not gone:
            break
    copier.join(1)
    with suppress(OSError):
        os.write(1, json.dumps({"ended": worker.returncode}).encode() + b"\n")
    if private:
        shutil.rmtree(private, ignore_errors=True)
        shortcut.unlink(missing_ok=True)
        if not is_running(evaluation):
            with suppress(OSError):  # the last keeper finds it empty
                Path(private).parent.rmdir()
    _kill_group(me)


def _copy_to_log(printed: IO[bytes]) -> None:
    room = LOG_BYTES - len(LOG_IS_FULL) - os.fstat(2).st_size  # a restart adds to the same log
    while chunk := printed.read(2**16):
        if room >= 0:
            with suppress(OSError):  # a full disk must not stall the entrant
                os.write(2, chunk if len(chunk) <= room else chunk[:room] + LOG_IS_FULL)
        room -= len(chunk)


def is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def _kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _kill_group(leader: int) -> None:
    with suppress(OSError, AttributeError):  # Windows has no groups
        os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    keep(psutil.Process(int(sys.argv[1])), sys.argv[2], sys.argv[3:])
