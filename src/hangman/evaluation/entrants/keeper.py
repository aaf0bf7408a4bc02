"""The process between the evaluation and a worker. It is a script, and runs no user's code.

So it can act when neither of those can: if the worker ends, or the evaluation is killed, it ends
every process that the entrant started, and removes its private folder. It also copies what the
entrant prints to the log.
"""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import IO

import psutil

LOG_BYTES = 1_000_000
LOG_IS_FULL = b"\n[The log is full. The rest was dropped.]\n"
POLL_SECONDS = 0.05
POLLS_PER_CHILD_SCAN = 20
SET_CHILD_SUBREAPER = 36  # an option of prctl


def keep(evaluation: psutil.Process, private: str, command: list[str]) -> None:
    # On Linux the entrant's orphans become ours, even those that left for a session of their own.
    adopts = sys.platform == "linux" and not ctypes.CDLL(None).prctl(
        SET_CHILD_SUBREAPER, 1, 0, 0, 0
    )
    worker = subprocess.Popen(command, stdin=0, stdout=1, stderr=subprocess.PIPE, bufsize=0)
    copier = threading.Thread(target=_copy_to_log, args=[worker.stderr], daemon=True)
    copier.start()

    me, family = psutil.Process(), set[psutil.Process]()
    for poll in count(1):
        time.sleep(POLL_SECONDS)
        if worker.poll() is not None or not _is_alive(evaluation):
            break
        if not adopts and poll % POLLS_PER_CHILD_SCAN == 0:  # an orphan cannot be traced later
            family = {*filter(_is_alive, family), *me.children(recursive=True)}

    while family := {*filter(_is_alive, family), *me.children(recursive=True)}:
        if not _killed(family):
            break
    copier.join(1)
    with suppress(OSError):
        os.write(1, json.dumps({"ended": worker.returncode}).encode() + b"\n")
    if private:
        shutil.rmtree(private, ignore_errors=True)
        if not _is_alive(evaluation):
            with suppress(OSError):  # the last keeper finds it empty
                Path(private).parent.rmdir()
    if hasattr(os, "killpg"):
        os.killpg(me.pid, signal.SIGKILL)  # the group that it leads, itself included


def _killed(processes: set[psutil.Process]) -> bool:
    """Whether any of them has gone."""
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    return bool(psutil.wait_procs(processes, timeout=1)[0])


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _copy_to_log(printed: IO[bytes]) -> None:
    room = LOG_BYTES - len(LOG_IS_FULL) - os.fstat(2).st_size  # a restart adds to the same log
    while chunk := printed.read(2**16):
        if room >= 0:
            with suppress(OSError):  # a full disk must not stall the entrant
                os.write(2, chunk if len(chunk) <= room else chunk[:room] + LOG_IS_FULL)
        room -= len(chunk)


if __name__ == "__main__":
    keep(psutil.Process(int(sys.argv[1])), sys.argv[2], sys.argv[3:])
