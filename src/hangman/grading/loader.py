"""Runs an entrant's script or notebook one statement at a time, as Python's main module."""

import __future__

import ast
import hashlib
import inspect
import json
import linecache
import os
import re
import sys
import textwrap
import traceback
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NoReturn

from hangman.grading.challenge import LOADER_GLOBAL, PassedOver, StandIn, without_token

CELL_MAGIC = re.compile(r"(?:\s*#.*\n)*\s*%%(\w+)(.*)\n?")
PYTHON_MAGICS = ("time", "capture", "prun")  # cell magics whose body still runs as Python
# !shell, %magic, x = !shell, x = %magic, ?name and name?
NOT_PYTHON = re.compile(r"[!%?]|[\w\s,.]+=\s*[!%]|[\w.]+\?+\s*$")
# The magics that people write without their %.
BARE_MAGIC = re.compile(
    r"(pip3?|conda|cd|ls|pwd|mkdir|cat|cp|mv|rm|matplotlib|load_ext)(\s+(?!\W{0,2}=)[^\s(,].*)?\s*$"
)
TRIM = f"{LOADER_GLOBAL}.trim()"
FUTURES = __future__.annotations.compiler_flag
HOST_MODULES = re.compile(r"google|(google\.colab|IPython)(\..+)?")  # stubbed if not installed
NO_SCORE_ERRORS = (NameError, ZeroDivisionError)  # from using a skipped game's score
LIBRARIES = (Path(os.__file__).parent, Path(__file__).parents[1])  # the stdlib, and this package
RETRIES = 10  # refused game requests or input() calls, after which a statement is aborted
SAMPLED_NGRAMS = 20


def digest(word: str) -> bytes:
    return hashlib.blake2b(word.encode(errors="replace"), digest_size=8).digest()


def is_library(file: str) -> bool:
    path = Path(file)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return is_installed or any(map(path.is_relative_to, LIBRARIES))


def code_of(path: str) -> Iterator[tuple[str, str]]:
    """Yield (name for error messages, Python source) for a script, or for each notebook cell."""
    content = Path(path).read_bytes()
    if not path.endswith(".ipynb"):
        yield path, decode_source(content)
        return
    try:
        cells = json.loads(content)["cells"]
        sources = ["".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells]
    except (ValueError, LookupError, TypeError):
        raise ValueError("the file is not a Jupyter notebook, or is cut short") from None
    for number, source in enumerate(sources, 1):
        if source.strip():
            yield f"{path}, cell {number}", _as_python(source)


def _as_python(cell: str) -> str:
    """Translate a cell's magics to Python. Unlike IPython's transformer, keep the line numbers."""
    if (magic := CELL_MAGIC.match(cell)) and magic[1] not in PYTHON_MAGICS:
        if magic[1] not in ("writefile", "file"):
            return ""
        return f"{LOADER_GLOBAL}.write({magic[2].strip()!r}, {cell[magic.end() :]!r})"
    lines = textwrap.dedent(cell).split("\n")
    rows = [row for row, line in enumerate(lines) if line.strip() and not line.startswith("#")]
    if len(rows) == 1 and BARE_MAGIC.match(lines[rows[0]]):  # `cd /content` parses, as a division
        lines[rows[0]] = f"%{lines[rows[0]]}"
    # Rewrite only lines with a syntax error, so that a % or ! in a string or expression stays.
    while (row := _syntax_error_row(lines)) is not None:
        text = lines[row].lstrip()
        if not (NOT_PYTHON.match(text) or BARE_MAGIC.match(text)):
            break  # a real mistake, which running the cell will report
        lines[row] = lines[row].removesuffix(text) + _line_magic(text.removeprefix("%"))
        while text.rstrip().endswith("\\") and (row := row + 1) < len(lines):
            text, lines[row] = lines[row], ""
    return "\n".join(lines)


def _line_magic(text: str) -> str:
    name, _, rest = text.strip().partition(" ")
    if name in ("cd", "run"):
        return "{}.{}({!r})".format(LOADER_GLOBAL, name, rest.strip(" '\""))
    return rest.strip() if name == "time" else "pass"


def _syntax_error_row(lines: list[str]) -> int | None:
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        if error.lineno and error.lineno <= len(lines):
            return error.lineno - 1
    return None


class Absent(ModuleType):
    """A stub for Colab's module or Jupyter's shell, which accepts any attribute access or call."""

    __path__: list[str] = []
    version_info = (9, 0)  # matplotlib reads IPython's `version_info` and `get_ipython`

    def get_ipython(self) -> None:
        return None

    def __getattr__(self, name: str) -> "Absent":
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(name)

    def __call__(self, *arguments: object, **options: object) -> "Absent":
        return self


@dataclass
class Loader:
    module: ModuleType
    server: StandIn
    describe: Callable[[BaseException, str], str]  # formats an error, given its location
    secrets: set[bytes] | None  # hashes of the words to remove from the entrant's `training_set`
    is_trimmed: bool  # whether words were removed from the entrant's files or `training_set`

    def __post_init__(self) -> None:
        self.names = vars(self.module)
        self.failed: list[str] = []
        self.passed_over: list[str] = []  # the locations of skipped statements that play games
        self.kept, self.removed = 0, 0  # word counts for the entrant's own `training_set`
        self._known = self.names["training_set"][:]
        self._trimmed: tuple[Any, int] = self.names["training_set"], len(self._known)
        self._lenient, self._flags, self._retries = self.server.takes_all, 0, 0
        self._loop: Any = None  # for a top-level await
        self.names[LOADER_GLOBAL], self.server.refuse = self, self._refuse

    def run(self, path: str) -> None:
        """Run a file. An error stops a script, but a notebook continues with its next statement."""
        if is_notebook := path.endswith(".ipynb"):
            self._lenient, self._flags = True, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            self.names.update(display=print, get_ipython=Absent("shell"))
        for place, source in code_of(path):
            source = without_token(source) if self.server.takes_all else source
            # So that a traceback can show the lines of a cell, and never shows a token.
            linecache.cache[place] = (len(source), None, source.splitlines(keepends=True), place)
            try:
                statements = _Rewriting().visit(ast.parse(source, place)).body
            except SyntaxError as error:
                self._fail(error, f"{place}, line {error.lineno}")
                continue
            for statement in statements:
                if isinstance(self._attempt(statement, place), SystemExit) and not is_notebook:
                    return

    def input(self, prompt: object = "") -> NoReturn:
        self._refuse(EOFError("it called input(), and nobody is there to answer"))

    def cd(self, folder: str) -> None:
        if not Path(folder).is_absolute():  # an absolute path is from the author's machine
            with suppress(OSError):
                os.chdir(folder)

    def write(self, arguments: str, text: str) -> None:
        name = re.sub(r"^(-a|--append)\s+", "", arguments)
        mode = "w" if name == arguments else "a"
        with Path(name.strip("'\"")).open(mode, encoding="utf-8") as file:
            file.write(text.removesuffix("\n") + "\n")
        sys.path_importer_cache.clear()  # or an import may not see the new file

    def trim(self) -> None:
        """Remove the secrets from a `training_set` that the entrant defined itself."""
        words, (last, size) = self.names.get("training_set"), self._trimmed
        if self.secrets is None or isinstance(words, str) or not isinstance(words, Collection):
            return
        if getattr(words, "ndim", 1) != 1 or (words is last and len(words) == size):
            return
        spelt = [word.strip().lower() if isinstance(word, str) else "" for word in words]
        unknown = set(spelt).difference(self._known)  # no known word is a secret
        others = sorted(filter(str.isalpha, unknown))
        # Leave a collection of n-grams of the known words alone, even if some spell a secret.
        text, sample = " ".join(self._known), others[:: 1 + len(others) // SAMPLED_NGRAMS]
        are_ngrams = len(others) > SAMPLED_NGRAMS and all(piece in text for piece in sample)
        if any(map(str.isalpha, spelt)) and not are_ngrams:
            found = {word for word in unknown if digest(word) in self.secrets}
            keep = [word not in found for word in spelt]
            self.kept, self.removed = keep.count(True), keep.count(False) or self.removed
            self.is_trimmed |= bool(found)
            words = self.names["training_set"] = _filtered(words, keep) if found else words
        self._trimmed = words, len(words)

    def _attempt(self, statement: ast.stmt, place: str) -> BaseException | None:
        """Run one statement, and return the exception that it raised, if any."""
        line, games, raised = f"{place}, line {statement.lineno}", self.server.refused, None
        self._retries = RETRIES
        try:
            try:
                self._execute(ast.Module([statement], []), place)
            finally:
                sys.setprofile(None)
                sys.settrace(None)
        except BaseException as error:
            raised = error
        self._lenient |= self._retries < RETRIES or isinstance(raised, SystemExit)
        self.passed_over += [line] * (self.server.refused > games)
        self._retries = 0
        if raised and not self._is_excused(statement, raised):
            self._fail(raised, line)
        self.trim()
        return raised

    def _is_excused(self, statement: ast.stmt, error: BaseException) -> bool:
        """Return whether `error` is a clean exit, or was caused by the mock server or trimming."""
        test = ast.unparse(getattr(statement, "test", ast.Pass()))  # of an `assert` or an `if`
        checks_size = self.is_trimmed and re.search(r"len\(|\.(shape|size)\b", test)
        is_exit = isinstance(error, SystemExit) and not error.code
        follows_a_game = self.server.has_answered and isinstance(error, NO_SCORE_ERRORS)
        return bool(isinstance(error, PassedOver) or is_exit or follows_a_game or checks_size)

    def _refuse(self, error: BaseException) -> NoReturn:
        """Raise `error`. If the statement keeps retrying, use tracing to raise it on every line."""

        def stop(frame: FrameType, event: str, _: object) -> None:
            if event == "line":  # including the first line of a bare `except:` block
                raise error

        def arm(frame: FrameType, *_: object) -> None:
            sys.settrace(lambda *_: None)  # Python drops a trace function whenever it raises
            for each, _line in traceback.walk_stack(frame):
                each.f_trace = None if is_library(each.f_code.co_filename) else stop

        self._retries -= 1
        if not self._retries:
            sys.setprofile(arm)
        raise error

    def _execute(self, module: ast.Module, place: str) -> None:
        code = compile(module, place, "exec", self._flags, dont_inherit=True)
        self._flags |= code.co_flags & FUTURES
        try:
            result = eval(code, self.names)
        except ModuleNotFoundError as error:
            # Stub only after an uncaught failure: a notebook may try the import to detect Colab.
            name = error.name or ""
            is_host = HOST_MODULES.fullmatch(name) and name in ast.unparse(module)
            if not (self._lenient and is_host) or name in sys.modules:
                raise
            sys.modules[name] = Absent(name)
            return self._execute(module, place)
        if inspect.iscoroutine(result):
            import asyncio  # slow to import, and seldom needed

            self._loop = self._loop or asyncio.new_event_loop()
            self._loop.run_until_complete(result)
        return None

    def _fail(self, error: BaseException, place: str) -> None:
        if not self._lenient:
            raise error
        self.failed.append(self.describe(error, place))


class _Rewriting(ast.NodeTransformer):
    """Makes `__name__ == "__main__"` false, and trims `training_set` as soon as it is assigned."""

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        imported, sides = ast.copy_location(ast.Constant("imported"), node), node.comparators
        node.left, *sides[:] = (
            imported if ast.unparse(side) == "__name__" else side for side in [node.left, *sides]
        )
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        has_global = any(isinstance(each, ast.Global) for each in ast.walk(node))
        for each in ast.walk(node):
            if isinstance(each, ast.Compare):
                self.visit_Compare(each)
        return self.generic_visit(node) if has_global else node

    def visit_Assign(self, node: ast.Assign) -> list[ast.AST]:
        names = (each for target in node.targets for each in ast.walk(target))
        if any(isinstance(name, ast.Name) and name.id == "training_set" for name in names):
            return [node, ast.increment_lineno(ast.parse(TRIM), node.lineno - 1).body[0]]
        return [node]


def _filtered(words: Any, keep: list[bool]) -> Any:
    if hasattr(words, "ndim"):  # a numpy array or a pandas Series
        return words[keep]
    kept = [word for word, wanted in zip(words, keep, strict=True) if wanted]
    if isinstance(words, dict):
        words = words.copy()
        for word in words.keys() - kept:
            del words[word]
        return words
    return type(words)(kept) if isinstance(words, tuple | set | frozenset) else kept
