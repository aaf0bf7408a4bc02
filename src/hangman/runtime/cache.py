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
KERNEL = "kernel-"  # starts the key of an entry that holds no words, which an entrant may read
BUDGET_BYTES = 4_000_000_000
ALIGNMENT = 64  # of each array in an entry: a line of the CPU's cache
# Linux keeps a file in pages as large as its writes, and one lookup then maps a whole page.
WRITE_BYTES = 2**15
ABANDONED_SECONDS = 600  # a half-written entry this old has lost its writer


def cache_folder() -> Path:
    chosen = os.environ.get("HANGMAN_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("hangman")


def is_new() -> bool:
    """Whether the cache is empty and can be filled."""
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
    """The arrays that `build` makes from `inputs`, mapped from disk if a sound copy is there.

    The key holds the source of `build`, so an edit to that builds them again.
    """
    key = fingerprint(
        [what, _source_digest(inspect.getfile(getattr(build, "func", build))), *inputs]
    )
    if (arrays := load(key)) is None:
        with working_on(what):
            arrays = build()
            store(key, arrays)
        return load(key) or arrays  # mapped, so that the built copy's memory is freed
    return arrays


@cache
def _source_digest(file: str) -> str:
    """Of a file, and of every module of ours that it imports, directly or not."""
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
    """The entry, unless it is missing or damaged."""
    # Damage can surface as any error of the parser's, and every one has the same remedy.
    with suppress(Exception):
        _clear_abandoned(cache_folder())
        return _read(cache_folder() / f"{key}.arrays", key)
    return None


def store(key: str, arrays: Arrays) -> None:
    """Keep the arrays, if they fit the budget and the folder can be written."""
    if sum(array.nbytes for array in arrays) <= BUDGET_BYTES:
        with suppress(OSError, HangmanError):
            _write(cache_folder() / f"{key}.arrays", key, arrays)


def _read(path: Path, key: str) -> Arrays:
    with path.open("rb") as file:
        checksum = file.readline(ALIGNMENT).strip()
        # Kernels index with these arrays unchecked, so one flipped bit could crash the process.
        # Read in pieces: going through the map would make all of it resident.
        digest = hashlib.file_digest(file, lambda: xxhash.xxh3_128(key.encode()))
        if digest.hexdigest().encode() != checksum:
            raise ValueError(f"{path} is damaged")
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    with suppress(OSError):
        os.utime(path)
    content.seek(ALIGNMENT)
    arrays, shapes = [], json.loads(content.readline())
    place = content.tell()
    for kind, shape in shapes:
        place += -place % ALIGNMENT
        arrays.append(np.ndarray(shape, kind, content, place))
        place += arrays[-1].nbytes
    return tuple(arrays)


def _write(path: Path, key: str, arrays: Arrays) -> None:
    """A line with the checksum of the rest, a line of types and shapes, and the arrays."""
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
            with suppress(OSError):  # Windows keeps a file that a process has mapped
                path.unlink()
