"""Accept, edit or reject draft questions in a notebook."""

from pathlib import Path

import ipywidgets
import pandas as pd

from rag.corpus import Corpus
from rag.errors import InputError
from rag.records.schema import Question
from rag.tabular import drafts
from rag.tabular.passages import cite
from rag.views.html import inert, styled
from rag.views.table import Table

FIELDS = {"question": "Question", "expected_answer": "Reference", "type": "Type"}


def passages(question: Question, corpus: Corpus | None) -> Table:
    """What the question cites, in full if the corpus is at hand."""
    names = question.documents or [""] * len(question.passages)
    rows = list(zip(names, question.passages, strict=False))
    try:
        if found := corpus and cite(question, corpus):
            rows = [(c.document, corpus.documents[c.document].text[c.start : c.end]) for c in found]
    except InputError:
        pass  # the quotations stand as the file gives them
    header = ["document", "passage"]
    return Table(pd.DataFrame(rows, columns=header), header, rows, if_empty="It cites no passage.")


class DraftReview:
    """One draft at a time, with its passages. `box` is the widget to display."""

    def __init__(self, path: Path, corpus: Corpus | None) -> None:
        self.path, self.corpus, self.rows = path, corpus, drafts.waiting(path)
        self.fields = {
            name: (ipywidgets.Text if name == "type" else ipywidgets.Textarea)(
                description=title, layout={"width": "95%"}
            )
            for name, title in FIELDS.items()
        }
        self.cited, self.status = ipywidgets.HTML(), ipywidgets.HTML()
        self.back, self.skip = ipywidgets.Button(description="Back"), ipywidgets.Button(description="Skip")
        self.accept = ipywidgets.Button(description="Accept", button_style="primary")
        self.reject = ipywidgets.Button(description="Reject")
        self.back.on_click(lambda _: self._go(self.place - 1))
        self.skip.on_click(lambda _: self._go(self.place + 1))
        self.accept.on_click(lambda _: self._decide(True))
        self.reject.on_click(lambda _: self._decide(False))
        buttons = ipywidgets.HBox([self.back, self.skip, self.reject, self.accept, self.status])
        self.box = ipywidgets.VBox([buttons, *self.fields.values(), self.cited])
        self._go(0)

    def _go(self, place: int) -> None:
        self.place = max(0, min(place, len(self.rows)))
        row = self.rows[self.place] if self.place < len(self.rows) else None
        self.back.disabled = self.place == 0
        for control in (self.skip, self.accept, self.reject, *self.fields.values()):
            control.disabled = row is None
        for name, field in self.fields.items():
            field.value = getattr(row, name, None) or ""
        where = (
            f"{row.id}, {row.review_status}: {self.place + 1} of {len(self.rows)}" if row else "No draft is waiting."
        )
        self.status.value = str(inert(where))
        self.cited.value = styled(passages(row, self.corpus).html()) if row else ""

    def _decide(self, accept: bool) -> None:
        edits = {name: field.value for name, field in self.fields.items() if accept}
        try:
            self.rows[self.place] = drafts.decide(self.path, self.rows[self.place].id, accept, **edits)
        except InputError as error:
            self.status.value = str(inert(f"Not saved. {error}"))
        else:
            self._go(self.place + 1)
