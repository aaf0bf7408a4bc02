"""On a fresh install, a second process compiles the kernels while this one builds the tables.

Both jobs are mostly Python, so threads would only take turns. The kernels pass through the cache.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hangman.runtime import cache
from hangman.runtime.progress import working_on
from hangman.runtime.threads import cores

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
    """Start the second process if the cache is new and there is a core to spare."""
    if not (wanted and cores() > 1 and cache.is_new()):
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
