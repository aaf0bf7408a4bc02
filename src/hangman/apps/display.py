"""What every command shows beside its result: notices, warnings, errors and slow, one-off work."""

import io
import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from rich.file_proxy import FileProxy
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from hangman.runtime.console import Task, err, harmless, plain_errors, print_err, watchers
from hangman.runtime.errors import HangmanWarning

ONCE = "later runs read the cache"


@contextmanager
def command_line() -> Iterator[None]:
    log, usual = logging.getLogger("hangman"), warnings.showwarning
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack a list's letters
        sys.stdout.reconfigure(errors="backslashreplace")

    def show(message: Any, category: type[Warning], *place: Any) -> None:
        if category is HangmanWarning:
            print_err(f"Warning: {message}", "yellow")
        else:
            usual(message, category, *place)

    with warnings.catch_warnings(), showing_progress(), plain_errors():
        warnings.showwarning = show  # type: ignore[assignment]
        yield


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_err(record.getMessage(), "dim")


@contextmanager
def showing_progress() -> Iterator[None]:
    watch = _Line() if err.is_interactive else _Notice()
    watchers.append(watch)
    try:
        yield
    finally:
        watchers.remove(watch)
        watch([])


class _Line:
    """For a terminal: a line that names the latest task, and is gone when none is left."""

    def __init__(self) -> None:
        self.task, self.spinner, self.lock = Task(""), Spinner("line"), threading.Lock()
        self.live = Live(self, console=err, transient=True, redirect_stdout=False)

    def __call__(self, tasks: list[Task]) -> None:
        with self.lock:
            if not tasks:
                self.live.stop()
                return
            self.task = tasks[-1]
            if not isinstance(sys.stderr, FileProxy):  # or a bar is on the screen already
                self.live.start(refresh=True)

    def __rich__(self) -> Table:
        task, line = self.task, Table.grid(padding=(0, 1))
        label = Text(f"Preparing {harmless(task.what)}; {ONCE}", "dim")
        if task.total:
            bar = ProgressBar(task.total, task.done, width=16)
            line.add_row(bar, f"{task.done / task.total:.0%}", label)
        else:
            line.add_row(self.spinner, label)
        return line


class _Notice:
    """For a log or a pipe: one line in all, and one for each task that is long enough to count."""

    def __init__(self) -> None:
        self.told: set[str] = set()

    def __call__(self, tasks: list[Task]) -> None:
        for what in [task.what if task.total else "tables and kernels" for task in tasks]:
            if what not in self.told:
                self.told.add(what)
                print_err(f"Preparing {what}; {ONCE}.", "dim")
