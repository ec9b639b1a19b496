"""First, is the answer right and complete? Second, which part is to blame?"""

from collections.abc import Sequence

import pandas as pd

from rag.analysis.rows import ERROR, NamedRecord, passed, titles
from rag.records.schema import FAIL_QUESTION, Item

ANSWER_STAGE = ("precision", "recall", "f1")
BLAME_STAGE = ("faithfulness", "retrieval_precision", "retrieval_recall")

WORTH_TRYING = {
    "missed passage": "chunking.headers, retrieval.mode, retrieval.reranker, or a larger retrieval.top_k",
    "wrong abstention": "a lower abstention.threshold, or a prompt that is slower to decline",
    "missed abstention": "abstention.reader, or a higher abstention.threshold",
    "omission": "a larger retrieval.window or generator.max_tokens, or a prompt that asks for every part",
    "misled by a chunk": "a smaller retrieval.top_k, retrieval.reranker or retrieval.route",
    "ungrounded claim": "a prompt.after that keeps to the passages, or a stronger generator.model",
    "question design": "a clearer question or reference, in a new version of the test set",
    ERROR: "the remedy that the row's error names",
    "unnamed": "reading the row: the rule saw no fault in it, or could not place it",
}
MEANING = {
    "missed passage": "The search did not find the passage that holds the answer.",
    "wrong abstention": "The system declined a question that it could have answered.",
    "missed abstention": "The system answered a question that the documents don't answer.",
    "omission": "The answer left out part of what was asked.",
    "misled by a chunk": "The answer repeated something from the wrong passage.",
    "ungrounded claim": "The answer said something that no retrieved passage says.",
    "question design": "The question or its reference answer is at fault.",
    ERROR: "The question ended in an error.",
    "unnamed": "The answer failed, and its cause has not been placed.",
}


def pattern(item: Item) -> str | None:
    """A failure's error pattern, which is a key of `WORTH_TRYING`: the reader's, else the rule's."""
    if passed(item) is not False:
        return None
    if item.error is not None or item.annotation is None:
        return ERROR
    if item.annotation.label == FAIL_QUESTION:
        return "question design"
    return item.annotation.pattern or (item.proposal.pattern if item.proposal else None) or "unnamed"


def patterns(runs: Sequence[NamedRecord]) -> pd.DataFrame:
    """One row per run and pattern that occurs: run, title, pattern, failures, questions (ids), worth_trying."""
    rows = [
        (run.name, title, name, len(ids), ids, setting)
        for run, title in zip(runs, titles(runs), strict=True)
        for name, setting in WORTH_TRYING.items()
        if (ids := [item.id for item in run.record.items if pattern(item) == name])
    ]
    return pd.DataFrame(rows, columns=["run", "title", "pattern", "failures", "questions", "worth_trying"])
