"""The one reader of users' tables: test sets, answers, labels and query logs, from a file or from memory."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rag.corpus import read_text
from rag.errors import InputError
from rag.records.files import read_json
from rag.tabular import grids
from rag.tabular.cells import is_blank, plain
from rag.tabular.columns import Columns, Row
from rag.tabular.spreadsheets import CONTINUED, unguarded

EXPORTED = "logbook_run"  # the column by which our own CSV is known, whose guards against formulas are taken off
UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".pkl", ".gz", ".zip", ".pdf", ".docx")
LOOKS_LIKE_JSON = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*("|\]\s*$)')
Entry = tuple[str, list[tuple[Any, Any]]]


def read_rows(source: Any, name: str, columns: Columns, skip_others: bool = False) -> list[Row]:
    """The rows that are not blank, from a path, a data frame, or what JSON can hold. `name` is for messages.

    With `skip_others`, a row that has none of the columns is left out, as a log's other events are.
    """
    rows, others = [], []
    for place, cells in _from_file(source, columns) if isinstance(source, Path) else _from_data(source, name, columns):
        filled = [(key, value) for key, value in cells if not is_blank(value)]
        row = columns.row(cells, place)
        if any(not is_blank(value) for field, value in row.cells.items() if field != "id" or columns.key == "id"):
            rows.append(row)
        elif filled and not row.cells.keys() - {"id"} and not isinstance(filled[0][1], int):
            others.append(f"{place}: {columns.key} is missing. {columns.hint(key for key, _ in cells)}")
            if not skip_others:
                raise InputError(others[0])
        elif not is_blank(row.cells.get("id")):
            logging.getLogger("rag").warning("%s holds only an id, and is left out.", place)
    if others and not rows:
        raise InputError(others[0])
    if others:
        logging.getLogger("rag").warning("%d rows are left out, such as %s", len(others), others[0])
    if not rows:
        raise InputError(f"{name}: there are no rows. Give a table or a JSON list with at least one.")
    return rows


def _from_file(path: Path, columns: Columns) -> Iterator[Entry]:
    suffix = path.suffix.lower()
    if suffix in UNREADABLE:
        raise InputError(f"{path.name}: {suffix} files are not read. Save it as xlsx, CSV or JSON Lines.")
    if suffix in (".xlsx", ".xlsm") and path.is_file():
        grid, lines = grids.workbook(path, columns.fit), []
    else:
        text = read_text(path)
        if suffix in (".json", ".jsonl", ".ndjson") or LOOKS_LIKE_JSON.match(text):
            return _from_json(path, text, columns)
        grid = grids.delimited(text, path.name, columns.fit)
        lines = [(number, [line]) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    # In plain text, a line further down that happens to read "question" is no header.
    headless = grid is None or (len(grid.header) == 1 and len(grid.lines) < len(lines) - 1)
    if columns.bare and lines and headless and suffix not in (".csv", ".tsv"):
        grid = grids.Grid(f"{path.name}, line", [columns.key], lines)
    elif columns.bare and grid is None:
        grid = grids.one_column(text, path.name, columns.key) if lines else None
    if grid is None:
        first = [cells[0][:200] for _, cells in lines[:1]]
        raise InputError(f"{path.name}: no header names the {columns.key} column. {columns.hint(first)}")
    return _from_grid(grid, guarded=suffix != ".xlsx" and EXPORTED in grid.header)


def _from_grid(grid: grids.Grid, guarded: bool) -> Iterator[Entry]:
    width = len(grid.header)
    for number, cells in grid.lines:
        place = f"{grid.place} {number}"
        if cells == grid.header:  # files that were joined end to end
            continue
        if grid.place.endswith("line") and not all(map(is_blank, cells[width:])):
            raise InputError(
                f"{place}: {len(cells)} cells under {width} headings. Quote text that holds the delimiter."
            )
        # Writers leave off empty cells at the end, but a lone cell may as well be a note.
        cells = cells + [""] * (width - len(cells)) if len(cells) > 1 or grid.place.endswith("row") else cells
        pairs: list[tuple[Any, Any]] = []
        for heading, cell in zip(grid.header, map(unguarded if guarded else str, cells), strict=False):
            if pairs and (whole := CONTINUED.fullmatch(heading)) and whole[1] == pairs[-1][0]:
                heading, cell = whole[1], pairs.pop()[1] + cell
            pairs.append((heading, cell))
        yield place, pairs


def _from_json(path: Path, text: str, columns: Columns) -> Iterator[Entry]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    try:
        json.loads(lines[0][1] if len(lines) > 1 else "", strict=False)
    except (ValueError, RecursionError):  # the first line is no value by itself, so this is not JSON Lines
        if path.suffix.lower() == ".json" or len(lines) < 2 or lines[0][1].strip() in ("[", "{", "[{"):
            yield from _from_data(read_json(path) if lines else [], path.name, columns)
            return
    for number, line in lines:
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is nested too deeply, or a number is too long")
            raise InputError(f"{path.name}, line {number}: not valid JSON: {cause}.") from None
        yield _entry(value, f"{path.name}, line {number}", columns)


def _from_data(data: Any, name: str, columns: Columns) -> Iterator[Entry]:
    data = data.to_pandas() if hasattr(data, "to_pandas") else data  # ragas, Hugging Face and Polars
    if hasattr(data, "itertuples"):
        data = data.reset_index() if any(data.index.names) and data.index.name not in data.columns else data
        data = {"columns": list(data.columns), "data": list(data.itertuples(index=False, name=None))}
    if isinstance(data, Mapping) and isinstance(data.get("columns"), list) and isinstance(data.get("data"), list):
        for number, values in enumerate(map(plain, data["data"]), 1):
            cells = zip(data["columns"], map(plain, values if isinstance(values, list) else []), strict=False)
            yield f"{name}, row {number}", list(cells)
        return
    rows = _unwrapped(data, name, columns) if isinstance(data, Mapping) else plain(data)
    if not isinstance(rows, list):
        raise InputError(f"{name}: expected a table or a JSON list of rows, not a value of type {type(data).__name__}.")
    for number, row in enumerate(rows, 1):
        yield _entry(row, f"{name}, row {number}", columns)


def _unwrapped(data: Mapping, name: str, columns: Columns) -> list[Any]:
    """The rows of an object: a list under some key, one list or table for each column, or one row for each key."""
    key = next((key for key in data if columns.field(key) == columns.key), None)
    if key is not None and not isinstance(plain(data[key]), list | dict):
        return [data]
    if key is not None:
        by_row = {k: v if isinstance(v := plain(value), dict) else dict(enumerate(v)) for k, value in data.items()
                  if isinstance(plain(value), list | dict)}  # fmt: skip
        if uneven := [k for k in by_row if columns.field(k) and by_row[k].keys() != by_row[key].keys()]:
            raise InputError(f"{name}: {key} and {uneven[0]} have different numbers of entries.")
        return [{k: column.get(index) for k, column in by_row.items()} for index in by_row[key]]
    lists = {key: value for key, value in data.items() if isinstance(value, list) and value}
    tables = [key for key, rows in lists.items() if isinstance(rows[0], dict) and columns.fit(list(rows[0]))]
    if len(tables) > 1:
        raise InputError(f"{name}: {tables[0]} and {tables[1]} each hold a list of rows. Keep one.")
    if tables or lists:
        return lists[(tables or list(lists))[0]]
    rows = [(key, row) for key, row in data.items() if isinstance(row, dict) and columns.fit(list(row))]
    return [row if "id" in map(columns.field, row) else {"id": key} | row for key, row in rows]


def _entry(row: Any, place: str, columns: Columns) -> Entry:
    row = row.model_dump() if hasattr(row, "model_dump") else row
    row = {columns.key: row} if columns.bare and isinstance(row, str) else {} if row is None else row
    if not isinstance(row, Mapping):
        raise InputError(f"{place}: a row is an object with a {columns.key}, not of type {type(row).__name__}.")
    return place, [(key, plain(value)) for key, value in row.items()]
