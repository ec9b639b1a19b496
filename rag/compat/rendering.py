"""Stand-ins for what the two render scripts of a study from release 1eba50f call.

The first deletes `FOLDER`, so Quarto runs every page anew although the study says `freeze: auto`.
"""

import re
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from rag.site import Site, build, replay

FOLDER = "_freeze"
# That front page takes its title from a note that it includes. Quarto uses the title, and prints it as text too.
STRAY_TITLE = re.compile(r"<hr>\n<p>title: .*?—</p>\n")


def start_kernel() -> AbstractContextManager[None]:
    return nullcontext()


def freeze_page(root: Path, page: Path, kernel: None) -> bool:
    """The page is left to Quarto."""
    return False


def replay_notebooks(site: Site, kernel: None) -> None:
    """That study's sidebar names each of its notebooks, so each needs a copy, with or without a record."""
    replay.clear(site)
    own = {path.name: path for path in site.study.root.glob("notebooks/*.ipynb")}
    replay.replay_notebooks(site, own, keep_empty=True)


def remove_widget_loaders(site: Path) -> None:
    build.remove_widget_loaders(site)
    if (front := site / "index.html").exists():
        front.write_text(STRAY_TITLE.sub("", front.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
