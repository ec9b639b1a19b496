"""Why retrieval misses."""

from collections import defaultdict

import pandas as pd

from rag.records.schema import Record, Source


def interference(record: Record) -> pd.DataFrame:
    """The uncited documents that were retrieved where an indexed, cited passage was missed, worst first.

    Columns document, title, date, chunks (places taken), questions (their ids) and displaced (the cited documents).
    """
    taken = defaultdict(list)
    for item in record.items:
        if item.scores.get("source_hit") == 0 and item.in_knowledge_base is not False:
            for chunk in item.chunks or []:
                if chunk.document not in item.documents:
                    taken[chunk.document].append(item)
    rows = []
    for name, items in sorted(taken.items(), key=lambda entry: (-len(entry[1]), entry[0])):
        source = record.provenance.documents.get(name, Source())
        displaced = sorted({document for item in items for document in item.documents})
        rows.append((name, source.title, source.date, len(items), sorted({item.id for item in items}), displaced))
    return pd.DataFrame(rows, columns=["document", "title", "date", "chunks", "questions", "displaced"])
