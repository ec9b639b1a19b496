"""Addresses in the site's row browser. Quarto makes them relative, so they work from any page."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Self
from urllib.parse import urlencode

from rag.analysis.rows import NamedRecord
from rag.records.schema import Item

RAW_OUTPUTS = "/report/raw_outputs.html"
ROWS = "report/rows"  # in the site: the row browser's files, and the runs to download
ROWS_WHILE_RENDERING = ".cache/rows"  # in the study, until Quarto has made the site's folder


def on_site() -> bool:
    """Whether Quarto is rendering a study's site. In Jupyter there is no row browser to link to."""
    project = os.environ.get("QUARTO_PROJECT_DIR")
    return project is not None and Path(project, "report", "raw_outputs.qmd").exists()


def anchor(run: NamedRecord, item: Item) -> str:
    """Such as `phase_2_20261225-q014`. Other characters are spelled out, so two rows never share an anchor."""
    return re.sub(r"[^A-Za-z0-9_-]", lambda found: f".{ord(found[0]):x}.", f"{run.name}-{item.id}")


def row(run: NamedRecord, item: Item) -> str:
    return f"{RAW_OUTPUTS}#{anchor(run, item)}"


def rows(run: NamedRecord, **filters: str) -> str:
    return filtered(run=run.name, **filters)


def filtered(**filters: str) -> str:
    return f"{RAW_OUTPUTS}?{urlencode(filters)}"


class QuestionIds(str):
    """Text such as "q1, q2" for a table's cell. On the site, each id links to its rows under these filters."""

    addresses: dict[str, str]

    def __new__(cls, ids: Iterable[str], **filters: str) -> Self:
        addresses = {id: filtered(id=id, **filters) for id in ids}
        text = super().__new__(cls, ", ".join(addresses))
        text.addresses = addresses
        return text
