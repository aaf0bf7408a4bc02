"""A disk cache for tables and compiled kernels. Losing it costs only time."""

import hashlib
import inspect
import json
import mmap
import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
import xxhash

from hangman.runtime.console import working_on
from hangman.runtime.errors import HangmanError
from hangman.runtime.files import PARTIAL, atomic_write

Arrays = tuple[np.ndarray, ...]

PACKAGE = Path(__file__).parents[1]
OUR_IMPORTS = re.compile(rb"^ *from hangman\.([\w.]+) import ([\w, ]*)", re.MULTILINE)
KERNEL = "kernel-"  # key prefix of kernels, which hold no words, so graded code may read them
BUDGET_BYTES = 4_000_000_000
ALIGNMENT = 64  # each array in an entry starts on a CPU cache line
# Write in small pieces: Linux caches a file in pages as large as its writes, and a single lookup
# then maps a whole page into memory.
WRITE_BYTES = 2**15
ABANDONED_SECONDS = 600  # a partial file this old is taken to be left by a dead process


def cache_folder() -> Path:
    chosen = os.environ.get("HANGMAN_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("hangman")


def is_new() -> bool:
    """Return whether the cache is empty and writable."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
        return os.access(cache_folder(), os.W_OK) and not any(cache_folder().glob("*.arrays"))
    return False


def fingerprint(parts: Iterable[object]) -> str:
    digest = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(repr((part.dtype.str, part.shape)).encode())
            digest.update(part.ravel().data)
        else:
            digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()


def cached(what: str, inputs: Iterable[object], build: Callable[[], Arrays]) -> Arrays:
    """Return the arrays that `build` makes from `inputs`, memory-mapped from the cache if valid.

    The key includes the source code of `build`, so editing that code rebuilds the arrays.
    """
    key = fingerprint(
        [what, _source_digest(inspect.getfile(getattr(build, "func", build))), *inputs]
    )
    if (arrays := load(key)) is None:
        with working_on(what):
            arrays = build()
            store(key, arrays)
        return load(key) or arrays  # prefer the mapped copy, to free the built one's memory
    return arrays


@cache
def _source_digest(file: str) -> str:
    """Hash a source file and every module of this package that it imports, directly or not."""
    sources, waiting = {}, [Path(file)]
    while waiting:
        if (path := waiting.pop()) not in sources and path.is_file():
            sources[path] = path.read_bytes()
            for module, names in OUR_IMPORTS.findall(sources[path]):
                place = PACKAGE.joinpath(*module.decode().split("."))
                waiting += [
                    place.with_suffix(".py"),
                    *(place / f"{name}.py" for name in names.decode().split(", ")),
                ]
    return fingerprint(sorted(sources.values()))


def load(key: str) -> Arrays | None:
    """Return the entry's arrays, or None if it is missing or damaged."""
    # A damaged entry can raise any exception while it is parsed. Each counts as a cache miss.
    with suppress(Exception):
        _clear_abandoned(cache_folder())
        return _read(cache_folder() / f"{key}.arrays", key)
    return None


def store(key: str, arrays: Arrays) -> None:
    """Write the arrays to the cache, if they fit the size budget and the folder is writable."""
    if sum(array.nbytes for array in arrays) <= BUDGET_BYTES:
        with suppress(OSError, HangmanError):
            _write(cache_folder() / f"{key}.arrays", key, arrays)


def _read(path: Path, key: str) -> Arrays:
    with path.open("rb") as file:
        checksum = file.readline(ALIGNMENT).strip()
        # Kernels index with these arrays unchecked, so one flipped bit could crash the process.
        # Checksum by buffered reads: reading through the mmap would make the whole file resident.
        digest = hashlib.file_digest(file, lambda: xxhash.xxh3_128(key.encode()))
        if digest.hexdigest().encode() != checksum:
            raise ValueError(f"{path} is damaged")
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    with suppress(OSError):
        os.utime(path)
    content.seek(ALIGNMENT)
    arrays, shapes = [], json.loads(content.readline())
    offset = content.tell()
    for dtype, shape in shapes:
        offset += -offset % ALIGNMENT
        arrays.append(np.ndarray(shape, dtype, content, offset))
        offset += arrays[-1].nbytes
    return tuple(arrays)


def _write(path: Path, key: str, arrays: Arrays) -> None:
    """Write an entry: a line with the rest's checksum, a line of dtypes and shapes, the arrays."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shapes = json.dumps([(array.dtype.str, array.shape) for array in arrays]).encode() + b"\n"
    digest = xxhash.xxh3_128(key.encode())
    with atomic_write(path) as file:
        file.seek(ALIGNMENT)
        for part in (memoryview(shapes), *(array.ravel().view(np.uint8).data for array in arrays)):
            pieces = (part[at : at + WRITE_BYTES] for at in range(0, len(part), WRITE_BYTES))
            for piece in (*pieces, memoryview(bytes(-len(part) % ALIGNMENT))):
                file.write(piece)
                digest.update(piece)
        file.seek(0)
        file.write(digest.hexdigest().encode().ljust(ALIGNMENT))
    _evict_least_recent(path.parent)


def _clear_abandoned(folder: Path) -> None:
    for path in folder.glob(f".*.arrays.*{PARTIAL}"):
        with suppress(OSError):
            if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                path.unlink()


def _evict_least_recent(folder: Path) -> None:
    entries = {path: path.stat() for path in folder.glob("*.arrays")}
    total = 0
    for path in sorted(entries, key=lambda path: -entries[path].st_mtime):
        if total + entries[path].st_size <= BUDGET_BYTES:
            total += entries[path].st_size
        else:
            with suppress(OSError):  # Windows cannot delete a memory-mapped file
                path.unlink()
