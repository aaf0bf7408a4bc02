"""Every command's output on stderr: log messages, warnings, errors and the progress of set-up."""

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

from hangman.runtime.console import Task, err, escape_controls, plain_errors, print_err, watchers
from hangman.runtime.errors import HangmanWarning

CACHE_NOTE = "later runs read the cache"


@contextmanager
def command_line() -> Iterator[None]:
    """Print the package's logs, warnings, errors and progress as plain lines on stderr."""
    log, default_showwarning = logging.getLogger("hangman"), warnings.showwarning
    log.handlers, log.propagate = [_LogHandler()], False
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal's encoding may lack some letters
        sys.stdout.reconfigure(errors="backslashreplace")

    def show(message: Any, category: type[Warning], *place: Any) -> None:
        if category is HangmanWarning:
            print_err(f"Warning: {message}", "yellow")
        else:
            default_showwarning(message, category, *place)

    with warnings.catch_warnings(), showing_progress(), plain_errors():
        warnings.showwarning = show  # type: ignore[assignment]
        yield


class _LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_err(record.getMessage(), "dim")


@contextmanager
def showing_progress() -> Iterator[None]:
    """Report slow one-off tasks, such as building tables, while the block runs."""
    watch = _TerminalProgress() if err.is_interactive else _LoggedProgress()
    watchers.append(watch)
    try:
        yield
    finally:
        watchers.remove(watch)
        watch([])


class _TerminalProgress:
    """A live status line for a terminal. It shows the latest task, and clears when all end."""

    def __init__(self) -> None:
        self.task, self.spinner, self.lock = Task(""), Spinner("line"), threading.Lock()
        self.live = Live(self, console=err, transient=True, redirect_stdout=False)

    def __call__(self, tasks: list[Task]) -> None:
        with self.lock:
            if not tasks:
                self.live.stop()
                return
            self.task = tasks[-1]
            # Rich wraps stderr in a FileProxy while a live display is running. Start no second one.
            if not isinstance(sys.stderr, FileProxy):
                self.live.start(refresh=True)

    def __rich__(self) -> Table:
        task, line = self.task, Table.grid(padding=(0, 1))
        label = Text(f"Preparing {escape_controls(task.what)}; {CACHE_NOTE}", "dim")
        if task.total:
            bar = ProgressBar(task.total, task.done, width=16)
            line.add_row(bar, f"{task.done / task.total:.0%}", label)
        else:
            line.add_row(self.spinner, label)
        return line


class _LoggedProgress:
    """Progress messages for a log or a pipe.

    Each long task (one with a `total`) prints one line, and all other tasks share a single line.
    """

    def __init__(self) -> None:
        self.announced: set[str] = set()

    def __call__(self, tasks: list[Task]) -> None:
        for what in [task.what if task.total else "tables and kernels" for task in tasks]:
            if what not in self.announced:
                self.announced.add(what)
                print_err(f"Preparing {what}; {CACHE_NOTE}.", "dim")
