"""Sharing the cores, before torch is imported: idle threads, and compiling in a second process."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hangman.runtime import cache
from hangman.runtime.console import working_on

# Each says how long OpenMP's idle threads spin, in one runtime or another.
WAIT_SETTINGS = {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME", "KMP_LIBRARY"}


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def yield_idle_cores() -> None:
    """Make torch's idle threads sleep, unless the user has said how they wait.

    By default they spin. If another program holds a core, a spinning thread then takes the time of
    the very thread that it waits for, and two threads train slower than one.
    """
    if not WAIT_SETTINGS & os.environ.keys():
        os.environ["OMP_WAIT_POLICY"] = "passive"


# A late board, so that every stage of the engine runs, and a list too short to cost anything.
SMALL_HINT = """
import gc, os
gc.disable()
from hangman import Guesser
Guesser.load(words=["ladder", "hammer"]).hint("_a__er", "st")
os._exit(0)
"""

_compilers: list[subprocess.Popen[bytes]] = []


@contextmanager
def compiling_ahead(wanted: bool = True) -> Iterator[None]:
    """On a fresh install, a second process compiles the kernels while this one builds the tables.

    Both jobs are mostly Python, so threads would only take turns.
    """
    keeps_to_one = cores() == 1 or os.environ.get("OMP_NUM_THREADS") == "1"
    if not (wanted and not keeps_to_one and cache.is_new()):
        yield
        return
    # If it fails, this process compiles for itself, and reports whatever went wrong.
    quiet, alone = subprocess.DEVNULL, os.environ | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", SMALL_HINT]
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, env=alone) as compiler:
        _compilers.append(compiler)
        try:
            yield
        finally:
            _compilers.remove(compiler)
            compiler.kill()


def wait_for_compiler() -> None:
    for compiler in _compilers:
        if compiler.poll() is None:
            with working_on("the compiled kernels"):
                compiler.wait()
