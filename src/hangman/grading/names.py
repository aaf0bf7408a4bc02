"""Finds the guessers that `file.py:function`, a pattern or a module names, and runs none."""

import glob
import importlib.util
import os
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.machinery import PathFinder
from pathlib import Path

from hangman.errors import HangmanError

BATCHED = "guess_many"  # a function of this name takes a list of boards, as Guesser's does
SUFFIXES = (".py", ".ipynb")


@dataclass(frozen=True)
class Submission:
    """A user's guesser: where its function is."""

    name: str  # in the report
    source: str  # a file's absolute path, or a module's name
    attribute: str
    is_file: bool
    by_pattern: bool = False  # found by a wildcard, as a class is
    missing: tuple[str, str] | None = None  # a student's folder, and the file that it lacks

    @property
    def folder(self) -> Path:
        """Where it runs."""
        return Path(self.source).parent if self.is_file else Path.cwd()

    @property
    def batched(self) -> bool:
        return self.attribute.rpartition(".")[2] == BATCHED

    def is_inside(self, folder: Path) -> bool:
        return self.is_file and Path(self.source).is_relative_to(folder)


def find_submissions(typed: Sequence[str]) -> dict[str, list[Submission]]:
    """The guessers that each name stands for, and a missing one for each student without a file."""
    found = {name: _handed_in(name) for name in typed}
    # A class may hand in scripts or notebooks, so what one pattern misses another may have found.
    accounted = [each for matched in found.values() for each in matched]
    for name, matched in found.items():
        source, _, attribute = name.rpartition(":")
        for folder, wanted in _students_folders(source) if matched[0].by_pattern else []:
            home = Path(folder).absolute()
            if not any(s.attribute == attribute and s.is_inside(home) for s in accounted):
                path = f"{folder}/{wanted}"
                missing = replace(_file(path, path, attribute, True), missing=(folder, wanted))
                accounted.append(missing)
                matched.append(missing)
        matched.sort(key=lambda submission: submission.name)
    return found


def _handed_in(typed: str) -> list[Submission]:
    source, _, attribute = typed.rpartition(":")
    if not source or not _is_dotted(attribute):
        raise HangmanError(
            f"The guesser {typed} names no function. Write file.py:function or module:function."
        )
    if _is_dotted(source.replace("-", "_")) and not source.endswith(SUFFIXES):
        if not _module_exists(source):
            raise HangmanError(f"Cannot load the guesser {typed}: there is no module {source}.")
        return [Submission(typed, source, attribute, is_file=False)]
    literal = os.path.expanduser(source)  # noqa: PTH111 (Path's own raises on an unknown ~user)
    if _is_code(literal):
        return [_file(source, literal, attribute, by_pattern=False)]
    if found := [_file(path, path, attribute, True) for path in _matches(source) if _is_code(path)]:
        return found
    kind = "notebook" if source.endswith(".ipynb") else "Python file"
    raise HangmanError(f"Cannot load the guesser {typed}: no {kind} matches {source}.")


def _file(shown: str, path: str, attribute: str, by_pattern: bool) -> Submission:
    name, source = printable(f"{shown}:{attribute}"), str(Path(path).absolute())
    return Submission(name, source, attribute, is_file=True, by_pattern=by_pattern)


def _students_folders(pattern: str) -> Iterator[tuple[str, str]]:
    """Each folder that a wildcard of `class/*/main.py` stands for, and the rest of the pattern."""
    parts = pattern.replace(os.sep, "/").split("/")
    wild = [depth for depth, part in enumerate(parts[:-1]) if glob.has_magic(part)]
    for depth in wild:
        if parts[depth] == "**" and depth != wild[0]:  # any folder of a student's own
            return
        folders = "/".join([*parts[:depth], parts[depth].replace("**", "*")])
        for folder in filter(_could_be_a_students, _matches(folders)):
            yield folder, "/".join(parts[depth + 1 :])
        if parts[depth] == "**":
            return


def _could_be_a_students(folder: str) -> bool:
    """Not __pycache__ or __MACOSX, and not what an earlier evaluation wrote."""
    path = Path(folder)
    is_ours = folder == "reports" or (path / "ranking.csv").is_file()
    return path.is_dir() and not path.name.startswith("__") and not is_ours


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


def _is_code(path: str) -> bool:
    return path.endswith(SUFFIXES) and os.path.isfile(path)  # noqa: PTH113 (overlong names)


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
