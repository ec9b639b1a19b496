"""Delimited text and workbooks as grids: a header, wherever it stands, and the numbered rows under it."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from rag.corpus.reading import MAX_MEGABYTES
from rag.errors import InputError
from rag.tabular.cells import as_text, is_blank

HEADER_WITHIN = 30
UNCALCULATED = 124519  # the calcId of a workbook that XlsxWriter saved, with 0 as the value of each formula
Line = tuple[int, list[str]]
Fit = Callable[[list[str]], int]  # how many known columns a row names; 0 if it can't be the header


@dataclass
class Grid:
    place: str
    header: list[str]
    lines: list[Line]


def delimited(text: str, name: str, fit: Fit) -> Grid | None:
    """None if no delimiter gives a header."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    text = text.replace("\x00", "")
    stated = re.match(r'"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE)
    found = []
    for delimiter in stated[1] if stated else ",\t;|":
        top = islice(_lines(text, delimiter=delimiter), HEADER_WITHIN)
        found += [(fit(cells), len(cells), -number, delimiter, cells) for number, cells in top]
    score, width, number, delimiter, header = max(found, key=lambda entry: entry[:3], default=(0, 0, 0, "", []))
    if not score:
        return None
    # One column has no delimiter, so a comma in it is text.
    style: dict[str, Any] = {"delimiter": delimiter if width > 1 else "\x00"}
    style["skipinitialspace"] = padded = any(cell.startswith(" ") for cell in header[1:])
    # The lines above the header are left unread: a title need not be valid CSV.
    body = "\n" * (-number - 1) + text.split("\n", -number - 1)[-1]
    if padded:
        body = re.sub(f'(?<=[^"]") +(?={re.escape(delimiter)}|\n|$)', "", body)
    try:
        lines = list(_lines(body, strict=True, **style))
    except csv.Error as error:
        if width > 1 and {line.count(delimiter) for line in body.split("\n") if line.strip()} != {width - 1}:
            raise InputError(
                f'{name}, line {error}: a quote opens a cell and does not close it. Write a quote in a cell as "".'
            ) from None
        lines = list(_lines(body, quoting=csv.QUOTE_NONE, **style))  # each line is a whole row, so quotes are text
    return Grid(f"{name}, line", lines[0][1], lines[1:])


def one_column(text: str, name: str, key: str) -> Grid | None:
    """A CSV file with no header, if each row is one cell and the first is too long to be a heading."""
    lines = list(_lines(text.replace("\x00", "")))
    plain = all(len(cells) == 1 and not re.search("[\t;]", cells[0]) for _, cells in lines)
    return Grid(f"{name}, line", [key], lines) if lines and plain and len(lines[0][1][0].split()) > 2 else None


def _lines(text: str, **style: Any) -> Iterator[Line]:
    reader, number = csv.reader(io.StringIO(text), **style), 1
    try:
        for cells in reader:
            if not all(map(is_blank, cells)):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error:
        raise csv.Error(number) from None


def workbook(path: Path, fit: Fit) -> Grid | None:
    """The one visible sheet that has a header."""
    grids = []
    for title, lines in _sheets(path).items():
        fits = [fit(cells) for _, cells in lines[:HEADER_WITHIN]]
        if any(fits):
            top = fits.index(max(fits))
            grids.append((max(fits), title, Grid(f"{path.name}, row", lines[top][1], lines[top + 1 :])))
    # A sheet of notes may name a column or two.
    best = [entry for entry in grids if entry[2].lines and entry[0] == max(g[0] for g in grids if g[2].lines)]
    if len(best) > 1:
        titles = " and ".join(title for _, title, _ in best)
        raise InputError(f"{path.name}: the sheets {titles} each hold such a table. Hide or remove all but one.")
    return next((grid for _, _, grid in best or grids), None)


def _sheets(path: Path) -> dict[str, list[Line]]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_MEGABYTES * 1_000_000:
                raise InputError(f"{path.name}: unpacked, it is larger than the limit of {MAX_MEGABYTES} MB. Split it.")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            # pandas saves text that begins with = as a formula with no value, so the formulas are read as well.
            books = [load_workbook(io.BytesIO(path.read_bytes()), True, data_only=only) for only in (True, False)]
            pairs = zip(books[0].worksheets, books[1].worksheets, strict=True)
            blank = (None, 0) if getattr(books[0].calculation, "calcId", None) == UNCALCULATED else (None,)
            return {pair[0].title: list(_rows(*pair, blank)) for pair in pairs if pair[0].sheet_state == "visible"}
    except InputError:
        raise
    except Exception:  # a damaged archive fails in the zip, XML or openpyxl code, each with errors of its own
        raise InputError(f"{path.name}: not an xlsx workbook, or a damaged one. Save it again as xlsx.") from None


def _rows(values: Any, formulas: Any, no_value: tuple[Any, ...]) -> Iterable[Line]:
    values.reset_dimensions()  # some writers state them wrongly
    formulas.reset_dimensions()
    for number, rows in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        cells = [_shown(cell, formula, no_value) for cell, formula in zip(*rows, strict=True)]
        if not all(map(is_blank, cells)):
            yield number, cells


def _shown(cell: Any, formula: Any, no_value: tuple[Any, ...]) -> str:
    """Excel stores 2% as 0.02, and may store 007 as 7."""
    from openpyxl.utils.escape import unescape

    value = formula.value if cell.value in no_value and cell.data_type == "n" else cell.value
    if isinstance(value, str):
        return unescape(value).replace("\r\n", "\n")
    if isinstance(value, int | float) and (percent := re.fullmatch(r"0\.?(0*)%", cell.number_format)):
        return f"{value:.{len(percent[1])}%}"
    text = as_text(value) or ""
    return text.zfill(len(cell.number_format)) if text.isdigit() and set(cell.number_format) == {"0"} else text
