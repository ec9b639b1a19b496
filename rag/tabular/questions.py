"""Test sets: read one, check it against its corpus, freeze it, take a share of it."""

import glob
import hashlib
import json
import logging
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rag.corpus import Corpus
from rag.errors import InputError
from rag.records.files import validated, write_json
from rag.records.schema import Question
from rag.tabular.cells import as_list, as_text, as_texts, is_blank, split_at_pipes
from rag.tabular.columns import OF_A_QUESTION, Columns, Row
from rag.tabular.passages import cite
from rag.tabular.tables import read_rows

SOURCE_FIELDS = ("source_document", "source_passage")
COLUMNS = Columns(OF_A_QUESTION | {"answer": (), "contexts": ()})
TEXT_FIELDS = ("id", "type", "question", "original", "made_by", "review_status")
log = logging.getLogger("rag")


@dataclass(frozen=True)
class QuestionSet:
    path: Path
    questions: list[Question]

    @property
    def hash(self) -> str:
        """Of the content, so that saving the file another way makes no new version."""
        rows = [question.model_dump(exclude_none=True) for question in self.questions]
        return hashlib.sha256(json.dumps(rows, sort_keys=True).encode()).hexdigest()

    def version(self, freeze: bool = False) -> str:
        """The name of the frozen copy with this content. With `freeze`, new content gets the next number."""
        copies = sorted(self.path.parent.glob(f"{glob.escape(self.path.stem)}.v[0-9]*.json"))
        for copy in copies:
            if load_questions(copy).hash == self.hash:
                return copy.name
        if not freeze:
            return self.path.name
        if drafts := self.drafts:
            raise InputError(
                f"{self.path.name}, {drafts[0]}: a set with drafts can't be frozen, and this has {len(drafts)}. "
                f"Accept, edit or reject each with: rag questions review {self.path.name}"
            )
        number = 1 + max((int(re.findall(r"\.v(\d+)", copy.name)[-1]) for copy in copies), default=0)
        rows = [question.model_dump(exclude_unset=True) for question in self.questions]
        return write_json(rows, self.path.with_suffix(f".v{number}.json"), replace=False).name

    @property
    def drafts(self) -> list[str]:
        return [question.id for question in self.questions if question.review_status == "draft"]


def read_questions(path: Path) -> list[Question]:
    """Every question in the file, the rejected ones too."""
    rows = read_rows(path, path.name, COLUMNS)
    questions = [_question(row, number) for number, row in enumerate(rows, 1)]
    refuse_repeated_ids(questions, path.name)
    return questions


def load_questions(path: Path) -> QuestionSet:
    test_set = QuestionSet(
        path, [question for question in read_questions(path) if question.review_status != "rejected"]
    )
    if not test_set.questions:
        raise InputError(f"{path.name}: every question has been rejected.")
    if drafts := test_set.drafts:
        log.warning(
            "%s: %d questions are drafts that nobody has reviewed, first %s.", path.name, len(drafts), drafts[0]
        )
    return test_set


def refuse_repeated_ids(questions: list[Any], place: str) -> None:
    for name, count in Counter(question.id for question in questions).items():
        if count > 1:
            raise InputError(f"{place}, {name}: {count} rows have this id.")


def _question(row: Row, number: int) -> Question:
    # ragas's older test sets give the passages as `contexts`. Beside an `answer`, both are a system's output.
    for theirs, ours, output in (("contexts", "source_passage", "answer"), ("answer", "expected_answer", "contexts")):
        if theirs in row.cells and ours not in row.cells and output not in row.cells:
            row.cells[ours], row.headings[ours] = row.cells[theirs], row.headings[theirs]
    fields = question_fields(row, number)
    if not fields["question"]:
        raise InputError(f"{row.place}: question is missing or empty.")
    return validated(Question, fields, row.place)


def question_fields(row: Row, number: int, infer_type: bool = True) -> dict[str, Any]:
    """The fields of a Question that the row has. With no id, it is known by its `number`."""
    fields: dict[str, Any] = {name: row.read(name, as_text) or None for name in TEXT_FIELDS}
    fields["review_status"] = (fields["review_status"] or "").lower() or None
    fields["expected_answer"] = row.read("expected_answer", lambda cell: _reference(cell, row))
    fields["expected_claims"] = row.read("expected_claims", _claims)
    fields |= {name: row.read(name, _sources) for name in SOURCE_FIELDS}
    documents, passages = fields["source_document"], fields["source_passage"]
    if isinstance(passages, str) and row.under("source_passage", "context") and row.under("question", "input"):
        passages = as_texts(split_at_pipes(passages))
    if passages and not row.under("source_passage", "source_passage"):  # ragas numbers those of a multi-hop question
        passages = [re.sub(r"^<\d+-hop>\s*", "", passage) for passage in as_texts(passages)]
    if isinstance(passages, list) and len(passages) > 1 and len(as_texts(documents)) == 1:
        documents = as_texts(documents) * len(passages)
    if documents and passages and len(as_texts(documents)) != len(as_texts(passages)):
        raise InputError(f"{row.place}: source_document and source_passage must list as many entries as each other.")
    fields |= {"source_document": documents, "source_passage": passages}
    fields = {name: value for name, value in fields.items() if name in row.cells}
    if infer_type and not fields.get("type") and all(fields.get(name, "absent") is None for name in SOURCE_FIELDS):
        fields["type"] = "not_in_corpus"
    return fields | {"id": fields.get("id") or str(number), "question": fields.get("question") or ""}


def _reference(cell: Any, row: Row) -> str | None:
    """ragas once took a list of references."""
    listed = row.under("expected_answer", "ground_truths", "ground_truth", "reference")
    return ("\n".join(as_texts(as_list(cell))) if listed else as_text(cell)) or None


def _claims(cell: Any) -> Any:
    if is_blank(claims := as_list(cell)):
        return None
    return (
        [{"text": claim} if isinstance(claim, str) else claim for claim in claims]
        if isinstance(claims, list)
        else claims
    )


def _sources(cell: Any) -> str | list[str] | None:
    cell = as_list(cell)
    return (as_texts(cell) if isinstance(cell, list | dict) else as_text(cell)) or None


def problems(test_set: QuestionSet, corpus: Corpus) -> list[str]:
    found = []
    for question in test_set.questions:
        try:
            cite(question, corpus)
            if question.unanswerable and question.documents:
                raise InputError(f"{question.id}: its type is not_in_corpus, but it cites a document.")
        except InputError as error:
            found.append(f"{test_set.path.name}, {error}")
    return found


def stratified(questions: list[Question], limit: int | None, document: str = "") -> list[Question]:
    """`limit` questions, taken from each type in turn. Those on `document` are a stratum of their own."""
    if limit is None:
        return questions
    seen: Counter[str | None] = Counter()
    turns = {}
    for question in questions:
        stratum = document if question.documents == [document] else question.type
        turns[question.id] = seen[stratum]
        seen[stratum] += 1
    chosen = set(sorted(turns, key=turns.__getitem__)[:limit])
    return [question for question in questions if question.id in chosen]
