"""A Jupyter notebook's code cells as plain Python. The worker runs this file by its path."""

import ast
import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

# Cell magics that only watch the Python below them. Under any other, the cell is not Python.
WATCHING = re.compile(r"%%(time|capture|prun)\b")
TIMED = re.compile(r"%time\s+")  # the statement that it times still has to run
# !shell, %magic, x = !shell, x = %magic, ?name and name?
NOT_PYTHON = re.compile(r"[!%?]|[\w\s,.]+=\s*[!%]|[\w.]+\?+\s*$")


def code_cells(path: str) -> Iterator[tuple[int, str]]:
    """Each code cell, with its number among all the cells, counted from 1."""
    try:
        cells = json.loads(Path(path).read_bytes())["cells"]
        sources = ["".join(cell["source"]) if cell["cell_type"] == "code" else "" for cell in cells]
    except (ValueError, LookupError, TypeError):
        raise ValueError("the file is not a Jupyter notebook, or is cut short") from None
    for number, source in enumerate(sources, 1):
        start = source.lstrip()
        if start and (not start.startswith("%%") or WATCHING.match(start)):
            yield number, _without_magics(textwrap.dedent(source))


def _without_magics(source: str) -> str:
    """Only lines that Python refuses are changed, so a % or ! in a string or a formula stays."""
    lines = source.split("\n")
    while (row := _refused_row(lines)) is not None:
        text = lines[row].lstrip()
        indent = lines[row].removesuffix(text)
        if timed := TIMED.match(text):
            lines[row] = indent + text[timed.end() :]
        elif NOT_PYTHON.match(text):
            lines[row] = indent + "pass"
            while text.rstrip().endswith("\\") and (row := row + 1) < len(lines):
                text, lines[row] = lines[row], ""
        else:
            break  # a real mistake, which running the cell will report
    return "\n".join(lines)


def _refused_row(lines: list[str]) -> int | None:
    try:
        ast.parse("\n".join(lines))
    except SyntaxError as error:
        if error.lineno and error.lineno <= len(lines):
            return error.lineno - 1
    return None
