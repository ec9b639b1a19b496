"""Put the questions to a system, keeping each answer as it comes, and paying for it."""

import logging
from dataclasses import replace

from pydantic import ValidationError

from rag.records.schema import Item, Usage
from rag.runner import provenance
from rag.runner.budget import Ledger, priced
from rag.runner.conversing import Conversations
from rag.systems.base import System, Task

log = logging.getLogger("rag")
ANSWERED = {"answer", "chunks", "usage", "truncated", "cited", "seconds"}


class SystemRunner:
    """`resumed` is when the first answer was given, if some come from an earlier sitting."""

    def __init__(self, system: System, task: Task, ledger: Ledger, rows: list[Item]) -> None:
        self.conversations = Conversations(rows, system, task.retrieval_only)
        self.system, self.ledger, self.journal = system, ledger, ledger.journal
        self.task = replace(task, sessions=self.conversations.sessions)
        self._warned = False
        kept = sum(name.startswith("row ") for name in self.journal.kept)
        self.resumed: str | None = self.journal.kept.get("begun") if kept else None
        if kept:
            log.warning(
                "Resuming a run begun at %s, with %d answers kept. To start over, give --fresh or fresh=True.",
                self.resumed,
                kept,
            )
        else:
            self.journal.keep("begun", provenance.now().isoformat())

    def answer(self, items: list[Item]) -> None:
        """Any stretch of the rows, once those before it have been answered."""
        for ready in self.conversations.rounds(items):
            self._answer(ready)

    def _answer(self, items: list[Item]) -> None:
        if self.system.own:  # the call cache keeps its answers, and knows which were paid for
            with self.ledger.paying("system"):
                self.system.answer(items, self.task, lambda item: None)
        elif waiting := [item for item in items if not self._restored(item)]:
            self.system.answer(waiting, self.task, self._keep)
        for item in items:
            item.usage = self._priced(item)

    def _keep(self, item: Item) -> None:
        if not item.error:
            self.journal.keep(f"row {item.id}", item.model_dump(mode="json", include=ANSWERED))
        self.ledger.pay("system", self._priced(item) or Usage())

    def _priced(self, item: Item) -> Usage | None:
        """A system that reports no tokens has not used none, so only a price for each question applies to it."""
        prices, answered = self.ledger.prices, not (item.error or self.system.own)
        if item.usage or (answered and prices.system_question):
            return priced(item.usage, prices, "system", questions=int(answered))
        if answered and (prices.system_input or prices.system_output) and not self._warned:
            self._warned = True
            log.warning("The system reports no tokens, so its cost is not counted. Set cost.system_question.")
        return None

    def _restored(self, item: Item) -> bool:
        # The service may have forgotten a session that broke off, so such a conversation starts again.
        together = self.conversations.with_it(item) if self.system.keeps_sessions else []
        if any(f"row {turn.id}" not in self.journal.kept for turn in together):
            return False
        try:
            kept = Item(id=item.id, question=item.question, **self.journal.kept[f"row {item.id}"])
        except (KeyError, TypeError, ValidationError):
            return False
        vars(item).update({name: getattr(kept, name) for name in ANSWERED})
        return True
