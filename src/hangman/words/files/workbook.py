"""Reads the requested sheets of a spreadsheet workbook into entries."""

import io
import math
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import python_calamine as calamine

from hangman.runtime import limits
from hangman.runtime.errors import HangmanError
from hangman.words.files.documents import as_cell
from hangman.words.files.entries import Entries, examples, require_at_most
from hangman.words.files.table import COLUMN_OPTION, Choice, entries_in_rows, is_named

STRAY = "cells. Delete any stray cell far from the list"


def entries_in_workbook(content: bytes, choice: Choice) -> Entries:
    try:
        book = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        parts = {file.filename: file.file_size for file in book.infolist()} if book else {}
        require_at_most(sum(parts.values()), limits.LIST_BYTES, "bytes")
        if book and "content.xml" in parts:  # calamine reads all the sheets of an .ods at once
            sheets = book.read("content.xml").split(b"<table:table ")
            require_at_most(sum(map(_ods_cells, sheets)), limits.LIST_CELLS, STRAY)
        workbook = calamine.load_workbook(io.BytesIO(content))

        @cache
        def rows_of(name: str) -> list[list[str]]:
            if book and "xl/workbook.xml" in parts:
                require_at_most(_xlsx_cells(book, name), limits.LIST_CELLS, STRAY)
            sheet = workbook.get_sheet_by_name(name)
            require_at_most(sheet.height * sheet.width, limits.LIST_CELLS, STRAY)
            rows = filter(any, sheet.to_python())
            # A spreadsheet stores the word "true" as a boolean, so turn booleans back into words.
            return [[str(x) if isinstance(x, bool) else as_cell(x) for x in row] for row in rows]

        shown = calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == shown]
        # calamine warns about its default handling of merged cells.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            entries = _in_sheets(names, rows_of, choice)
    except (calamine.CalamineError, BadZipFile, KeyError, ElementTree.ParseError) as error:
        raise HangmanError(f"cannot be read as a workbook: {error}.") from None
    entries.unused += (f"the hidden sheet {x!r}" for x in workbook.sheet_names if x not in names)
    return entries


def _in_sheets(names: list[str], rows_of: Callable[[str], list], choice: Choice) -> Entries:
    def read(name: str, column: str | None) -> Entries:
        entries = entries_in_rows(rows_of(name), replace(choice, column=column), spreadsheet=True)
        return replace(entries, pieces=[cell for row in rows_of(name) for cell in row])

    wanted, _, column = (choice.column or "").partition(":")
    if named := [name for name in names if is_named(name, wanted)]:
        return read(named[0], column.strip() or None)
    if len(filled := list(islice(filter(rows_of, names), 2))) < 2:
        return read(filled[0], choice.column) if filled else Entries([])
    if wanted != "all":
        remedy = f"Pick one with {COLUMN_OPTION}, as SHEET or SHEET:COLUMN, or say all."
        raise HangmanError(f"has several sheets: {examples(names)}. {remedy}")
    whole = Entries([], [], [], "every sheet", None, "its sheets, or their names")
    for name in names:
        sheet = None
        with suppress(HangmanError):  # if no one column holds the words, read every cell below
            sheet = read(name, column.strip() or None)
        sheet = sheet or read(name, column.strip() or "all")
        sheet.clues = sheet.clues or [name] * len(sheet.texts)
        sheet.counts = sheet.counts or [math.nan] * len(sheet.texts)
        whole.weights_from = whole.weights_from or sheet.weights_from
        for key, value in vars(whole).items():
            if isinstance(value, list):
                value += getattr(sheet, key)
    return whole


def _xlsx_cells(book: ZipFile, name: str) -> int:
    """Return how many cells calamine would allocate: the rectangle up to the farthest value."""
    sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = {x for s in sheets if s.get("name") == name for k, x in s.items() if k.endswith("}id")}
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next((link.attrib["Target"] for link in links if link.get("Id") in ids), "")
    xml = book.read(target[1:] if target.startswith("/") else f"xl/{target}")
    cells = re.findall(rb""" r=["']([A-Z]+)(\d+)["'][^>/]*>""", xml) or [(b"A", b"1")]
    column = max({letters for letters, _ in cells}, key=lambda letters: (len(letters), letters))
    width = sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1]))
    return width * max(int(row) for _, row in cells)


def _ods_cells(sheet: bytes) -> int:
    """Return how many cells an .ods sheet expands to. Rows and cells are run-length encoded."""

    def extent(xml: bytes, tag: bytes, unit: bytes) -> int:
        xml = xml[: max(0, xml.rfind(b"office:value-type"))]
        runs = re.findall(rb'%s-repeated="(\d+)"' % unit, xml)
        return xml.count(tag) + sum(int(run) - 1 for run in runs)

    width = max(extent(row, b"<table:table-cell", b"columns") for row in sheet.split(b"-row>"))
    return width * extent(sheet, b"<table:table-row", b"rows")
