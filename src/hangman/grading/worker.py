"""The process that runs one entrant.

It reads a setup message (`orders`), and then one request at a time: either `boards`, answered with
letters, or `fingerprint`, answered with a hash of the entrant's state.
"""

import builtins
import faulthandler
import gc
import importlib.util
import inspect
import json
import os
import pickle
import random
import re
import shutil
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial, wraps
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import sleep
from types import FrameType, FunctionType, ModuleType
from typing import IO, Any

from hangman.grading import challenge
from hangman.grading.confinement import Copy, Denied, forbid_network, real, redirect
from hangman.grading.loader import Loader, is_library
from hangman.grading.names import Submission
from hangman.runtime.text import printable

HERE = Path(__file__).parent
SHIPPED = "hangman.runtime.shipped"  # the module that holds the shipped word list's path
LONGEST_TEXT = 200
FORKS_PER_REAP = 100
POLL_SECONDS = 0.1
SEEDERS: dict[str, Callable[[ModuleType, int], object]] = {
    "random": lambda module, seed: module.seed(seed),
    "numpy.random": lambda module, seed: module.seed(seed % 2**32),
    "torch": lambda module, seed: module.manual_seed(seed),
}


class AfterImport:
    """An import hook that patches a library when the entrant imports it, and not before."""

    def __init__(self, adjustments: dict[str, Callable[[ModuleType], object]]) -> None:
        self.adjustments = adjustments
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in self.adjustments else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_adjust(module: ModuleType) -> None:
                execute(module)
                self.adjustments[name](module)

            spec.loader.exec_module = execute_and_adjust  # type: ignore[method-assign]
        return spec


class Forks:
    """Terminates forked children that return into the worker after an entrant's `os.fork()`.

    A child shares the pipes. If it replied too, every later answer would go to the wrong board.
    """

    def __init__(self) -> None:
        self.original, self.count = os.getpid(), 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_parent=self._add)

    def exit_if_child(self, status: object = 0) -> None:
        if os.getpid() != self.original:
            os._exit(status if isinstance(status, int) else int(status is not None))
        # Reap zombie children, which would otherwise use up the machine's process ids.
        if self.count >= FORKS_PER_REAP:
            self.count = 0
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass

    def _add(self) -> None:
        self.count += 1


class Worker:
    def __init__(self) -> None:
        # Move the pipes off stdin and stdout, so the entrant prints to the log and reads nothing.
        self.requests = _unpickled(os.fdopen(os.dup(0), "rb"))
        self.replies, self.sending = os.fdopen(os.dup(1), "wb"), threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.orders = next(self.requests)
        self.submission: Submission = self.orders["submission"]
        self.copy: Copy | None = self.orders["copy"]  # None: run in the original folder
        self.own: Callable[[Path], Path] = self.copy.mirrored if self.copy else Path
        self.source = self.submission.module or str(self.own(self.submission.file or Path()))
        self.start = Path.cwd()  # messages show paths relative to this folder
        self.place = self._shown(self.source)  # after loading, the function's file and line
        self.seed, self.forks = self.orders["seed"], Forks()
        self.server = challenge.StandIn(takes_all=self.submission.holds_template)
        self.function: Any = None
        self.solution: Any = None  # a challenge solution, which plays instead of `function`
        self.logged: set[tuple] = set()

    def serve(self) -> None:
        self._confine()
        threading.Thread(target=self._report_running_line, daemon=True).start()
        self._attempt(self._load, self.orders["training_set"])
        for request in self.requests:
            if "fingerprint" in request:
                self._attempt(lambda player: {"fingerprint": fingerprint(player)}, self.solution)
            elif "boards" in request:
                self._attempt(self._play if self.solution else self._answer, request)

    def _confine(self) -> None:
        trimmed = self.copy.trimmed if self.copy else []
        is_named = any(self.submission.has(re.escape(Path(file).name)) for file in trimmed)
        if self.server.takes_all:
            forbid_network(challenge.NOTHING_IS_SENT)
            self.server.skip_pauses()
        needed = [
            self.submission.file or HERE,
            Path(self.source),
            Path(os.__file__),
            Path(__file__),
        ]
        facts = {
            "isolation": self.copy.confine(needed) if self.copy else "none",
            "trimmed_files": list(map(printable, trimmed)),
            "names_trimmed_file": is_named,
        }
        self._send({"facts": facts})

    def _prepare(self, training_set: list[str]) -> None:
        """Set up the working folder, import path, `training_set`, seeds and library patches."""
        original, folder = str(self.submission.folder), str(self.own(self.submission.folder))
        os.chdir(folder)
        sys.argv[:] = [self.source]
        sys.path[:] = [folder if each == original else each for each in self.orders["search_path"]]
        if not self.submission.module:  # local imports come first, as in Python and Jupyter
            sys.path[:0] = [folder, ""] if self.source.endswith(".ipynb") else [folder]
        vars(builtins).update(training_set=training_set)
        if self.server.takes_all or self.submission.has(challenge.CHALLENGE_LIST):
            self._supply_list(training_set)
        adjustments: dict[str, Callable[[ModuleType], object]] = {
            "numpy.random": lambda module: SEEDERS["numpy.random"](module, self.seed),
            "torch": self._adjust_torch,
            "multiprocessing": _prefer_fork,
            "requests": self.server.patch_requests,
        }
        if self.copy and self.copy.english:
            english = self.own(self.copy.english)
            adjustments[SHIPPED] = lambda module: setattr(module, "ENGLISH_WORDS", english)
        AfterImport(adjustments)
        random.seed(self.seed)

    def _supply_list(self, words: list[str]) -> None:
        """Serve `words` for any path with the challenge list's name, unless the entrant has one."""
        own = self.own(self.submission.home) if self.copy else self.submission.home.anchor
        folder, file = TemporaryDirectory(), Path(challenge.CHALLENGE_LIST)

        def supplied(name: Any) -> Any:
            if re.split(r"[/\\]", str(name))[-1] != file.name:
                return name
            is_own = os.access(name, os.R_OK) and real(name).is_relative_to(own)
            return name if is_own else folder.name / file

        (folder.name / file).write_text("".join(f"{word}\n" for word in words), "utf-8")
        if self.copy and not file.exists():  # for a shell command, or a search of the folder
            shutil.copy(folder.name / file, file)
        redirect(supplied, "builtins.open", "io.open", "os.stat")

    def _adjust_torch(self, torch: Any) -> None:
        torch.manual_seed(self.seed)
        original = torch.save

        @wraps(original)
        def save(obj: object, f: object, *arguments: object, **options: object) -> None:
            sys.audit("open", f, "w", os.O_WRONLY | os.O_TRUNC)  # torch's C++ open is unaudited
            original(obj, f, *arguments, **options)

        torch.save = save

    def _load(self, training_set: list[str]) -> object:
        self._prepare(training_set)
        module, path = _new_module(self.source, is_file=not self.submission.module)
        vars(module).setdefault("training_set", training_set)
        loader = Loader(
            *(module, self.server, lambda *at: self._describe(*at)["error"]),
            *(self.orders["digests"], bool(self.copy and self.copy.trimmed)),
        )
        builtins.input = loader.input
        if path:
            loader.run(path)
        facts = {
            "failed_statements": loader.failed,
            "passed_over": loader.passed_over,
            "sweeps": self.server.sweeps,
            "doubted_instance": self._find_player(module),
        }
        facts = {key: [*{printable(self._shown(x)): 0 for x in facts[key]}] for key in facts}
        sizes = {"training_set_kept": loader.kept, "training_set_removed": loader.removed}
        self._send({"facts": facts | sizes})
        if not (self.solution or callable(self.function)):
            name = self.submission.attribute or "HangmanAPI.start_game"
            failures = f". These statements failed: {'; '.join(loader.failed)}" * bool(
                loader.failed
            )
            error = f"{self.place} defines no function named {name}{failures}"
            return {"raised": "AttributeError", "error": error, "place": None}
        player = getattr(self.solution, "guess", self.function)
        code = getattr(inspect.unwrap(player), "__code__", None)
        self.place = code and self._place([(code.co_filename, code.co_firstlineno)]) or self.place
        return {"place": self.place, "refusal": self._refusal()}

    def _refusal(self) -> str | None:
        """Return an error message if the function cannot take our arguments, or else None."""
        try:
            signature = inspect.signature(self.function, follow_wrapped=False)
        except (TypeError, ValueError):  # a challenge solution plays, or the function is in C
            return None
        with suppress(TypeError):
            signature.bind(*range(1 if self.submission.batched else 2))
            return None
        return self.submission.signature_error(", ".join(signature.parameters))

    def _find_player(self, module: ModuleType) -> list[str]:
        """Set `solution` or `function`. Return [the solution's name] if there were several."""
        attribute = self.submission.attribute
        owner = re.sub(r"\.(guess|start_game)$", "", attribute)
        named, doubt = None, ""
        with suppress(AttributeError):
            named = attrgetter(owner)(module)
        if challenge.is_solution(named) or (named is None and owner in ("", "api")):
            self.solution, doubt = self.server.submitted(vars(module), named)
        with suppress(AttributeError):
            self.function = None if self.solution else attrgetter(attribute)(module)
        return [doubt] * bool(doubt)

    def _answer(self, request: dict[str, Any]) -> object:
        self._reseed(request)
        shown = [(list(mask), set(guessed), lives) for mask, guessed, lives in request["boards"]]
        if self.submission.batched:
            answers = list(self.function(shown))
            if len(answers) != len(shown):
                raise ValueError(f"it gave {len(answers)} answers for {len(shown)} boards")
        else:
            answers = [self.function(mask, guessed) for mask, guessed, _ in shown]
        return {"answers": list(map(_jsonable, answers))}

    def _play(self, request: dict[str, Any]) -> None:
        """Play one game through a solution's own loop, reading further requests from inside it."""

        def move(letter: object) -> challenge.Board:
            self._send({"answers": [_jsonable(letter)]})
            following = next(self.requests, None) or os._exit(0)
            return following.get("last_board") or following["boards"][0]

        self._reseed(request)
        try:
            self.server.play(self.solution, request["boards"][0], move)
        except BaseException as error:
            if self.server.board:
                raise
            self._describe(error)  # only log the error: the game already has its result

    def _reseed(self, request: dict[str, Any]) -> None:
        """Reseed the generators for each game, so that it does not depend on earlier games."""
        if "seed" in request:
            self.seed = request["seed"]
            for name in SEEDERS.keys() & sys.modules.keys():
                SEEDERS[name](sys.modules[name], self.seed)

    def _attempt(self, task: Callable[[Any], object], argument: object) -> None:
        try:
            reply = task(argument)
        except BaseException as error:  # exit() and KeyboardInterrupt are the entrant's faults too
            reply = self._describe(error)
        self._send(reply)

    def _describe(self, error: BaseException, statement: str = "") -> dict[str, Any]:
        """Return the reply for `error`. Log each distinct traceback once, without our frames."""
        self.forks.exit_if_child(error.code if isinstance(error, SystemExit) else 1)
        steps = _lines(traceback.walk_tb(error.__traceback__))
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            steps.append((error.filename, error.lineno))
        if tuple(steps) not in self.logged:
            self.logged.add(tuple(steps))
            shown = traceback.TracebackException.from_exception(error)
            shown.stack[:] = [frame for frame in shown.stack if _is_reportable(frame.filename)]
            os.write(2, self._shown("".join(shown.format())).encode(errors="backslashreplace"))
        kind, text = type(error).__name__, error.msg if isinstance(error, SyntaxError) else error
        if denied := next((e for e in _causes(error) if isinstance(e, Denied)), None):
            kind, text = "PermissionError", str(denied).partition("] ")[2]
        brief = " ".join(self._shown(str(text)).split())[:LONGEST_TEXT]
        place = self._shown(statement) or self._place(steps) or self.place
        wording = f"{kind}: {brief}".removesuffix(": ")
        return {"raised": kind, "error": f"{wording} ({place})", "place": place}

    def _report_running_line(self) -> None:
        """Keep reporting the running line, since a worker killed for a timeout cannot report it."""
        main = threading.main_thread()
        while True:
            sleep(POLL_SECONDS)
            frame = sys._current_frames().get(main.ident or 0)
            if frame and (place := self._place(_lines(traceback.walk_stack(frame))[::-1])):
                self._write({"running": place})

    def _place(self, steps: list[tuple[str, int]]) -> str | None:
        """Return the innermost file and line in the user's own code, or else in a library."""
        steps = [(file, line) for file, line in steps if _is_reportable(file)]
        if not steps:
            return None
        file, line = ([step for step in steps if not is_library(step[0])] or steps)[-1]
        return f"{self._shown(file).replace(os.sep, '/')}, line {line}"

    def _shown(self, text: str) -> str:
        """Rewrite the copy's paths in `text` as the originals, relative to `self.start`."""
        if self.copy:
            root = self.submission.folder.anchor
            text = text.replace(f"{self.own(Path(root))}{os.sep}", root)
        return re.sub(rf"(?<![\w.]){re.escape(f'{self.start}{os.sep}')}", "", text)

    def _send(self, message: object) -> None:
        self.forks.exit_if_child()
        if message:
            self._write(message)

    def _write(self, message: object) -> None:
        with self.sending:
            self.replies.write(json.dumps(message).encode() + b"\n")
            self.replies.flush()


def _new_module(source: str, is_file: bool) -> tuple[ModuleType, str | None]:
    """Return the entrant's module, and the file to run in it, or None if it has already run."""
    module, stem = ModuleType("__main__"), Path(source).stem
    module.__file__ = source
    if not is_file:
        spec = importlib.util.find_spec(source)  # this imports the parent packages
        if source in sys.modules or not (spec and (spec.origin or "").endswith(".py")):
            return importlib.import_module(source), None
        module = sys.modules[source] = importlib.util.module_from_spec(spec)
    elif source.endswith(".ipynb"):
        module.__spec__ = ModuleSpec("__main__", None)  # or a spawned child would run the JSON
    elif stem not in sys.stdlib_module_names:
        sys.modules[stem] = module  # a helper or a pickle that imports it must not run it again
    sys.modules["__main__"] = module  # where pickle, joblib and unittest look up definitions
    return module, module.__file__


def _prefer_fork(multiprocessing: Any) -> None:
    """Default to fork: only forked children inherit a notebook's functions and `training_set`."""
    if "fork" in multiprocessing.get_all_start_methods():
        multiprocessing.set_start_method = partial(multiprocessing.set_start_method, force=True)
        multiprocessing.set_start_method("fork")


def _unpickled(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError):
        while True:
            yield pickle.load(pipe)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _is_reportable(file: str) -> bool:
    """Return whether `file` is outside this folder, and is not a pseudo-file like <frozen ...>."""
    return Path(file).parent != HERE and not file.startswith("<")


def _lines(frames: Iterable[tuple[FrameType, int]]) -> list[tuple[str, int]]:
    return [(frame.f_code.co_filename, line) for frame, line in frames]


def _jsonable(answer: object) -> str | dict[str, Any]:
    if isinstance(answer, str):
        return answer[:LONGEST_TEXT]
    return {"repr": repr(answer)[:LONGEST_TEXT]}


def fingerprint(player: object) -> int:
    """Hash the entrant's state: `player`, and every object reachable from the entrant's modules."""
    return _hash([player, {n: m for n, m in sys.modules.copy().items() if _is_own(m)}], {})


def _is_own(module: object) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and Path(file).is_absolute() and not is_library(file)


def _hash(value: Any, seen: dict[int, list]) -> int:
    """Hash `value` recursively. Empty or zero counts as absent: reading a defaultdict adds keys."""
    if value is None or isinstance(value, str | bytes | int | float | complex):
        return hash(value) * 2 + 1 if value else 0
    if id(value) not in seen:
        entry = seen[id(value)] = [0, value]  # holding the value keeps its id from being reused
        hashes = ((key, _hash(part, seen)) for key, part in _parts(value))
        entry[0] = sum(hash(pair) for pair in hashes if pair[1])
    return seen[id(value)][0]


def _parts(value: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(value, dict):
        return [*value.items(), (dict, getattr(value, "__dict__", None))]
    if isinstance(value, list | tuple):
        return [*enumerate(value), (list, len(value))]
    if isinstance(value, set | frozenset):
        return ((each, 1) for each in value)
    if isinstance(value, ModuleType | type | FunctionType):
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        if not _is_own(module):
            return []
        kept = ("__closure__", "__defaults__", "__kwdefaults__") * isinstance(value, FunctionType)
        names = [(name, part) for name, part in vars(value).items() if not name.startswith("__")]
        return [*names, *((name, getattr(value, name)) for name in kept)]
    try:
        # What pickle would store, which includes the state of arrays and random generators.
        reduced = value.__reduce_ex__(4)
        parts = [type(value), *reduced[1:3], *(list(items or ()) for items in reduced[3:5])]
    except Exception:
        frame = getattr(value, "gi_frame", None)  # a generator's state is in its frame
        parts = [frame.f_lasti, dict(frame.f_locals)] if frame else gc.get_referents(value)
    return enumerate(parts)


def main() -> None:
    worker = Worker()
    # Many a student's own file is called hangman.py.
    for name in [name for name in sys.modules if name.partition(".")[0] == "hangman"]:
        del sys.modules[name]
    # Python 3.12 would blame an entrant that forks for our own thread.
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")
    faulthandler.enable()  # a segmentation fault leaves its traceback in the log
    worker.serve()
