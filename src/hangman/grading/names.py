"""From `file.py:function`, `pattern:function` or `module:function` to guessers, running nothing."""

import glob
import importlib.util
import os
import sys
import unicodedata
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path

from hangman.errors import HangmanError

BATCHED = "guess_many"  # a function of this name takes a list of boards, as Guesser's does


@dataclass(frozen=True)
class Submission:
    name: str  # in the report
    source: str  # a file's absolute path, or a module's name
    attribute: str
    is_file: bool

    @property
    def folder(self) -> Path:
        """Where it runs."""
        return Path(self.source).parent if self.is_file else Path.cwd()

    @property
    def batched(self) -> bool:
        return self.attribute.rpartition(".")[2] == BATCHED


def find_submissions(typed: str) -> list[Submission]:
    source, _, attribute = typed.rpartition(":")
    if not source or not _is_dotted(attribute):
        raise HangmanError(
            f"The guesser {typed} names no function. Write file.py:function or module:function."
        )
    if _is_dotted(source.replace("-", "_")) and not source.endswith(".py"):
        if not _module_exists(source):
            raise HangmanError(f"Cannot load the guesser {typed}: there is no module {source}.")
        return [Submission(typed, source, attribute, False)]
    literal = os.path.expanduser(source)  # noqa: PTH111 (Path's own raises on an unknown ~user)
    files = {source: literal} if _is_script(literal) else {f: f for f in _matches(source)}
    found = [
        Submission(printable(f"{shown}:{attribute}"), str(Path(file).absolute()), attribute, True)
        for shown, file in files.items()
        if _is_script(file)
    ]
    if not found:
        raise HangmanError(f"Cannot load the guesser {typed}: no Python file matches {source}.")
    return found


def passed_over(typed: str) -> list[str]:
    """The folders that `class/*/main.py` reaches and finds no file in: students left ungraded."""
    folders, file = os.path.split(typed.rpartition(":")[0])
    if not glob.has_magic(folders) or "**" in folders:
        return []
    return [
        printable(f"{folder} has no {file}, and was not graded.")
        for folder in _matches(folders)
        if Path(folder).is_dir()
        and not Path(folder).name.startswith("__")  # __pycache__, __MACOSX
        and not _matches(f"{glob.escape(folder)}/{file}")
    ]


def search_path() -> list[str]:
    """Where modules are looked for. An installed command does not look in the working folder."""
    return [str(Path(folder).absolute()) for folder in (*sys.path, ".")]


def printable(text: str) -> str:
    """With control characters spelt out, for a terminal, a chart or a spreadsheet."""
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text
    )


def _matches(pattern: str) -> list[str]:
    paths = glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH111, PTH207
    return sorted(path.replace(os.sep, "/") for path in paths)


def _is_script(path: str) -> bool:
    return path.endswith(".py") and os.path.isfile(path)  # noqa: PTH113 (overlong names)


def _is_dotted(text: str) -> bool:
    return all(f"_{part}".isidentifier() and part for part in text.split("."))


def _module_exists(name: str) -> bool:
    """Without importing its packages, which are the user's code too."""
    top, *inner = name.split(".")
    spec = PathFinder.find_spec(top, search_path()) or importlib.util.find_spec(top)
    for part in inner:
        if spec and spec.submodule_search_locations:
            spec = PathFinder.find_spec(part, list(spec.submodule_search_locations))
    return spec is not None
