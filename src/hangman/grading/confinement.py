"""An entrant's private copy, and what confines it there: Landlock if it can, and an audit hook."""

import errno
import os
import shutil
import socket
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NO_NETWORK = "an entrant has no network; isolate=false allows it"
NO_READING = "an entrant cannot read the secrets or another entrant"
NO_WRITING = "an entrant can write only in its own folder"

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
# Audit events, with the places of their arguments that name a file that is changed,
CHANGES = {
    **dict.fromkeys(["os.chmod", "os.chown", "os.utime", "os.truncate", "shutil.rmtree"], (0,)),
    **dict.fromkeys(["os.setxattr", "os.removexattr", "os.chflags"], (0,)),
    "os.link": (0, 1),
}
# and those that change only its folder.
RENAMES = {
    **dict.fromkeys(["os.remove", "os.rmdir", "os.mkdir"], (0,)),
    "os.rename": (0, 1),
    "os.symlink": (1,),
}
DEVICES = ("null", "zero", "full", "nvidia*", "dri", "kfd", "dxg")  # a GPU is driven by writes
SEMAPHORES = Path("/dev/shm")  # multiprocessing makes its locks here


class Denied(PermissionError):
    """What isolation forbids. It is reported even if a library has wrapped it in another error."""


@dataclass(frozen=True)
class Copy:
    """One process's private folder. It holds the temporary files, and a mirror of the disk.

    The mirror starts as one link to the root, so that `..` and `~` lead where they did. `make_own`
    replaces the links along a path by real folders and a copy, so only what is changed is copied.
    """

    folder: Path
    hidden: set[Path]
    trimmed: list[str]  # the files of the entrant's own that lost their secrets
    english: Path | None  # our own list, if it is hidden and a `Guesser` must open its copy

    def mirrored(self, path: Path) -> Path:
        return self.folder.joinpath(path.drive.strip(":\\") or "root", *path.parts[1:])

    def make_own(self, path: Path, content: bool = True) -> None:
        """Makes `path` writable. Without `content`, a linked file is dropped and not copied."""
        for step in [*reversed(path.parents), path]:
            if not (step.is_relative_to(self.folder) and step.is_symlink()):
                continue
            original = step.parent / step.readlink()
            if real(original).is_relative_to(self.folder):  # the entrant's own link
                continue
            if original.is_dir():
                entries = list(original.iterdir()) if os.access(original, os.R_OK) else []
                step.unlink()
                step.mkdir()
                for entry in entries:
                    (step / entry.name).symlink_to(entry, os.path.isdir(entry))  # noqa: PTH112 (Path's own raises where it may not look)
            elif original.is_file() and content:
                copy = step.with_name(f".{os.getpid()}.copy")  # so that a failure leaves the link
                shutil.copy2(original, copy)
                copy.chmod(copy.stat().st_mode | stat.S_IWUSR)
                copy.replace(step)
            elif not original.exists() or original.is_file():
                step.unlink()

    def confine(self) -> str:
        """What holds. Call it before any thread starts: Landlock binds one, and what it starts."""
        held = _restrict_by_kernel(self.folder, self.hidden)
        sys.addaudithook(self._guard_files)
        forbid_network(NO_NETWORK)
        return held

    def _guard_files(self, event: str, arguments: tuple) -> None:
        """Copies a linked file when it is first written, and gives each refusal its reason."""
        if event == "open" and (path := _path(arguments[0])):
            if arguments[2] & WRITING:
                self._write(arguments[0], content=not arguments[2] & os.O_TRUNC)
            elif is_in(file := real(path), self.hidden) and not file.is_relative_to(self.folder):
                raise Denied(errno.EACCES, NO_READING, os.fspath(arguments[0]))
        elif event in CHANGES:
            for place in CHANGES[event]:
                self._write(arguments[place])
        elif event in RENAMES:
            for path in (_path(arguments[place]) for place in RENAMES[event]):
                # To make a folder that is there fails by itself, and `exist_ok` expects that.
                if path and not (event == "os.mkdir" and path.is_dir()):
                    self._write(path.parent, shown=path)
        elif event in ("sqlite3.connect", "os.chdir") and (path := _path(arguments[0])):
            self.make_own(path)  # or it would find itself in the original

    def _write(self, name: Any, content: bool = True, shown: Path | None = None) -> None:
        if (path := _path(name)) and name != os.devnull:
            self.make_own(path, content)
            is_stream = path.is_char_device() or path.is_fifo()  # such as /dev/stdout
            if not real(os.fsdecode(name)).is_relative_to(self.folder) and not is_stream:
                raise Denied(errno.EACCES, NO_WRITING, os.fspath(shown or name))


def real(path: Path | str) -> Path:
    """Unlike `resolve`, it does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def is_in(path: Path, folders: set[Path]) -> bool:
    return not folders.isdisjoint([path, *path.parents])


def forbid_network(reason: str) -> None:
    def hook(event: str, arguments: tuple) -> None:
        if event in LOOKUPS or (
            event in SENDS and arguments[0].family in (socket.AF_INET, socket.AF_INET6)
        ):
            raise Denied(errno.EACCES, reason)

    sys.addaudithook(hook)


def _restrict_by_kernel(private: Path, hidden: set[Path]) -> str:
    """What holds, as report.json names it."""
    if sys.platform != "linux":
        return "audit_hooks"
    from landlockpy import AccessFS, Ruleset, Scope

    reading = AccessFS.READ_FILE | AccessFS.EXECUTE
    writing = AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
    try:
        with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
            rules.allow_path(private, rules.handled_fs)
            grants = [(Path("/"), AccessFS.READ_DIR), (Path("/proc/self"), writing)]
            grants += [(path, reading) for path in _all_but(hidden)]
            grants += [(path, writing) for name in DEVICES for path in Path("/dev").glob(name)]
            if not any(path.is_relative_to(SEMAPHORES) for path in hidden):
                grants.append((SEMAPHORES, writing | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE))
            for path, rights in grants:
                with suppress(OSError):  # it has gone, or is out of the user's own reach
                    rules.allow_path(path, rights)
            rules.restrict()
            return "landlock" if rules.handled_net else "landlock_files"
    except OSError:
        return "audit_hooks"


def _all_but(hidden: set[Path]) -> Iterator[Path]:
    """Landlock can only allow, so this is what stands beside the way down to each hidden path."""
    ways = {folder for path in hidden for folder in path.parents}
    files = {path.stat()[1:3] for path in hidden if path.is_file()}
    for folder in ways:
        if not is_in(folder, hidden) and os.access(folder, os.R_OK):
            for path in set(folder.iterdir()) - ways - hidden:
                with suppress(OSError):
                    # A rule goes to what a link leads to, by whatever name that is opened.
                    if not path.is_symlink() and path.stat()[1:3] not in files:
                        yield path


def _path(name: Any) -> Path | None:
    """None for a file descriptor, which was judged when it was opened."""
    if isinstance(name, str | bytes | os.PathLike):
        return Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100 (resolve() follows links)
    return None
