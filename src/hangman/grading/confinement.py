"""An entrant's private copy, and what confines it there: Landlock if it can, and an audit hook."""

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
COMM = "/proc/*/task/*/comm"  # a thread's name, which CUDA writes as it starts
GATE = "/.originals"  # every link of a copy leads through this one, which leads to the root


class Denied(PermissionError):
    """What isolation forbids. It is reported even if a library has wrapped it in another error."""


@dataclass(frozen=True)
class Copy:
    """One process's private folder. It holds the temporary files, and a mirror of the disk.

    The mirror starts as one link, so that `..` and `~` lead where they did. `make_own` replaces the
    links along a path by real folders and a copy. The links dangle until `confine` makes the gate,
    which it does only where the kernel keeps writes from passing through it.
    """

    folder: Path
    hidden: set[Path]
    trimmed: list[str]  # the files of the entrant's own that lost their secrets
    english: Path | None  # our own list, if it is hidden and a `Guesser` must open its copy
    large: list[Path]  # the files that the entrant's code names, but that were too large to copy

    def mirrored(self, path: Path) -> Path:
        return self.folder.joinpath(path.drive.strip(":\\") or "root", *path.parts[1:])

    def link(self, place: Path, original: Path) -> None:
        place.symlink_to(f"{self.folder}{GATE}{original}")

    def make_own(self, name: Any, content: bool = True) -> Any:
        """Make a path real, and return it. Without `content`, a file is dropped, not copied."""
        path = _path(name)
        for step in [*reversed(path.parents), path] if path and self._holds(path) else []:
            try:
                original = Path(str(step.readlink()).split(f"{self.folder}{GATE}")[1] or "/")
            except (OSError, IndexError):  # it is no link, or is one that the entrant made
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
        """Return the isolation level. Call it before any thread starts, which Landlock would miss.

        Some file systems accept a rule and deny access all the same. So the rules are first tried
        in a thread of their own, which must be able to read the `needed` files.
        """
        try:
            with ThreadPoolExecutor(1) as trial:
                trial.submit(_restrict_by_kernel, self, needed).result()
            version = _restrict_by_kernel(self, [])
        except OSError:
            version = 0
        if version >= 3:  # before which Landlock lets any file be truncated
            Path(f"{self.folder}{GATE}").symlink_to("/")
        else:
            self._copy_on_use()
        if version:
            os.rename, os.replace = partial(_move, os.rename), partial(_move, os.replace)
        sys.addaudithook(self._guard_files)
        forbid_network(NO_NETWORK)
        return "landlock" if version >= 4 else "landlock_files" if version else "audit_hooks"

    def _copy_on_use(self) -> None:
        """With no gate, a link is replaced by a copy when Python first looks at it."""

        def fetch(name: Any) -> Any:
            with suppress(OSError):  # the call itself then finds no file
                self.make_own(name)
            return name

        def hook(event: str, arguments: tuple) -> None:
            if event == "os.listdir" or (event == "open" and not arguments[2] & WRITING):
                self.make_own(arguments[0])
            elif event == "os.scandir" and (path := _path(arguments[0])) and self._holds(path):
                for name in os.listdir(path):  # noqa: PTH208 (Path's own may call scandir)
                    fetch(path / name)

        for file in self.large:  # compiled code opens a file without telling the hooks
            fetch(self.mirrored(file))
        sys.addaudithook(hook)
        redirect(fetch, "os.stat", "os.lstat", f"{os.name}.stat")  # imports call the last

    def _holds(self, path: Path) -> bool:
        return path.is_relative_to(self.folder)

    def _guard_files(self, event: str, arguments: tuple) -> None:
        """Copies a linked file when it is first written, and gives each refusal its reason."""
        if event == "open" and (path := _path(arguments[0])):
            if arguments[2] & WRITING:
                self._write(arguments[0], content=not arguments[2] & os.O_TRUNC)
            elif is_in(file := real(path), self.hidden) and not self._holds(file):
                raise Denied(errno.EACCES, NO_READING, os.fspath(arguments[0]))
        elif event in CHANGES:
            for place in CHANGES[event]:
                self._write(arguments[place])
        elif event in RENAMES:
            for path in (_path(arguments[place]) for place in RENAMES[event]):
                # To make a folder that is there fails by itself, and `exist_ok` expects that.
                if path and not (event == "os.mkdir" and path.is_dir()):
                    self._write(path.parent, shown=path)
        elif event in ("sqlite3.connect", "os.chdir"):
            self.make_own(arguments[0])  # or it would find itself in the original

    def _write(self, name: Any, content: bool = True, shown: Path | None = None) -> None:
        if (path := _path(name)) and name != os.devnull:
            self.make_own(path, content)
            is_stream = path.is_char_device() or path.is_fifo()  # such as /dev/stdout
            if not (self._holds(file := real(os.fsdecode(name))) or is_stream or file.match(COMM)):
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


def redirect(change: Callable[[Any], Any], *functions: str) -> None:
    """Make each of `functions`, such as "os.stat", pass its first argument through `change`."""

    def call(usual: Callable, /, *arguments: Any, **options: Any) -> Any:
        return usual(*map(change, arguments[:1]), *arguments[1:], **options)

    for module, name in (function.split(".") for function in functions):
        usual = getattr(sys.modules[module], name)
        setattr(sys.modules[module], name, update_wrapper(partial(call, usual), usual))


def _move(rename: Callable, src: Any, dst: Any, **options: Any) -> None:
    """Landlock's version 1 refuses a rename into another folder, where mv copies and deletes."""
    try:
        rename(src, dst, **options)
    except OSError as error:
        if error.errno != errno.EXDEV or options or subprocess.call(["mv", "-T", "--", src, dst]):
            raise


def _restrict_by_kernel(copy: Copy, needed: list[Path]) -> int:
    """Bind this thread and its children, read `needed`, and return Landlock's version."""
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
            with suppress(OSError):  # it has gone, or is out of the user's own reach
                rules.allow_path(path, rights)
        rules.restrict()
    for file in filter(os.path.isfile, needed):
        file.open("rb").close()
    return rules.abi_version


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
