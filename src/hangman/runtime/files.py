"""Atomic file writes, and output folders that never overwrite another run's."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import BinaryIO

from hangman.runtime.errors import HangmanError

PARTIAL = ".partial"
LOCK = ".lock"


def expand(path: str | os.PathLike[str]) -> Path:
    """Expand ~ to the home folder, which a shell does not do after `key=`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own raises on an unknown ~user)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` only once it is complete and synced to disk."""
    # Write beside `path`, because a rename is atomic only within one file system.
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise HangmanError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def write_atomically(path: Path, content: bytes | str) -> None:
    with atomic_write(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def claim_folder(out: str | None, parent: str) -> Path:
    """Create `out`, which must be new or empty, or for None a dated folder under `parent`."""
    try:
        if out is None:
            return _dated_folder(Path(parent))
        folder = expand(out)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise HangmanError(f"out={folder} is in use. Name a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        # Fail now, not after the work, if the folder is read-only.
        probe = folder / PARTIAL
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise HangmanError(f"Cannot write to {out or parent}: {error.strerror}.") from error
    return folder


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Lock `folder` against other processes during the block. The OS frees a dead one's lock."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise HangmanError(f"Another process is training in {folder}. Stop it, or wait.") from None
    except (OSError, NotImplementedError):  # the folder is read-only, or its disk has no locks
        pass
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            (folder / LOCK).unlink()


def _dated_folder(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    attempts = count(2)
    folder = parent / stamp
    while True:
        try:
            folder.mkdir()
            return folder
        except FileExistsError:
            folder = parent / f"{stamp}_{next(attempts)}"
