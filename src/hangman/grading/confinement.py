"""Confines an entrant to its private copy, with an audit hook and, where available, Landlock."""

import errno
import os
import shutil
import socket
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any

NO_NETWORK = "an entrant has no network; isolate=false allows it"
NO_READING = "an entrant cannot read the secrets or another entrant"
NO_WRITING = "an entrant can write only in its own folder"

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
LOOKUPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
SENDS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
# Audit events that modify a file, each with the indices of its path arguments.
FILE_CHANGES = {
    **dict.fromkeys(["os.chmod", "os.chown", "os.utime", "os.truncate", "shutil.rmtree"], (0,)),
    **dict.fromkeys(["os.setxattr", "os.removexattr", "os.chflags"], (0,)),
    "os.link": (0, 1),
}
# Audit events that modify only the parent folder, each with the indices of its path arguments.
FOLDER_CHANGES = {
    **dict.fromkeys(["os.remove", "os.rmdir", "os.mkdir"], (0,)),
    "os.rename": (0, 1),
    "os.symlink": (1,),
}
DEVICES = ("null", "zero", "full", "nvidia*", "dri", "kfd", "dxg")  # GPU drivers need writes
SEMAPHORES = Path("/dev/shm")  # multiprocessing makes its locks here
COMM = "/proc/*/task/*/comm"  # a thread's name, which CUDA writes as it starts
GATE = "/.originals"  # a symlink to /, through which every symlink in the mirror resolves


class Denied(PermissionError):
    """An operation that isolation forbids. It is reported even if a library wraps the error."""


@dataclass(frozen=True)
class Copy:
    """One process's private folder, which holds its temporary files and a mirror of the disk.

    The mirror starts as one symlink to the root, so `..` and `~` resolve as usual. `materialise`
    replaces the symlinks along a path with real folders and a copy. Symlinks dangle until `confine`
    creates `GATE`, which it does only if the kernel can block writes to the originals.
    """

    folder: Path
    hidden: set[Path]
    trimmed: list[str]  # the entrant's files from which secrets were removed
    english: Path | None  # the shipped list, if it is hidden and a `Guesser` must open its copy
    large: list[Path]  # the files that the entrant's code names, but that were too large to copy

    def mirrored(self, path: Path) -> Path:
        return self.folder.joinpath(path.drive.strip(":\\") or "root", *path.parts[1:])

    def link(self, place: Path, original: Path) -> None:
        place.symlink_to(f"{self.folder}{GATE}{original}")

    def materialise(self, name: Any, content: bool = True) -> Any:
        """Copy a linked path, and return `name`. Without `content`, just remove a file's link."""
        path = _path(name)
        for step in [*reversed(path.parents), path] if path and self._owns(path) else []:
            try:
                original = Path(str(step.readlink()).split(f"{self.folder}{GATE}")[1] or "/")
            except (OSError, IndexError):  # not a symlink, or one that the entrant made
                continue
            if original.is_dir():
                entries = list(original.iterdir()) if os.access(original, os.R_OK) else []
                step.unlink()
                step.mkdir()
                for entry in entries:
                    self.link(step / entry.name, entry)
            elif original.is_file() and content:
                copy = step.with_name(f".{os.getpid()}.copy")  # so that a failure leaves the link
                shutil.copy2(original, copy)
                copy.chmod(copy.stat().st_mode | stat.S_IWUSR)
                copy.replace(step)
            elif not original.exists() or original.is_file():
                step.unlink()
        return name

    def confine(self, needed: list[Path]) -> str:
        """Confine the process, and return the isolation level. Landlock misses existing threads.

        Some file systems accept a Landlock rule and still deny access. So the rules are first tried
        in a throwaway thread, which must be able to read the `needed` files.
        """
        try:
            with ThreadPoolExecutor(1) as trial:
                trial.submit(_restrict_by_kernel, self, needed).result()
            version = _restrict_by_kernel(self, [])
        except OSError:
            version = 0
        if version >= 3:  # older versions of Landlock let any file be truncated
            Path(f"{self.folder}{GATE}").symlink_to("/")
        else:
            self._copy_on_use()
        if version:
            os.rename, os.replace = partial(_move, os.rename), partial(_move, os.replace)
        sys.addaudithook(self._guard_files)
        forbid_network(NO_NETWORK)
        return "landlock" if version >= 4 else "landlock_files" if version else "audit_hooks"

    def _copy_on_use(self) -> None:
        """Replace each symlink with a copy on first access, since without `GATE` it dangles."""

        def fetch(name: Any) -> Any:
            with suppress(OSError):  # the call itself then finds no file
                self.materialise(name)
            return name

        def hook(event: str, arguments: tuple) -> None:
            if event == "os.listdir" or (event == "open" and not arguments[2] & WRITE_FLAGS):
                self.materialise(arguments[0])
            elif event == "os.scandir" and (path := _path(arguments[0])) and self._owns(path):
                for name in os.listdir(path):  # noqa: PTH208 (Path's own may call scandir)
                    fetch(path / name)

        for file in self.large:  # copy these now: compiled code bypasses the audit hooks
            fetch(self.mirrored(file))
        sys.addaudithook(hook)
        redirect(fetch, "os.stat", "os.lstat", f"{os.name}.stat")  # importlib calls the last

    def _owns(self, path: Path) -> bool:
        return path.is_relative_to(self.folder)

    def _guard_files(self, event: str, arguments: tuple) -> None:
        """Audit hook: copy a linked file on its first write, and raise `Denied` with a reason."""
        if event == "open" and (path := _path(arguments[0])):
            if arguments[2] & WRITE_FLAGS:
                self._check_write(arguments[0], content=not arguments[2] & os.O_TRUNC)
            elif is_in(file := real(path), self.hidden) and not self._owns(file):
                raise Denied(errno.EACCES, NO_READING, os.fspath(arguments[0]))
        elif event in FILE_CHANGES:
            for index in FILE_CHANGES[event]:
                self._check_write(arguments[index])
        elif event in FOLDER_CHANGES:
            for path in (_path(arguments[index]) for index in FOLDER_CHANGES[event]):
                # Let mkdir of an existing folder raise FileExistsError, which `exist_ok` expects.
                if path and not (event == "os.mkdir" and path.is_dir()):
                    self._check_write(path.parent, shown=path)
        elif event in ("sqlite3.connect", "os.chdir"):
            self.materialise(arguments[0])  # otherwise the call follows the link to the original

    def _check_write(self, name: Any, content: bool = True, shown: Path | None = None) -> None:
        if (path := _path(name)) and name != os.devnull:
            self.materialise(path, content)
            is_stream = path.is_char_device() or path.is_fifo()  # such as /dev/stdout
            if not (self._owns(file := real(os.fsdecode(name))) or is_stream or file.match(COMM)):
                raise Denied(errno.EACCES, NO_WRITING, os.fspath(shown or name))


def real(path: Path | str) -> Path:
    """Resolve symlinks. Unlike `Path.resolve`, this does not raise on a symlink loop."""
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


def redirect(change: Callable[[Any], Any], *functions: str) -> None:
    """Make each of `functions`, such as "os.stat", pass its first argument through `change`."""

    def call(original: Callable, /, *arguments: Any, **options: Any) -> Any:
        return original(*map(change, arguments[:1]), *arguments[1:], **options)

    for module, name in (function.split(".") for function in functions):
        original = getattr(sys.modules[module], name)
        setattr(sys.modules[module], name, update_wrapper(partial(call, original), original))


def _move(rename: Callable, src: Any, dst: Any, **options: Any) -> None:
    """Rename, or fall back on `mv`: Landlock version 1 refuses a rename into another folder."""
    try:
        rename(src, dst, **options)
    except OSError as error:
        if error.errno != errno.EXDEV or options or subprocess.call(["mv", "-T", "--", src, dst]):
            raise


def _restrict_by_kernel(copy: Copy, needed: list[Path]) -> int:
    """Apply Landlock to this thread and its children, open `needed`, and return the ABI version."""
    if sys.platform != "linux":
        raise OSError("only Linux has Landlock")
    from landlockpy import AccessFS, Ruleset, Scope

    reading = AccessFS.READ_FILE | AccessFS.EXECUTE
    writing = AccessFS.WRITE_FILE | AccessFS.TRUNCATE | AccessFS.IOCTL_DEV
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        rules.allow_path(copy.folder, rules.handled_fs)
        # A rule for /proc/self would bind to this pid, and keep a child from starting CUDA.
        grants = [(Path("/"), AccessFS.READ_DIR), (Path("/proc"), writing)]
        grants += [(path, reading) for path in _all_but(copy.hidden)]
        grants += [(path, writing) for name in DEVICES for path in Path("/dev").glob(name)]
        if not any(path.is_relative_to(SEMAPHORES) for path in copy.hidden):
            grants.append((SEMAPHORES, writing | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE))
        for path, rights in grants:
            with suppress(OSError):  # the path is gone, or the user has no access to it
                rules.allow_path(path, rights)
        rules.restrict()
    for file in filter(os.path.isfile, needed):
        file.open("rb").close()
    return rules.abi_version


def _all_but(hidden: set[Path]) -> Iterator[Path]:
    """Yield paths that cover everything except `hidden`, since Landlock has only allow rules."""
    ancestors = {folder for path in hidden for folder in path.parents}
    inodes = {path.stat()[1:3] for path in hidden if path.is_file()}
    for folder in ancestors:
        if not is_in(folder, hidden) and os.access(folder, os.R_OK):
            for path in set(folder.iterdir()) - ancestors - hidden:
                with suppress(OSError):
                    # Rules apply to inodes, so allowing a link could expose a hidden file.
                    if not path.is_symlink() and path.stat()[1:3] not in inodes:
                        yield path


def _path(name: Any) -> Path | None:
    """Return the absolute path, or None for a file descriptor, which was checked when opened."""
    if isinstance(name, str | bytes | os.PathLike):
        return Path(os.path.abspath(os.fsdecode(name)))  # noqa: PTH100 (resolve() follows links)
    return None
