"""Addresses of rows on the page of raw outputs. Quarto makes them relative, so they work from any page."""

import re
from urllib.parse import urlencode

from rag.analysis.rows import NamedRecord
from rag.records.schema import Item

RAW_OUTPUTS = "/report/raw_outputs.html"


def anchor(run: NamedRecord, item: Item) -> str:
    """Such as `phase_2_20261225-q014`. Other characters are spelled out, so two rows never share an anchor."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda found: f".{ord(found[0]):x}.", f"{run.name}-{item.id}")


def row(run: NamedRecord, item: Item) -> str:
    return f"{RAW_OUTPUTS}#{anchor(run, item)}"


def rows(run: NamedRecord, **filters: str) -> str:
    return f"{RAW_OUTPUTS}?{urlencode({'run': run.name} | filters)}"
