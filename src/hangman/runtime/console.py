"""Printing. Results go to stdout and all else to stderr, and a user's text is never markup."""

import json
import logging
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    TaskProgressColumn,
    TimeRemainingColumn,
)
from rich.progress import Task as BarTask
from rich.table import Table
from rich.text import Text

from hangman.runtime.errors import HangmanError

CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
UNWRAPPED = 10_000  # the console width for piped output, so that tables never wrap
OUT_OF_MEMORY = (
    "The GPU or the machine ran out of memory. Use a shorter list or a narrower beam "
    "(search.beam=, or --beam), or evaluate with device=cpu."
)


out, err = (
    Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)
    for stderr in (False, True)
)


def escape_controls(text: str) -> str:
    """Escape control characters and lone surrogates, so that `text` is safe to print."""
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def print_out(text: str = "", style: str = "") -> None:
    out.print(Text(escape_controls(text), style))


def print_err(text: str, style: str = "") -> None:
    err.print(Text(escape_controls(text), style))


@contextmanager
def plain_errors() -> Iterator[None]:
    """Exit with a one-line message, not a traceback, on a user's error or a lack of memory."""
    try:
        yield
    except HangmanError as error:
        print_err(f"Error: {error}", "red")
        sys.exit(1)
    except (RuntimeError, MemoryError) as error:
        from hangman.runtime.devices import is_out_of_memory

        if not is_out_of_memory(error):
            raise
        print_err(f"Error: {OUT_OF_MEMORY}", "red")
        sys.exit(1)


def show_json(value: object) -> None:
    print(json.dumps(value))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """Print a table. The first `left` columns are left-aligned text, and the rest figures."""
    table = Table(box=box.SIMPLE_HEAD if out.is_terminal else None, show_edge=False, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="left" if place < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(escape_controls(cell)) for cell in row))
    (out if out.is_terminal else Console(width=UNWRAPPED)).print(table, soft_wrap=False)


class _Label(ProgressColumn):
    def render(self, task: BarTask) -> Text:
        return Text(escape_controls(task.description))


def progress_bar() -> Progress:
    return Progress(
        _Label(),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=err,
        redirect_stdout=False,
    )


@contextmanager
def counting(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a callback that shows progress: as a bar, or without a terminal as a log every 20%."""
    if err.is_terminal or err.is_jupyter:
        with progress_bar() as bar:
            task = bar.add_task(what, total=total)
            yield lambda done: bar.update(task, completed=done)
        return
    log, shown = logging.getLogger(__name__), set()

    def show(done: int) -> None:
        if (fifths := min(5, 5 * done // total)) not in shown:
            shown.add(fifths)
            log.info("%s: %d%%", what, 20 * fifths)

    show(0)
    yield show


def shell_command(name: str, *arguments: str) -> str:
    """Return a command line to suggest. Train and evaluate follow how this process was started."""
    script = Path(sys.argv[0])
    if name not in ("train", "evaluate"):
        command = [_beside_python(name)]
    elif script.name == "train.py":
        command = [_beside_python("python"), str(script.with_name(f"{name}.py"))]
    else:
        command = [_beside_python("hangman"), name]
    command += arguments
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)


def _beside_python(program: str) -> str:
    """Return the program's bare name if PATH finds this environment's copy, or else its path."""
    path = Path(sys.executable).with_name(f"{program}.exe" if sys.platform == "win32" else program)
    if not path.exists() or Path(shutil.which(program) or "") == path:
        return program
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def spaced(board: str) -> str:
    return " ".join(board.replace(" ", "/"))


@dataclass(eq=False)
class Task:
    """Slow, one-off work, which a command shows while it is under way."""

    what: str  # completes the label "Preparing …"
    total: int | None = None
    done: int = 0  # progress out of `total`, updated by the code that does the work


# Callbacks that receive the running tasks whenever one starts or ends. Empty in library use.
watchers: list[Callable[[list[Task]], None]] = []
_running: list[Task] = []


@contextmanager
def working_on(what: str, total: int | None = None) -> Iterator[Task]:
    """Show a `Task` for as long as the block runs. Tasks may nest, and run on any thread."""
    task = Task(what, total)
    _running.append(task)
    try:
        _announce()
        yield task
    finally:
        _running.remove(task)
        _announce()


@contextmanager
def timing_preparations() -> Iterator[list[float]]:
    """Yield a list that collects the seconds of each period in which any `Task` was running."""
    stretches: list[float] = []
    began: list[float] = []

    def watch(tasks: list[Task]) -> None:
        if tasks and not began:
            began.append(time.perf_counter())
        elif began and not tasks:
            stretches.append(time.perf_counter() - began.pop())

    watchers.append(watch)
    try:
        yield stretches
    finally:
        watchers.remove(watch)


def _announce() -> None:
    for watch in watchers:
        watch(_running.copy())
