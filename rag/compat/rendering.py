"""Stand-ins for what the render script of a study from release 1eba50f calls.

That script deletes `FOLDER` first, so Quarto runs every page anew although the study says `freeze: auto`.
"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from rag.site import Site, replay

FOLDER = "_freeze"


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
