"""The evaluation's end of the pipes to one entrant: starting it, asking it, and ending it."""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, Any

import psutil

from hangman.evaluation.entrants import keeper, worker
from hangman.evaluation.entrants.names import Submission, search_path

if TYPE_CHECKING:
    from hangman.evaluation.entrants.isolation import Copy

Message = dict[str, Any]

# -P keeps our folders off the import path, and -B keeps __pycache__ out of the user's.
PYTHON = [sys.executable, "-P", "-B", "-u"]
PACKAGES = str(Path(__file__).parents[__name__.count(".")])
WORKER = f"import sys; sys.path[:0] = [{PACKAGES!r}]; from {worker.__name__} import main; main()"
POLL_SECONDS = 0.1  # between looks at whether it is still wanted
GRACE_SECONDS = 2  # for an entrant that has finished to flush its files
CHUNK = 2**16


class Fault(Exception):
    """What cost an entrant its game."""

    def __init__(self, cause: str, error: str, place: str | None = None, fatal: bool = False):
        super().__init__(error)
        self.cause = cause  # completes "it lost because it ..."
        self.place = place  # such as "ada/main.py, line 3"
        self.fatal = fatal  # whether the process is of no more use


class EntrantProcess:
    """A fresh interpreter, never a fork of this one, whose memory holds the secrets."""

    def __init__(
        self,
        submission: Submission,
        copy: "Copy | None",
        seed: int,
        log: Path,
        is_cancelled: Callable[[], bool],
    ) -> None:
        """Without a `copy` it runs in its own folder, unconfined."""
        self.submission, self.copy, self.seed = submission, copy, seed
        self.is_cancelled = is_cancelled
        # For a fault that has no place of its own: the file, and once it has loaded, the function.
        self.place = submission.name.removesuffix(f":{submission.attribute}")
        self.isolation: str | None = None  # what holds it
        self.is_solution = False  # to the challenge
        self.is_idle = False  # it has answered all that it was asked
        environment = (copy.environment() if copy else dict(os.environ)) | {
            "PYTHONHASHSEED": str(seed % 2**32),  # or the order of a set differs from run to run
            "PYTHONIOENCODING": "utf-8:backslashreplace",
            "MPLBACKEND": "agg",  # a notebook's plt.show() would wait for its window to be closed
        }
        private = str(copy.folder) if copy else ""
        with log.open("ab") as file:
            self.keeper = subprocess.Popen(
                [*PYTHON, keeper.__file__, str(os.getpid()), private, *PYTHON, "-c", WORKER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=file,
                env=environment,
                # Out of reach of Ctrl-C, on POSIX and on Windows, so that it lives to clean up.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        assert self.keeper.stdin and self.keeper.stdout
        self.requests, self.replies = self.keeper.stdin, _Lines(self.keeper.stdout)

    def load(self, training_set: bytes, seconds: float) -> Message:
        # Too long for a pipe to hold: writing it would block for ever if the worker never started.
        request = b"\n".join([json.dumps(self._orders()).encode(), training_set])
        threading.Thread(target=self._write, args=[request], daemon=True).start()
        try:
            loaded = self._receive(seconds, "load_timeout")
        except Fault as fault:
            raise Fault("could not be loaded", str(fault), fatal=True) from None
        self.place, self.is_solution = loaded["place"], loaded["is_solution"]
        return loaded

    def ask(self, request: Message, seconds: float) -> Message:
        self.tell(request)
        return self._receive(seconds, "timeout")

    def tell(self, message: Message) -> None:
        self._write(json.dumps(message).encode())

    def close(self) -> None:
        family = []
        with suppress(psutil.Error):
            family = psutil.Process(self.keeper.pid).children(recursive=True)
        if self.is_idle:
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

    def _orders(self) -> Message:
        submission, copy = self.submission, self.copy

        def own(path: Path) -> str:
            return str(copy.mirrored(path) if copy else path)

        folder, source = submission.folder, submission.module or own(submission.file or Path())
        # A file's own helpers come first, as they do under `python FILE` and in Jupyter.
        first = [] if submission.module else [own(folder), *[""] * source.endswith(".ipynb")]
        others = [own(folder) if Path(each) == folder else each for each in search_path()]
        root = Path(folder.anchor)
        return {
            "source": source,
            "is_file": not submission.module,
            "attribute": submission.attribute,
            "batched": submission.batched,
            "holds_template": submission.holds_template,
            "home": own(submission.home),
            "folder": own(folder),
            "search_path": [*first, *others],
            "seed": self.seed,
            "private": copy and str(copy.folder),
            "hidden": list(map(str, copy.hidden)) if copy else [],
            "mirrors": {own(root): str(root)} if copy else {},
            "english": copy.english() if copy else {},
        }

    def _hang_up(self, seconds: float) -> None:
        with suppress(OSError):
            self.requests.close()
        with suppress(subprocess.TimeoutExpired):
            self.keeper.wait(seconds)

    def _write(self, line: bytes) -> None:
        with suppress(OSError, ValueError):  # it has ended, and _receive will say how
            self.requests.write(line + b"\n")
            self.requests.flush()

    def _receive(self, seconds: float, key: str) -> Message:
        deadline, running, self.is_idle = time.monotonic() + seconds, self.place, False
        while (left := deadline - time.monotonic()) > 0:
            if self.is_cancelled():
                raise CancelledError
            if (line := self.replies.next(min(left, POLL_SECONDS))) is None:
                continue
            reply = _parsed(line)
            if "running" in reply:
                running = reply["running"]
            elif "isolation" in reply:
                self.isolation = self.isolation or reply["isolation"]
            elif "ended" in reply:
                error = f"{_ending(reply['ended'])} ({self.place})"
                raise Fault("crashed", error, self.place, fatal=True)
            else:
                self.is_idle = True
                if "raised" in reply:
                    raise Fault(f"raised {reply['raised']}", reply["error"], reply["place"])
                return reply
        error = f"Timeout: still running after {key}={seconds:g} seconds ({running})"
        raise Fault("timed out", error, running, fatal=True)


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


class _Lines:
    """A pipe's lines, read with a time limit, which Windows allows only by way of a thread."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.pipe, self.unread = pipe, b""
        self.chunks: SimpleQueue[bytes] = SimpleQueue()
        self.poller = select.poll() if hasattr(select, "poll") else None
        if self.poller:  # quicker than the thread, which every guess would have to wake
            self.poller.register(pipe, select.POLLIN)
        else:
            threading.Thread(target=self._listen, daemon=True).start()

    def next(self, seconds: float) -> bytes | None:
        """None if no whole line has come, and an empty line once the pipe is closed."""
        if b"\n" not in self.unread:
            chunk = self._chunk(seconds)
            if not chunk:
                return chunk
            self.unread += chunk
        line, whole, rest = self.unread.partition(b"\n")
        if not whole:
            return None
        self.unread = rest
        return line

    def close(self) -> None:
        if self.poller:  # or else the thread does, once it has stopped reading
            self.pipe.close()

    def _chunk(self, seconds: float) -> bytes | None:
        if self.poller:
            return os.read(self.pipe.fileno(), CHUNK) if self.poller.poll(1000 * seconds) else None
        try:
            return self.chunks.get(timeout=seconds)
        except Empty:
            return None

    def _listen(self) -> None:
        with self.pipe:
            while chunk := os.read(self.pipe.fileno(), CHUNK):
                self.chunks.put(chunk)
        self.chunks.put(b"")
