"""A corpus and its test set side by side, with no need of the documents' text."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from rag.corpus import Document
from rag.corpus.manifest import Entry
from rag.records.schema import Question, Source

Documents = Iterable[Entry | Document] | Mapping[str, Source | Document]


def catalogue(documents: Documents, questions: Sequence[Question]) -> pd.DataFrame:
    """Columns document, date, title, url and questions (the ids of those that cite it).

    `documents` is a manifest's entries, a corpus's `documents`, or a record's `provenance.documents`.
    """
    named = documents.items() if isinstance(documents, Mapping) else ((entry.name, entry) for entry in documents)
    rows = [
        (name, source.date, source.title, source.url, [asked.id for asked in questions if name in asked.documents])
        for name, source in named
    ]
    return pd.DataFrame(rows, columns=["document", "date", "title", "url", "questions"])
