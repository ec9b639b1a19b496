"""Which column is which field: our names, and those of RAGChecker, ragas and DeepEval."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from rag.errors import InputError
from rag.tabular.cells import is_blank

Value = TypeVar("Value")
ID = ("query_id", "question_id", "qid")
QUESTION = ("query", "user_input", "input")
OF_A_QUESTION = {
    "id": ID,
    "type": (),
    "question": QUESTION,
    "expected_answer": (
        *("gt_answer", "reference", "ground_truth", "ground_truths", "expected_output"),
        *("reference_answer", "ground_truth_answer"),
    ),
    "expected_claims": (),
    "source_document": (),
    "source_passage": ("reference_contexts", "reference_context", "context", "ground_truth_context"),
    "original": (),
    "made_by": (),
    "review_status": (),
}
OF_AN_ANSWER = {
    "answer": ("response", "actual_output"),
    "chunks": ("retrieved_context", "retrieved_contexts", "contexts", "retrieval_context"),
}


def squashed(heading: Any) -> str:
    """`Query ID`, `query_id` and `queryId` are one name."""
    return re.sub(r"[\W_]", "", str(heading).casefold())


@dataclass
class Row:
    """A row's cells by our field names, and the heading that each stood under."""

    place: str
    cells: dict[str, Any]
    headings: dict[str, str]

    def read(self, field: str, convert: Callable[[Any], Value]) -> Value:
        try:
            return convert(self.cells.get(field))
        except RecursionError:
            raise InputError(f"{self.place}: {self.headings[field]} is nested too deeply.") from None
        except ValueError as error:
            raise InputError(f"{self.place}: {self.headings[field]} {error}.") from None

    def under(self, field: str, *headings: str) -> bool:
        return squashed(self.headings.get(field)) in map(squashed, headings)


@dataclass(frozen=True)
class Columns:
    """Each field and its other names. A header must name `key`; if `bare`, a line or a string alone is a row."""

    names: dict[str, tuple[str, ...]]
    key: str = "question"
    bare: bool = False

    @cached_property
    def _fields(self) -> dict[str, str]:
        return {squashed(name): field for field, others in self.names.items() for name in (field, *others)}

    def field(self, heading: Any) -> str | None:
        return self._fields.get(squashed(heading)) if len(str(heading)) < 200 else None

    def fit(self, headings: list[str]) -> int:
        fields = set(map(self.field, headings)) - {None}
        return len(fields) if self.key in fields else 0

    def hint(self, found: Iterable[Any]) -> str:
        seen = ", ".join(map(str, found))[:200]
        return f"Call it one of: {', '.join((self.key, *self.names[self.key]))}." + (f" Found: {seen}" if seen else "")

    def row(self, cells: list[tuple[Any, Any]], place: str) -> Row:
        """Our own name goes before another tool's, except `answer`, by which many files mean the reference."""
        row = Row(place, {}, {})
        known = [(field, str(heading).strip(), value) for heading, value in cells if (field := self.field(heading))]
        ours = {field for field, heading, _ in known if squashed(heading) == squashed(field) != "answer"}
        for field, heading, value in known:
            if field in ours and squashed(heading) != squashed(field):
                continue
            if is_blank(row.cells.get(field)):
                row.cells[field], row.headings[field] = value, heading
            elif not is_blank(value) and value != row.cells[field]:
                raise InputError(
                    f"{place}: {row.headings[field]} and {heading} differ, and either could be the {field}. "
                    "Rename or remove one."
                )
        return row
