"""A disk cache for arrays derived from word lists. Losing it costs only time."""

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
import xxhash

from hangman.errors import HangmanError
from hangman.storage.files import atomic_write

log = logging.getLogger(__name__)

Arrays = tuple[np.ndarray, ...]

LAYOUT = 1  # Raise it when a cached array changes meaning: older entries are then never read.
BUDGET_BYTES = 4_000_000_000


def cache_folder() -> Path:
    chosen = os.environ.get("HANGMAN_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("hangman")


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
    """The arrays that `build` makes from `inputs`, read from disk if a sound copy is there."""
    key = fingerprint([LAYOUT, what, *inputs])
    path = cache_folder() / f"{key}.arrays"
    # Damage can surface as any error of numpy's parser, and every one has the same remedy.
    with suppress(Exception):
        return _read(path, key)
    log.info("Preparing %s; later runs read the cache.", what)
    arrays = build()
    with suppress(OSError, HangmanError):
        _write(path, key, arrays)
    return arrays


def _read(path: Path, key: str) -> Arrays:
    with path.open("rb") as file:
        count, checksum = file.readline(64).decode().split()
        arrays = tuple(np.load(file) for _ in range(int(count)))
    # Kernels index with these arrays unchecked, so one flipped bit could crash the process.
    if fingerprint([key, *arrays]) != checksum:
        raise ValueError(f"{path} is damaged")
    with suppress(OSError):
        os.utime(path)
    return arrays


def _write(path: Path, key: str, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        file.write(f"{len(arrays)} {fingerprint([key, *arrays])}\n".encode())
        for array in arrays:
            np.save(file, array)
    _evict_least_recent(path.parent)


def _evict_least_recent(folder: Path) -> None:
    entries = {path: path.stat() for path in folder.glob("*.arrays*")}
    total = 0
    for path in sorted(entries, key=lambda path: -entries[path].st_mtime):
        total += entries[path].st_size
        if total > BUDGET_BYTES:
            path.unlink(missing_ok=True)
