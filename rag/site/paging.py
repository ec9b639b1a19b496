"""Keep the page of raw outputs quick: its later rows go in files that the browser loads when they are wanted."""

import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rag.analysis.rows import outcome
from rag.records.schema import Item
from rag.site import links

if TYPE_CHECKING:
    from rag.run import Run

Questions = list[dict["Run", Item]]
ON_THE_PAGE, IN_A_PART = 500, 50  # rows
LARGE, ON_A_LARGE_PAGE = 1000, 100  # nobody scrolls through so many, so the page had better open at once
KEPT = Path(".cache", "rows")  # until Quarto has made the site's folder


def facets(run: "Run", item: Item) -> dict[str, str]:
    """What the filters go by."""
    return {"run": run.name, "phase": str(run.record.phase), "type": item.type or "untyped", "label": outcome(item)}


def parts(questions: Questions) -> Iterator[Questions]:
    """The page's own questions, then those of each file. A question's rows stay together."""
    part, room = Questions(), ON_A_LARGE_PAGE if sum(map(len, questions)) > LARGE else ON_THE_PAGE
    for rows in questions:
        if room <= 0:
            yield part
            part, room = [], IN_A_PART
        part.append(rows)
        room -= len(rows)
    yield part


def write_parts(root: Path, later: list[Questions], html: Callable[[Questions], str]) -> None:
    shutil.rmtree(root / KEPT, ignore_errors=True)
    (root / KEPT).mkdir(parents=True)
    listed = []
    for number, part in enumerate(later):
        rows = (row for question in part for row in question.items())
        listed.append([facets(*row) | {"id": links.anchor(*row)} for row in rows])
        (root / KEPT / f"{number}.js").write_text(f"laterParts[{number}] = {json.dumps(html(part))};", encoding="utf-8")
    (root / KEPT / "list.js").write_text(f"var laterParts = [], laterRows = {json.dumps(listed)};", encoding="utf-8")


def move_parts(root: Path, site: Path) -> None:
    if (root / KEPT).is_dir():
        shutil.rmtree(site / "report" / "rows", ignore_errors=True)
        shutil.move(root / KEPT, site / "report" / "rows")
