"""Finds the entrants that a file, glob or module name refers to, without running their code."""

import ast
import glob
import importlib.util
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.machinery import ModuleSpec, PathFinder
from itertools import islice
from pathlib import Path

from hangman.grading.challenge import TEMPLATE
from hangman.grading.loader import code_of
from hangman.runtime.errors import HangmanError
from hangman.runtime.text import printable

BATCHED = "guess_many"  # a function of this name takes a list of boards, as Guesser's does
SUFFIXES = (".py", ".ipynb")
MOODLE = re.compile(r"_assignsubmission_[a-z]+_?")  # the suffix of Moodle's student folders
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
FORMS = (
    "The forms that we take are function(mask, guessed), guess_many(boards), and a file that "
    "holds the challenge's HangmanAPI class, with no function named."
)


@dataclass(frozen=True)
class Submission:
    """The location of an entrant's function, and what its source shows without being run."""

    name: str  # as shown in the report
    attribute: str  # empty for a solution to the challenge
    file: Path | None  # a module may have none
    home: Path  # the entrant's folder; in a class, the student's whole folder
    module: str | None = None
    by_pattern: bool = False  # whether a glob found it, as it does a class's submissions
    student: str = ""  # the folder that the wildcard matched, without Moodle's suffix
    missing: tuple[str, str] | None = None  # a student's folder, and the file that it lacks
    not_played: tuple[str, ...] = ()  # the student's other files that may hold the function

    @property
    def folder(self) -> Path:
        """Return the entrant's working directory."""
        return self.file.parent if self.file and not self.module else self.home

    @property
    def batched(self) -> bool:
        return self.attribute.rpartition(".")[2] == BATCHED

    @cached_property
    def code(self) -> list[str]:
        """Return each cell's source, or [] if the file is unreadable, which loading will report."""
        with suppress(OSError, *UNPARSABLE):
            return [source for _, source in code_of(str(self.file))] if self.file else []
        return []

    @property
    def holds_template(self) -> bool:
        return self.has(TEMPLATE.pattern)

    @cached_property
    def defines(self) -> bool:
        if not self.attribute:
            return self.has(r"def\s+start_game\b|^class\s.*\bHangmanAPI\b")
        name, no_method = self.attribute.partition(".")[0], r"(?!\s*\(\s*(self|cls)\b)"
        return self.has(rf"^[ \t]*(def|class)\s+{name}\b{no_method}|^{name}\s*(:.*)?=")

    def imports(self, other: "Submission") -> bool:
        module = rf"\b{re.escape(other.file.stem)}\b" if other.file else ""
        is_script = other.file != self.file and str(other.file).endswith(".py")
        return is_script and self.has(rf"^\s*(from\s+[\w.]*|import\s[^#\n]*){module}")

    def signature_error(self, parameters: str) -> str:
        return f"{self.name} cannot be called as a guesser: it takes ({parameters}). {FORMS}"

    def has(self, pattern: str) -> bool:
        return any(re.search(pattern, cell, re.MULTILINE) for cell in self.code)


def is_entrant(typed: str) -> bool:
    """Return whether a name in `guessers=` refers to the user's code, not a built-in guesser."""
    return ":" in typed or typed.endswith(SUFFIXES)


def find_submissions(typed: Sequence[str]) -> dict[str, list[Submission]]:
    """Map each name to its entrants. A class gets one entrant per student and function."""
    # Silence SyntaxWarnings from parsing entrants' code here: they belong in the entrants' logs.
    warnings.filterwarnings("ignore", category=SyntaxWarning, module="<unknown>")
    found = {name: _submissions_for(name) for name in typed}
    # A class may hand in scripts or notebooks, so a student's files may come from several patterns.
    everyone = list(dict.fromkeys(each for matched in found.values() for each in matched))
    for name, matched in found.items():
        source, attribute = _split_name(name)
        chosen = [best for each in matched if (best := _best(each, everyone)).name == each.name]
        folders = list(_students_folders(source)) if matched[0].by_pattern else []
        # Add a row for each folder with no match, deepest first so that its parent gets none.
        for folder, wanted in sorted(folders, key=lambda each: -each[0].count("/")):
            home, path = Path(folder).resolve(), f"{folder}/{wanted}"
            absent = replace(_file(path, path, attribute, home), missing=(folder, wanted))
            homes = (_owner(each.home) for each in everyone if each.attribute == attribute)
            if not any(Path(each).is_relative_to(absent.student) for each in homes):
                others = tuple(each.name for each in _files_in(folder, ""))
                everyone.append(replace(absent, by_pattern=True, not_played=others))
                chosen.append(everyone[-1])
        found[name] = sorted(chosen, key=lambda submission: submission.name)
    return found


def _split_name(typed: str) -> tuple[str, str]:
    source, _, attribute = typed.rpartition(":")
    return (typed, "") if typed.endswith(SUFFIXES) else (source, attribute)


def _submissions_for(typed: str) -> list[Submission]:
    source, attribute = _split_name(typed)
    literal = os.path.expanduser(source)  # noqa: PTH111 (Path's own raises on an unknown ~user)
    if source != typed and not (source and _is_dotted(attribute)):
        raise HangmanError(f"The guesser {typed} names no function. {FORMS}")
    if _is_dotted(source.replace("-", "_")) and not source.endswith(SUFFIXES):
        if not (spec := _find_module(source)):
            raise HangmanError(f"Cannot load the guesser {typed}: there is no module {source}.")
        file = Path(spec.origin).resolve() if spec.origin and _is_code(spec.origin) else None
        found = [Submission(typed, attribute, file, Path.cwd(), module=source)]
    elif _is_code(literal):
        found = [_file(source, literal, attribute, None)]
    elif paths := list(filter(_is_code, _matches(source))):
        found = [
            replace(_file(path, path, attribute, _home_of(source, path, paths)), by_pattern=True)
            for path in paths
        ]
    else:
        kind = "notebook" if source.endswith(".ipynb") else "Python file"
        raise HangmanError(f"Cannot load the guesser {typed}: no {kind} matches {source}.")
    if not attribute and not any(each.holds_template for each in found):
        raise HangmanError(f"The guesser {typed} names no function: add it after a colon. {FORMS}")
    if not found[0].by_pattern:
        _check_parameters(found[0])
    return found


def _file(shown: str, path: str, attribute: str, student: Path | None) -> Submission:
    name, folder = printable(f"{shown}:{attribute}".removesuffix(":")), Path(path).parent.resolve()
    home = student if student and folder.is_relative_to(student) else folder
    return Submission(name, attribute, folder / Path(path).name, home, student=_owner(student))


def _owner(folder: Path | None) -> str:
    return MOODLE.sub("", str(folder or ""))


def _files_in(folder: str, attribute: str) -> list[Submission]:
    """Return up to 10 scripts and notebooks of any name, at most three folders below `folder`."""
    paths = (path for n in range(1, 5) for path in _matches(glob.escape(folder) + "/*" * n))
    return [_file(path, path, attribute, None) for path in islice(filter(_is_code, paths), 10)]


def _check_parameters(submission: Submission) -> None:
    """Reject a plain `def` with a wrong signature before anyone plays. Loading checks the rest."""
    name, statements = submission.attribute, []
    for cell in submission.code:
        with suppress(*UNPARSABLE):
            statements += ast.parse(cell).body
    mentions = [each for each in statements if re.search(rf"\b{name}\b", ast.unparse(each))]
    last = mentions[-1] if mentions else None
    if isinstance(last, ast.FunctionDef) and last.name == name and not last.decorator_list:
        taken, given = last.args, 1 if submission.batched else 2
        names = [each.arg for each in [*taken.posonlyargs, *taken.args]]
        if len(names) - len(taken.defaults) > given or (len(names) < given and not taken.vararg):
            raise HangmanError(submission.signature_error(", ".join(names)))


def _home_of(pattern: str, path: str, paths: list[str]) -> Path | None:
    """Return the folder of the student who submitted `path`, or None for a flat `class/*.py`."""
    folders = pattern.replace(os.sep, "/").split("/")[:-1]
    if not (wild := [depth for depth, part in enumerate(folders) if glob.has_magic(part)]):
        return None
    start = len(Path(os.path.expanduser("/".join([*folders[: wild[0]], "."]))).parts)  # noqa: PTH111
    below = [folder for folder in reversed(Path(path).parents) if len(folder.parts) > start]
    if folders[wild[0]] == "**":  # use the topmost folder that contains a match
        holding = {Path(each).parent for each in paths}
        return next((folder.resolve() for folder in below if folder in holding), None)
    fixed = folders.index("**") if "**" in folders else len(folders)
    return below[max(depth for depth in wild if depth < fixed) - wild[0]].resolve()


def _best(submission: Submission, everyone: list[Submission]) -> Submission:
    """Pick the student's file that defines the function and looks least like a helper or draft."""
    if not submission.student:
        return submission
    key = submission.student, submission.attribute
    files = [each for each in everyone if (each.student, each.attribute) == key]
    helpers = [each for each in files if any(f.defines and f.imports(each) for f in files)]
    best, *others = sorted(
        files,
        key=lambda each: (
            not each.defines,
            each in helpers,
            not each.has(rf"\b{each.attribute}\b"),  # the file may import the function
            "/Untitled" in each.name,
            len(each.name),  # hw.ipynb before hw-Copy1.ipynb
            each.name,
        ),
    )
    if not best.defines:  # the function may be in a file that the glob missed
        others = _files_in(os.path.dirname(_split_name(best.name)[0]), best.attribute)  # noqa: PTH120
    rivals = (each for each in others if each.defines and not best.imports(each))
    return replace(best, not_played=tuple(each.name for each in rivals))


def _students_folders(pattern: str) -> Iterator[tuple[str, str]]:
    """Yield (folder, rest of the pattern) for each folder that a wildcard in `pattern` matches."""
    parts = pattern.replace(os.sep, "/").split("/")
    wild = [depth for depth, part in enumerate(parts[:-1]) if glob.has_magic(part)]
    for depth in wild:
        if parts[depth] == "**" and depth != wild[0]:  # matches only a student's subfolders
            return
        folders = "/".join([*parts[:depth], parts[depth].replace("**", "*")])
        for folder in filter(_is_student_folder, _matches(folders)):
            yield folder, "/".join(parts[depth + 1 :])
        if parts[depth] == "**":
            return


def _is_student_folder(folder: str) -> bool:
    """Return whether `folder` may be a student's: not __pycache__, __MACOSX or an old report."""
    path = Path(folder)
    is_ours = folder == "reports" or is_report(path)
    return path.is_dir() and not path.name.startswith("__") and not is_ours


def is_report(folder: Path) -> bool:
    return os.path.isfile(folder / "ranking.csv")  # noqa: PTH113 (Path's raises if unreadable)


def search_path() -> list[str]:
    """Return `sys.path` plus the working folder, which an installed command does not search."""
    return [str(Path(folder).absolute()) for folder in (*sys.path, ".")]


def _matches(pattern: str) -> list[str]:
    paths = glob.glob(os.path.expanduser(pattern), recursive=True)  # noqa: PTH111, PTH207
    return sorted(path.replace(os.sep, "/") for path in paths)


def _is_code(path: str) -> bool:
    return path.endswith(SUFFIXES) and os.path.isfile(path)  # noqa: PTH113 (overlong names)


def _is_dotted(text: str) -> bool:
    return all(f"_{part}".isidentifier() and part for part in text.split("."))


def _find_module(name: str) -> ModuleSpec | None:
    """Find a module without importing its parent packages, which are the user's code too."""
    top, *inner = name.split(".")
    spec = PathFinder.find_spec(top, search_path()) or importlib.util.find_spec(top)
    for part in inner:
        if spec and spec.submodule_search_locations:
            spec = PathFinder.find_spec(part, list(spec.submodule_search_locations))
    return spec
