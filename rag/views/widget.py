"""Review a run's labels in a notebook."""

from collections.abc import Callable

import ipywidgets

from rag.analysis.queues import Queue, waiting
from rag.analysis.rows import NamedRecord
from rag.errors import InputError
from rag.records.schema import LABELS
from rag.views.cards import card
from rag.views.html import inert, styled


class Review:
    """One card at a time, with its label and note to confirm or change. `box` is the widget to display."""

    def __init__(self, run: NamedRecord, annotate: Callable[[str, str, str], bool], queue: Queue, blind: bool) -> None:
        self.record, self.annotate, self.blind = run.record, annotate, blind
        self.rows = waiting(run.record.items, queue)
        self.card, self.status = ipywidgets.HTML(), ipywidgets.HTML()
        self.label = ipywidgets.ToggleButtons(options=LABELS, style={"button_width": "auto"})
        self.note = ipywidgets.Text(placeholder="Why, in one line", layout={"width": "95%"})
        self.back, self.skip = ipywidgets.Button(description="Back"), ipywidgets.Button(description="Skip")
        self.save = ipywidgets.Button(description="Save and next", button_style="primary")
        self.back.on_click(lambda _: self._go(self.place - 1))
        self.skip.on_click(lambda _: self._go(self.place + 1))
        self.save.on_click(lambda _: self._save())
        self.label.observe(lambda _: self._offer_note(), names="value")
        buttons = ipywidgets.HBox([self.back, self.skip, self.save, self.status])
        # The controls come first, so that they stay under the pointer while cards change in height.
        self.box = ipywidgets.VBox([self.label, self.note, buttons, self.card])
        self._go(0)

    def _go(self, place: int) -> None:
        self.place = max(0, min(place, len(self.rows)))
        done = self.place == len(self.rows)
        self.back.disabled = self.place == 0
        self.save.disabled = self.skip.disabled = self.label.disabled = self.note.disabled = done
        self.status.value = "No more rows are waiting." if done else f"Row {self.place + 1} of {len(self.rows)}"
        self.card.value = "" if done else styled(card(self.rows[self.place], self.record, self.blind))
        standing = None if done else self.rows[self.place].annotation
        self.shown = standing if standing and (not self.blind or standing.by == "human") else None
        self.label.value = self.shown.label if self.shown else None
        self.note.value = self.shown.note if self.shown else ""

    def _offer_note(self) -> None:
        """The standing note gives the reason for the standing label, so another label does not inherit it."""
        if self.shown and self.note.value in ("", self.shown.note):
            self.note.value = self.shown.note if self.label.value == self.shown.label else ""

    def _save(self) -> None:
        if self.label.value is None:
            self.status.value = "Choose a label first."
            return
        try:
            self.annotate(self.rows[self.place].id, self.label.value, self.note.value)
        except InputError as error:
            self.status.value = str(inert(f"Not saved. {error}"))
        else:
            self._go(self.place + 1)
