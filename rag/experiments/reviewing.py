"""Review the questions that a method has drafted."""

from pathlib import Path
from typing import TYPE_CHECKING

from rag.study import Study
from rag.views.drafts import DraftReview

if TYPE_CHECKING:
    import ipywidgets


def review_questions(study: Study, path: Path | str) -> "ipywidgets.Widget":
    """A widget in which a person accepts, edits or rejects each draft in the file. Each decision is saved at once."""
    return DraftReview(study.root / path, study.store.corpus()).box
