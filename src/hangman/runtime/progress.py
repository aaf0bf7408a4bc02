"""How slow, one-off work tells a command's progress display what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(eq=False)
class Task:
    what: str  # finishes the words "Preparing …"
    total: int | None = None
    done: int = 0  # of `total`; the worker counts it up


# Each is called with the tasks under way, whenever one starts or ends. A library user has none.
watchers: list[Callable[[list[Task]], None]] = []
_running: list[Task] = []


@contextmanager
def working_on(what: str, total: int | None = None) -> Iterator[Task]:
    """Show the work for as long as the block runs. Tasks may nest, and run on any thread."""
    task = Task(what, total)
    _running.append(task)
    try:
        _announce()
        yield task
    finally:
        _running.remove(task)
        _announce()


def _announce() -> None:
    for watch in watchers:
        watch(_running.copy())
