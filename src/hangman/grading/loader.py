"""Runs an entrant's script or notebook one statement at a time, as one imported module."""

import __future__

import ast
import inspect
import json
import linecache
import os
import re
import sys
import textwrap
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from hangman.grading.challenge import PassedOver, StandIn, without_token

CELL_MAGIC = re.compile(r"(?:\s*#.*\n)*\s*%%(\w+)(.*)\n?")
WATCHING = ("time", "capture", "prun")  # under any other cell magic, the cell is not Python
# !shell, %magic, x = !shell, x = %magic, ?name and name?
NOT_PYTHON = re.compile(r"[!%?]|[\w\s,.]+=\s*[!%]|[\w.]+\?+\s*$")
# The magics that people write without their %.
BARE_MAGIC = re.compile(
    r"(pip3?|conda|cd|ls|pwd|mkdir|cat|cp|mv|rm|matplotlib|load_ext)(\s+(?!\W{0,2}=)[^\s(,].*)?\s*$"
)
HELPERS = "_notebook"  # the name under which a rewritten line finds the loader
TRIM = f"{HELPERS}.trim()"
FUTURES = __future__.annotations.compiler_flag
HOSTS = re.compile(r"google|(google\.colab|IPython)(\..+)?")  # what a notebook may not find here
FOLLOWING_A_GAME = (NameError, ZeroDivisionError)  # what comes of a score that was never made


def code_of(path: str) -> Iterator[tuple[str, str]]:
    """A script, or each cell of a notebook, as Python, after the name that its errors give it."""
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
    """Every line keeps its number, which IPython's own transformer does not promise."""
    if (magic := CELL_MAGIC.match(cell)) and magic[1] not in WATCHING:
        if magic[1] not in ("writefile", "file"):
            return ""
        return f"{HELPERS}.write({magic[2].strip()!r}, {cell[magic.end() :]!r})"
    lines = textwrap.dedent(cell).split("\n")
    rows = [row for row, line in enumerate(lines) if line.strip() and not line.startswith("#")]
    if len(rows) == 1 and BARE_MAGIC.match(lines[rows[0]]):  # `cd /content` parses, as a division
        lines[rows[0]] = f"%{lines[rows[0]]}"
    # Only lines that Python refuses are changed, so a % or ! in a string or a formula stays.
    while (row := _refused_row(lines)) is not None:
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
        return "{}.{}({!r})".format(HELPERS, name, rest.strip(" '\""))
    return rest.strip() if name == "time" else "pass"


def _refused_row(lines: list[str]) -> int | None:
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        if error.lineno and error.lineno <= len(lines):
            return error.lineno - 1
    return None


class Absent(ModuleType):
    """Stands in for Colab's module, or for Jupyter's shell. All that is asked of it is ignored."""

    __path__: list[str] = []
    version_info = (9, 0)  # matplotlib asks IPython for these two

    def get_ipython(self) -> None:
        return None

    def __getattr__(self, name: str) -> "Absent":
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(name)

    def __call__(self, *arguments: object, **options: object) -> "Absent":
        return self


class Loader:
    def __init__(
        self,
        module: ModuleType,
        known: Collection[str] | None,
        server: StandIn,
        describe: Callable[[BaseException, str], str],
    ) -> None:
        """`training_set` is kept to the `known` words. `describe` words an error at a place."""
        self.names, self.known, self.server, self.describe = vars(module), known, server, describe
        self.failed: list[tuple[str, str]] = []  # the code, and its error
        self.passed_over: list[str] = []  # places
        self.removed = 0  # words, from the entrant's own training_set
        self._trimmed: tuple[Any, int] = self.names["training_set"], len(known or ())
        self._lenient, self._flags = server.takes_all, 0
        self._loop: Any = None  # for a top-level await
        self.names[HELPERS] = self

    def run(self, path: str) -> None:
        """A failure ends a script. A notebook goes on to its next statement, as its author did."""
        if path.endswith(".ipynb"):
            self._lenient, self._flags = True, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            self.names.update(display=print, get_ipython=Absent("shell"))
        for place, source in code_of(path):
            source = without_token(source) if self.server.takes_all else source
            # So that a traceback can show the lines of a cell, and never shows a token.
            linecache.cache[place] = (len(source), None, source.splitlines(keepends=True), place)
            try:
                statements = ast.parse(source, place).body
            except SyntaxError as error:
                self._fail(source, error, f"{place}, line {error.lineno}")
                continue
            for statement in statements:
                self._attempt(statement, place)

    def cd(self, folder: str) -> None:
        if not Path(folder).is_absolute():  # which would be a folder of the author's machine
            with suppress(OSError):
                os.chdir(folder)

    def write(self, arguments: str, text: str) -> None:
        name = re.sub(r"^(-a|--append)\s+", "", arguments)
        mode = "w" if name == arguments else "a"
        with Path(name.strip("'\"")).open(mode, encoding="utf-8") as file:
            file.write(text.removesuffix("\n") + "\n")
        sys.path_importer_cache.clear()  # or an import may not see the new file

    def trim(self) -> None:
        """Takes the words that our guessers do not know out of a `training_set` of its own."""
        words, (last, size) = self.names.get("training_set"), self._trimmed
        if self.known is None or isinstance(words, str) or not isinstance(words, Collection):
            return
        if getattr(words, "ndim", 1) != 1 or (words is last and len(words) == size):
            return
        spelt = [isinstance(word, str) and word.strip().lower() for word in words]
        # Or else it is something made from words, such as boards, or a table.
        if 2 * sum(bool(word and word.isalpha()) for word in spelt) > len(words):
            keep = [word in self.known for word in spelt]
            self.removed = max(self.removed, keep.count(False))
            words = self.names["training_set"] = words if all(keep) else _only(words, keep)
        self._trimmed = words, len(words)

    def _attempt(self, statement: ast.stmt, place: str) -> None:
        calls, line = self.server.refused, f"{place}, line {statement.lineno}"
        try:
            self._execute(_Trimming().visit(ast.Module([statement], [])), place)
        except BaseException as error:  # exit() is a statement's failure too
            follows = self.passed_over and isinstance(error, FOLLOWING_A_GAME)
            if not (isinstance(error, PassedOver) or follows):
                self._fail(ast.unparse(statement), error, line)
        if self.server.refused > calls:
            self._lenient = True
            self.passed_over.append(line)
        self.trim()

    def _execute(self, module: ast.Module, place: str) -> None:
        code = compile(module, place, "exec", self._flags, dont_inherit=True)
        self._flags |= code.co_flags & FUTURES
        try:
            result = eval(code, self.names)
        except ModuleNotFoundError as error:
            # Not sooner: a notebook may try the import to learn whether it is in Colab.
            name = error.name or ""
            is_host = HOSTS.fullmatch(name) and name in ast.unparse(module)
            if not (self._lenient and is_host) or name in sys.modules:
                raise
            sys.modules[name] = Absent(name)
            return self._execute(module, place)
        if inspect.iscoroutine(result):
            import asyncio  # slow to import, and seldom needed

            self._loop = self._loop or asyncio.new_event_loop()
            self._loop.run_until_complete(result)
        return None

    def _fail(self, code: str, error: BaseException, place: str) -> None:
        if not self._lenient:
            raise error
        self.failed.append((code, self.describe(error, place)))


class _Trimming(ast.NodeTransformer):
    """Trims `training_set` as soon as it is assigned, since a block may go on to learn from it."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        has_global = any(isinstance(each, ast.Global) for each in ast.walk(node))
        return self.generic_visit(node) if has_global else node

    def visit_Assign(self, node: ast.Assign) -> list[ast.AST]:
        names = (each for target in node.targets for each in ast.walk(target))
        if any(isinstance(name, ast.Name) and name.id == "training_set" for name in names):
            return [node, ast.increment_lineno(ast.parse(TRIM), node.lineno - 1).body[0]]
        return [node]


def _only(words: Any, keep: list[bool]) -> Any:
    if hasattr(words, "ndim"):  # numpy's or pandas's
        return words[keep]
    kept = [word for word, wanted in zip(words, keep, strict=True) if wanted]
    if isinstance(words, dict):
        words = words.copy()
        for word in words.keys() - kept:
            del words[word]
        return words
    return type(words)(kept) if isinstance(words, tuple | set | frozenset) else kept
