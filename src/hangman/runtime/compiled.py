"""Compiling the CPU kernels with numba, caching them, and running them on several threads.

This is the only file that uses numba's internals, and pyproject.toml bounds its version for it.
It replaces numba's public `cache=True`, which has four problems:

- It ignores a read-only cache folder, even one that holds the entries.
- Its entries have no checksum, so a damaged one crashes the process.
- It notices changes to the kernel's own file, but not to the functions that the kernel calls.
- Reading an entry imports the whole compiler and scipy, which slows a warm hint by 50%.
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

# Decorates a function that kernels call, which is compiled into the kernel and cached with it. It
# gets no Python entry point, since that would double its compile time.
jit = register_jitable(error_model="numpy", no_cfunc_wrapper=True)
# Like `jit`, for inner loops that allocate nothing: array reference counting doubles their time.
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
    """Map `work` over `jobs`, two at a time, each with half of torch's threads.

    One job's kernels then keep the cores busy while the other job runs Python code.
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
    """Prefetch the memory at `address` into the CPU cache. The tables are far larger than it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], function_type)
        read, locality, data = int32(0), int32(3), int32(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), read, locality, data])

    return numba.void(numba.int64), emit


@intrinsic
def count_ones(_: Any, bits: Any) -> Any:
    """Count the set bits with a single popcount instruction."""
    return numba.int64(numba.int64), lambda _, builder, __, values: builder.ctpop(values[0])


class KernelCache(NullCache):
    """A numba cache backed by `runtime.cache`, with one entry per kernel and argument types."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        wait_for_compiler()
        if (entry := cache.load(self._key(signature, context))) is None:
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(entry[0].tobytes()))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # such addresses are valid only in this process
            content = np.frombuffer(dumps(result._reduce()), np.uint8)
            cache.store(self._key(signature, result.target_context), (content,))

    def _key(self, signature: Any, context: Any) -> str:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        processor, checked = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK
        source = Path(__file__).read_bytes(), *_sources(self.function, set())
        return cache.KERNEL + cache.fingerprint([versions, processor, checked, signature, *source])


class _ShowCompiling(event.Listener):
    """A numba event listener that shows a task in the progress display while a kernel compiles."""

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
    """Yield a kernel's cache key parts: its name, source file and constants, and its callees'."""
    seen.add(function)
    yield from (function.__qualname__, Path(inspect.getfile(function)).read_bytes())
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        value = getattr(value, "py_func", value)  # one kernel may call another
        if inspect.isfunction(value) and value not in seen:
            yield from _sources(value, seen)
        elif isinstance(value, int | float | tuple | np.generic | np.ndarray):
            yield value
