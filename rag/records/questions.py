"""Test sets: read one, check it against its corpus, freeze it, take a share of it."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rag.corpus import Corpus, locate
from rag.errors import InputError
from rag.records.files import read_json, tidy, validated, write_json
from rag.records.schema import Citation, Question

SOURCE_FIELDS = ("source_document", "source_passage")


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
        copies = sorted(self.path.parent.glob(f"{self.path.stem}.v[0-9]*.json"))
        for copy in copies:
            if load_questions(copy).hash == self.hash:
                return copy.name
        if not freeze:
            return self.path.name
        target = self.path.with_suffix(f".v{len(copies) + 1}.json")
        return write_json(read_json(self.path), target, replace=False).name


def load_questions(path: Path) -> QuestionSet:
    rows = read_json(path)
    if not isinstance(rows, list) or not rows:
        raise InputError(f"{path.name}: a test set is a JSON list of at least one question.")
    questions = [_question(row, f"{path.name}, row {number}") for number, row in enumerate(rows, 1)]
    refuse_repeated_ids(questions, path.name)
    return QuestionSet(path, questions)


def refuse_repeated_ids(questions: list[Any], place: str) -> None:
    for name, count in Counter(question.id for question in questions).items():
        if count > 1:
            raise InputError(f"{place}, {name}: {count} rows have this id.")


def _question(row: Any, place: str) -> Question:
    if not isinstance(row, dict):
        raise InputError(f"{place}: a question is an object with an id and a question.")
    # Columns of the user's own, such as notes, are no error.
    row = {key: tidy(value) if isinstance(value, str) else value for key, value in row.items()}
    row = {key: None if value == "" else value for key, value in row.items() if key in Question.model_fields}
    if not row.get("question"):
        raise InputError(f"{place}: question is missing or empty.")
    if isinstance(row.get("id"), int):
        row["id"] = str(row["id"])
    question = validated(Question, row, place)
    if question.passages and len(question.passages) != len(question.documents):
        raise InputError(f"{place}: source_document and source_passage must list as many entries as each other.")
    if question.type is None and all(row.get(field, "absent") is None for field in SOURCE_FIELDS):
        question.type = "not_in_corpus"
    return question


def cite(question: Question, corpus: Corpus) -> list[Citation]:
    """Where each of the question's passages stands. Raises an InputError that says why one can't be found."""
    for name in question.documents:
        if name not in corpus.documents:
            raise InputError(f"{question.id}: there is no document {name} in {corpus.folder}.")
    citations = []
    for name, passage in zip(question.documents, question.passages, strict=False):
        span = locate(passage, corpus.documents[name].text)
        if span is None:
            others = [other.name for other in corpus.documents.values() if locate(passage, other.text)]
            hint = f" It is in {others[0]}." if others else ""
            raise InputError(f"{question.id}: the passage is not in {name}.{hint}")
        citations.append(Citation(document=name, start=span[0], end=span[1]))
    return citations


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
