"""The process that runs one user's guesser. It is a script, and imports nothing of the package.

Each line that it reads or writes is JSON. The first two that it reads are its orders and the
training set. Every later one is a list of boards, which it answers with a list of letters.
"""

import builtins
import faulthandler
import importlib.util
import inspect
import json
import linecache
import os
import random
import runpy
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

Message = dict[str, Any]

HERE = Path(__file__).parent
LONGEST_TEXT = 200
FORKS_TO_A_SWEEP = 100
PULSE_SECONDS = 0.1
SEEDERS: dict[str, Callable[[ModuleType, int], object]] = {
    "random": lambda module, seed: module.seed(seed),
    "numpy.random": lambda module, seed: module.seed(seed % 2**32),
    "torch": lambda module, seed: module.manual_seed(seed),
}


class Seeder:
    """Seeds the libraries that the guesser imports, whenever it does, and imports none itself."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        random.seed(seed)
        sys.meta_path.insert(0, self)

    def seed_imported(self) -> None:
        for name in SEEDERS.keys() & sys.modules.keys():
            SEEDERS[name](sys.modules[name], self.seed)

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in SEEDERS else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                SEEDERS[name](module, self.seed)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec


class Forks:
    """Ends each copy of this process that comes back from a guesser that called `os.fork()`.

    A copy shares our pipes. If it answered too, every later answer would go to the wrong board.
    """

    def __init__(self) -> None:
        self.original, self.count = os.getpid(), 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_parent=self._add)

    def end_copies(self, status: object = 0) -> None:
        if os.getpid() != self.original:
            os._exit(status if isinstance(status, int) else int(status is not None))
        # Ended copies that nobody waits for would use up the machine's process ids.
        if self.count >= FORKS_TO_A_SWEEP:
            self.count = 0
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass

    def _add(self) -> None:
        self.count += 1


class Worker:
    def __init__(self) -> None:
        # The pipes move out of the guesser's way: it prints to the log, and input() finds nothing.
        self.requests, self.replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.sending = threading.Lock()
        self.orders = json.loads(self.requests.readline())
        self.start = Path.cwd()  # file names in messages are relative to it
        self.home = Path(self.orders["folder"])
        self.function: Any = None
        self.logged: set[tuple] = set()
        self.forks = Forks()

    def serve(self) -> None:
        threading.Thread(target=self._tell_where, daemon=True).start()
        self._send(self._attempt(self._load, json.loads(self.requests.readline())))
        for line in self.requests:
            self._send(self._attempt(self._answer, json.loads(line)))

    def _load(self, training_set: list[str]) -> Message:
        source, is_file = self.orders["source"], self.orders["is_file"]
        os.chdir(self.home)
        # A file's own helpers come first, as they do under `python FILE`.
        sys.path[:] = [*[str(self.home)] * is_file, *sys.path, *self.orders["search_path"]]
        sys.argv[:] = [source]
        vars(builtins)["training_set"] = training_set  # for the modules that it imports
        seeder = Seeder(self.orders["seed"])
        module = _import(source, is_file, training_set)
        self.function = attrgetter(self.orders["attribute"])(module)
        if not callable(self.function):
            raise TypeError(f"{self.orders['attribute']} is not a function")
        seeder.seed_imported()
        code = getattr(inspect.unwrap(self.function), "__code__", None)
        return {"place": self._place([(code.co_filename, code.co_firstlineno)] if code else [])}

    def _answer(self, boards: list[list]) -> Message:
        shown = [(list(mask), set(guessed), lives) for mask, guessed, lives in boards]
        if self.orders["batched"]:
            answers = list(self.function(shown))
            if len(answers) != len(shown):
                raise ValueError(f"it gave {len(answers)} answers for {len(shown)} boards")
        else:
            answers = [self.function(mask, guessed) for mask, guessed, _ in shown]
        return {"answers": list(map(_portable, answers))}

    def _attempt(self, task: Callable[[Any], Message], argument: Any) -> Message:
        try:
            reply = task(argument)
            self.forks.end_copies()
            return reply
        except BaseException as error:  # exit() and KeyboardInterrupt are the guesser's faults too
            self.forks.end_copies(error.code if isinstance(error, SystemExit) else 1)
            steps = _lines(traceback.walk_tb(error.__traceback__))
            if isinstance(error, SyntaxError) and error.filename and error.lineno:
                steps.append((error.filename, error.lineno))
            text = error.msg if isinstance(error, SyntaxError) else error
            self._log(error, tuple(steps))
            return {
                "raised": type(error).__name__,
                "text": " ".join(str(text).split())[:LONGEST_TEXT],
                "place": self._place(steps),
            }

    def _log(self, error: BaseException, steps: tuple) -> None:
        """Once for each path to an error, and without the frames of this script."""
        if steps not in self.logged:
            self.logged.add(steps)
            trace = error.__traceback__
            while trace and not _is_users(trace.tb_frame.f_code.co_filename):
                trace = trace.tb_next
            text = "".join(traceback.format_exception(type(error), error, trace))
            os.write(2, text.encode(errors="backslashreplace"))

    def _tell_where(self) -> None:
        """Keeps sending the line that is running: a guesser killed for a timeout cannot say it."""
        main = threading.main_thread()
        while True:
            time.sleep(PULSE_SECONDS)
            frame = sys._current_frames().get(main.ident or 0)
            if frame and (place := self._place(_lines(traceback.walk_stack(frame))[::-1])):
                self._send({"running": place})

    def _place(self, steps: list[tuple[str, int]]) -> str | None:
        """The innermost step in the guesser's own code, or else in any other."""
        files = [(Path(name), line) for name, line in steps if _is_users(name)]
        own = [
            (file, line)
            for file, line in files
            if file.is_relative_to(self.home) and "site-packages" not in file.parts
        ]
        if not files:
            return None
        file, line = (own or files)[-1]
        shown = file.relative_to(self.start) if file.is_relative_to(self.start) else file
        return f"{shown.as_posix()}, line {line}"

    def _send(self, message: Message) -> None:
        with self.sending:
            self.replies.write(json.dumps(message).encode() + b"\n")
            self.replies.flush()


def _import(source: str, is_file: bool, training_set: list[str]) -> ModuleType:
    if is_file:
        # Under its own name where that is free, so that pickle and its helpers find it.
        stem = Path(source).stem
        name = f"guesser_{stem}" if stem in sys.stdlib_module_names | {"__main__"} else stem
        if source.endswith(".ipynb"):
            return _run_notebook(source, name, training_set)
        spec = importlib.util.spec_from_file_location(name, source)
    else:
        spec = importlib.util.find_spec(source)
        if source in sys.modules:  # its package has imported it
            return sys.modules[source]
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {source!r}")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    vars(module)["training_set"] = training_set
    spec.loader.exec_module(module)
    return module


def _run_notebook(path: str, name: str, training_set: list[str]) -> ModuleType:
    code_cells = runpy.run_path(str(HERE / "notebook.py"))["code_cells"]
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(training_set=training_set, display=print, __file__=path)
    for number, source in code_cells(path):
        # The cell stands in for the file's name, so that every error and traceback names it.
        cell = f"{path}, cell {number}"
        linecache.cache[cell] = (len(source), None, source.splitlines(keepends=True), cell)
        exec(compile(source, cell, "exec"), vars(module))
    return module


def _is_users(file: str) -> bool:
    """Whether a frame is neither ours nor one such as <frozen importlib._bootstrap>."""
    return Path(file).parent != HERE and not file.startswith("<")


def _lines(frames: Iterable[tuple[FrameType, int]]) -> list[tuple[str, int]]:
    return [(frame.f_code.co_filename, line) for frame, line in frames]


def _portable(answer: object) -> str | Message:
    if isinstance(answer, str):
        return answer[:LONGEST_TEXT]
    return {"repr": repr(answer)[:LONGEST_TEXT]}


if __name__ == "__main__":
    faulthandler.enable()  # a segmentation fault leaves its traceback in the log
    Worker().serve()
