"""Compiling the CPU kernels with numba, caching them, and running them on several threads.

This is the only file that uses numba's internals, and pyproject.toml bounds its version for it.
The public `cache=True` will not do:

- It ignores a folder that it cannot write to, however full.
- Its entries have no checksum, so a damaged one crashes the process.
- It notices changes to the kernel's own file, but not to the functions that the kernel calls.
- Reading an entry imports the whole compiler and scipy, which adds half to a warm hint's time.
"""

import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
import torch
from llvmlite import ir
from numba.core import event
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import intrinsic, register_jitable
from torch import Tensor

from hangman.runtime import cache
from hangman.runtime.console import working_on
from hangman.runtime.cores import wait_for_compiler

BLOCKS_PER_THREAD = 16  # boards differ in cost, so equal halves would leave a thread idle
SMALLEST_BLOCK = 8

Job = TypeVar("Job")

# For the functions that kernels call. They are compiled into the kernel and cached with it. They
# get no entry point for Python, which would take as long to compile as they do.
jit = register_jitable(error_model="numpy", no_cfunc_wrapper=True)
# The same for inner loops that allocate nothing: counting references to arrays doubles their time.
jit_no_alloc = register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=False)

# A forked child inherits OpenMP's pool without its workers, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def kernel(function: Callable[..., None]) -> Any:
    """Compile `function(start, stop, …)`, which handles the boards from `start` to `stop`."""
    compiled = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    compiled._cache = KernelCache(function)
    return compiled


def run(compiled: Any, boards: int, *arguments: object, block: int = SMALLEST_BLOCK) -> None:
    """Run a kernel on as many threads as torch uses, `block` boards or more at a time."""
    arrays = [a.contiguous().numpy() if isinstance(a, Tensor) else a for a in arguments]
    threads = torch.get_num_threads()
    size = max(block, boards // (threads * BLOCKS_PER_THREAD))
    if threads == 1 or boards <= size:
        compiled(0, boards, *arrays)
        return
    # Plain threads, because numba's own pool cannot be entered by two callers at once.
    starts = iter(range(0, boards, size))

    def work() -> None:
        for start in starts:
            compiled(start, min(start + size, boards), *arrays)

    with ThreadPoolExecutor(threads - 1) as pool:
        helpers = [pool.submit(work) for _ in range(threads - 1)]
        work()
        for helper in helpers:
            helper.result()


def map_on_two_threads(work: Callable[[Job], Tensor], jobs: Sequence[Job]) -> list[Tensor]:
    """`map`, two jobs at a time, each with half of torch's threads.

    One job's kernels then fill the cores while the other takes its small steps in Python.
    """
    threads = torch.get_num_threads()
    if threads == 1 or len(jobs) == 1:
        return list(map(work, jobs))

    def take_half() -> None:
        torch.get_num_threads()  # a thread's first call resets its count
        torch.set_num_threads((threads + 1) // 2)

    try:
        with ThreadPoolExecutor(2, initializer=take_half) as pool:
            return list(pool.map(work, jobs))
    finally:
        torch.set_num_threads(threads)  # the last count set is what new threads start with


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Ask the CPU for memory that is about to be read. The tables far outgrow its caches."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], shape)
        read, keep_near, data = number(0), number(3), number(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), read, keep_near, data])

    return numba.void(numba.int64), emit


@intrinsic
def count_ones(_: Any, bits: Any) -> Any:
    """The number of set bits, as one instruction."""
    return numba.int64(numba.int64), lambda _, builder, __, values: builder.ctpop(values[0])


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
        source = Path(__file__).read_bytes(), *_sources(self.function, set())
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
