"""How the CPU kernels are compiled, cached and spread over threads."""

import logging
import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import torch
import xxhash
from llvmlite import ir
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from torch import Tensor

from hangman.storage.cache import cache_folder, fingerprint

log = logging.getLogger(__name__)

PACKAGE = Path(__file__).parents[1]
KERNEL_SOURCES = ("devices/compiled.py", "words/keys.py", "spelling/automaton.py", "search/*.py")
BLOCKS_PER_THREAD = 16  # boards differ in cost, so equal halves would leave a thread idle
SMALLEST_BLOCK = 8

Job = TypeVar("Job")

# For what kernels call. It is compiled into them, and cached with them.
jit = numba.njit(error_model="numpy")
# For inner loops that allocate nothing: counting references to arrays would double their time.
jit_no_alloc = numba.njit(error_model="numpy", _nrt=False)


# A forked child inherits OpenMP's pool without its workers, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class CheckedFiles(IndexDataCacheFile):
    """numba's cache with a checksum. It would run damaged machine code, and crash."""

    def _save_data(self, name: str, data: object) -> None:
        content = self._dump(data)
        with self._open_for_write(self._data_path(name)) as file:
            file.write(xxhash.xxh3_64_digest(content) + content)

    def _load_data(self, name: str) -> object:
        stored = Path(self._data_path(name)).read_bytes()
        if xxhash.xxh3_64_digest(stored[8:]) != stored[:8]:
            raise OSError(f"{name} is damaged")  # which numba takes for a miss
        return pickle.loads(stored[8:])


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., None]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = CheckedFiles

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own first imports all of its compiler, and scipy: a third of a hint's time."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            if (found := self._load_overload(signature, context)) is not None:
                return found
        log.info("Compiling a kernel; later runs read the cache.")
        return None


@cache
def source_digest() -> str:
    """Of all that a kernel can call. numba itself would notice only the kernel's own file."""
    paths = sorted(path for pattern in KERNEL_SOURCES for path in PACKAGE.glob(pattern))
    return fingerprint([numba.__version__, *map(Path.read_bytes, paths)])[:16]


def kernel(function: Callable[..., None]) -> Any:
    """Compile `function(start, stop, …)`, which handles the boards from `start` to `stop`."""
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    folder, usual = cache_folder() / "kernels" / source_digest(), numba.config.CACHE_DIR
    # With no folder to write to, numba would cache inside the installed package.
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        numba.config.CACHE_DIR = str(folder)
        compiled._cache = KernelCache(function)
    numba.config.CACHE_DIR = usual
    return compiled


def run(compiled: Any, boards: int, *arguments: object, block: int = SMALLEST_BLOCK) -> None:
    """Run a kernel on as many threads as torch uses, `block` boards or more at a time."""
    arrays = [a.contiguous().numpy() if isinstance(a, Tensor) else a for a in arguments]
    try:
        compiled(0, 0, *arrays)  # loads or compiles it, before the threads start
    except Exception:  # A damaged cache can raise anything. A true fault is raised again below.
        with suppress(OSError):
            compiled.recompile()
            compiled(0, 0, *arrays)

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
    """Each on half of the threads, so that no core waits for the small steps between kernels."""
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
