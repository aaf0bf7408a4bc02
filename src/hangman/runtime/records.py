"""Flatten nested records to dotted keys, and write tables as CSV."""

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
    """Return UTF-8 CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""

    def guarded(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(guarded, row) for row in [headings, *rows])
    return text.getvalue().encode(errors="replace")
