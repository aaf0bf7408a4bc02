"""Plain records on their way to a table: nested keys made flat, and CSV text."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def flatten(tree: Mapping[Any, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            flat |= {f"{key}.{inner}": leaf for inner, leaf in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def csv_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """In UTF-8. Text that a spreadsheet would take for a formula gets a leading apostrophe."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(guarded, row) for row in [headings, *rows])
    return text.getvalue().encode(errors="replace")
