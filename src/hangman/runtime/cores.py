"""CPU setup before torch is imported: how idle threads wait, and compiling in a second process."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hangman.runtime import cache
from hangman.runtime.console import working_on

# The environment variables that set how long idle threads spin, across OpenMP runtimes.
WAIT_SETTINGS = {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME", "KMP_LIBRARY"}


def cores() -> int:
    """Return the number of CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def yield_idle_cores() -> None:
    """Make torch's idle threads sleep, unless the user has set an OpenMP wait policy.

    By default they spin. If another program occupies a core, a spinning thread takes CPU time from
    the thread that it is waiting for, and two threads train slower than one.
    """
    if not WAIT_SETTINGS & os.environ.keys():
        os.environ["OMP_WAIT_POLICY"] = "passive"


# The warm-up script. A late board runs every stage of the engine, and a two-word list builds fast.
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
    """On an empty cache, compile the kernels in a second process while this one builds tables.

    Both jobs are mostly Python, so threads would contend for the GIL.
    """
    single_core = cores() == 1 or os.environ.get("OMP_NUM_THREADS") == "1"
    if not (wanted and not single_core and cache.is_new()):
        yield
        return
    # If the child fails, this process compiles the kernels itself and reports any error.
    quiet, child_env = subprocess.DEVNULL, os.environ | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", SMALL_HINT]
    with subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, env=child_env
    ) as compiler:
        _compilers.append(compiler)
        try:
            yield
        finally:
            _compilers.remove(compiler)
            compiler.kill()


def wait_for_compiler() -> None:
    """Block until the process of `compiling_ahead` has finished, if one is running."""
    for compiler in _compilers:
        if compiler.poll() is None:
            with working_on("the compiled kernels"):
                compiler.wait()
