"""Write CSV and xlsx in which no text runs as a formula, and none is cut short."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain, zip_longest
from typing import Any

from rag.errors import InputError

CELL_LIMIT = 32_767
SURELY_FITS = CELL_LIMIT // 8  # escaped and guarded, a character becomes at most eight
NO_ROOM = "The workbook can't be written: it is put together in the folder for temporary files, which has no room."
# In many locales a spreadsheet also starts a new cell at a semicolon or a tab.
CELL_START = r"(^|[;\t\r\n])"
# Text that already begins with an apostrophe gets one more, so that the guard can be taken off again exactly.
FORMULA = r"""(?='*(?:[^\S\t\r\n]|")*[=+\-@＝＋－＠])"""
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
CONTINUED = re.compile(r"(.+) \(continued \d+\)")


def csv_text(rows: list[dict], columns: Sequence[str] = ()) -> str:
    """The rows under a header of `columns` and all their other keys. Numbers stay numbers, and None is empty."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_guarded, line) for line in _lines(rows, columns))
    return text.getvalue()


def xlsx_bytes(rows: list[dict], title: str) -> bytes:
    """A workbook of one sheet, in which text is stored as text."""
    from lxml.etree import SerialisationError
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    try:
        for number, line in enumerate(_lines(rows, ())):
            sheet.append([_cell(sheet, value, bold=number == 0) for value in line])
        book.save(file := io.BytesIO())
    except (OSError, SerialisationError):
        with suppress(Exception):  # left open, the sheet would fail once more as Python exits
            sheet.close()
        raise InputError(NO_ROOM) from None
    # lxml does not report that the last of the sheet failed to be written.
    if not zipfile.ZipFile(file).read(sheet.path.lstrip("/")).endswith(b"</worksheet>"):
        raise InputError(NO_ROOM)
    return file.getvalue()


def _cell(sheet: Any, value: Any, bold: bool) -> Any:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font

    cell = WriteOnlyCell(sheet, _escaped(value) if isinstance(value, str) else value)
    if isinstance(value, str):  # the prefix keeps it text when someone edits the cell
        cell.data_type, cell.quotePrefix = "s", True
    if bold:
        cell.font = Font(bold=True)
    return cell


def unguarded(cell: str) -> str:
    """A cell of `csv_text` as it was given."""
    return re.sub(f"{CELL_START}'{FORMULA}", r"\1", cell)


def _lines(rows: list[dict], columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """The header and the rows. Text too long for a cell goes on in columns named `NAME (continued 2)` and so on."""
    table = []
    for name in dict.fromkeys(chain(columns, *rows)):
        cells = [_pieces(row.get(name)) for row in rows]
        for number, column in enumerate(zip_longest(*cells) if cells else [()], 1):
            table.append((name if number == 1 else f"{name} (continued {number})", *column))
    return zip(*table, strict=True)


def _pieces(value: Any) -> tuple[Any, ...]:
    if value is None or isinstance(value, int | float):
        return (value if value == value else None,)
    text = str(value)
    if len(text) < SURELY_FITS:
        return (text,)
    if len(text) < CELL_LIMIT and len(_escaped(_guarded(text)).encode("utf-16-le")) < 2 * CELL_LIMIT:
        return (text,)
    return _pieces(text[: len(text) // 2]) + _pieces(text[len(text) // 2 :])


@lru_cache(maxsize=1024, typed=True)  # a long table has the same names and reasons again and again
def _guarded(cell: Any) -> Any:
    return re.sub(CELL_START + FORMULA, r"\1'", cell) if isinstance(cell, str) else cell


def _escaped(text: str) -> str:
    return NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
