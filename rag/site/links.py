"""Addresses of rows on the page of raw outputs. Quarto makes them relative, so they work from any page."""

from urllib.parse import urlencode

from rag.analysis.rows import NamedRecord
from rag.records.schema import Item
from rag.views.browser import anchor

RAW_OUTPUTS = "/report/raw_outputs.html"
ROWS = "report/rows"  # in the site: the row browser's files
ROWS_WHILE_RENDERING = ".cache/rows"  # in the study, until Quarto has made the site's folder


def row(run: NamedRecord, item: Item) -> str:
    return f"{RAW_OUTPUTS}#{anchor(run, item)}"


def rows(run: NamedRecord, **filters: str) -> str:
    return f"{RAW_OUTPUTS}?{urlencode({'run': run.name} | filters)}"
