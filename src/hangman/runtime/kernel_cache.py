"""Keeps compiled kernels in the package's cache.

This is the only file that uses numba's internals, and pyproject.toml bounds its version for it.
The public `cache=True` will not do:

- It ignores a folder that it cannot write to, however full.
- Its entries have no checksum, so a damaged one crashes the process.
- It notices changes to the kernel's own file, but not to the functions that the kernel calls.
- Reading an entry imports the whole compiler and scipy, which adds half to a warm hint's time.
"""

import inspect
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from hangman.runtime import cache
from hangman.runtime.precompile import wait_for_compiler
from hangman.runtime.progress import working_on

OPTIONS = Path(__file__).with_name("compiled.py")  # how kernels are compiled


def attach_cache(compiled: Any) -> None:
    compiled._cache = KernelCache(compiled.py_func)


class KernelCache(NullCache):
    """What a numba function asks before it compiles for new argument types, and tells after."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        wait_for_compiler()
        if (entry := cache.load(self._key(signature, context))) is None:
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(entry[0].tobytes()))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # addresses hold in this process alone
            content = np.frombuffer(dumps(result._reduce()), np.uint8)
            cache.store(self._key(signature, result.target_context), (content,))

    def _key(self, signature: Any, context: Any) -> str:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        processor, checked = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK
        source = OPTIONS.read_bytes(), *_sources(self.function, set())
        return cache.KERNEL + cache.fingerprint([versions, processor, checked, signature, *source])


class _ShowCompiling(event.Listener):
    """Tells the progress display while a kernel compiles."""

    def __init__(self) -> None:
        self.task = ExitStack()

    def on_start(self, compiling: Any) -> None:
        if _is_ours(compiling):
            self.task.enter_context(working_on("a compiled kernel"))

    def on_end(self, compiling: Any) -> None:
        if _is_ours(compiling):
            self.task.close()


def _is_ours(compiling: Any) -> bool:
    return isinstance(getattr(compiling.data["dispatcher"], "_cache", None), KernelCache)


event.register("numba:compile", _ShowCompiling())


def _sources(function: Callable[..., Any], seen: set[object]) -> Iterator[object]:
    """The function's name and file, the constants that it reads, and the same for its callees."""
    seen.add(function)
    yield from (function.__qualname__, Path(inspect.getfile(function)).read_bytes())
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        value = getattr(value, "py_func", value)  # one kernel may call another
        if inspect.isfunction(value) and value not in seen:
            yield from _sources(value, seen)
        elif isinstance(value, int | float | tuple | np.generic | np.ndarray):
            yield value
