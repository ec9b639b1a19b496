import random
from pathlib import Path

import pytest

from rag.corpus import load_corpus
from rag.corpus.sentences import sentence_spans
from rag.records.schema import Chunk, Item
from rag.tabular.passages import cite
from rag.tabular.questions import load_questions
from tests.metrics.test_metrics import citation_scores

SAMPLE = Path(__file__).parents[2] / "data" / "sample"
PASSAGE = "The toll on the Ardle bridge is 4.5 euro for each car that crosses by day."


def scores(passage, *texts, **fields):
    chunks = [Chunk(document="", text=text) for text in texts]
    found = citation_scores(Item(id="a", question="?", source_passage=passage, chunks=chunks, **fields))
    return found["source_hit"], found["reciprocal_rank"]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["Other.", f"Tolls\n{PASSAGE.upper()} More."], (1, 0.5)),
        (["It was May. The toll on the Ardle"], (0, 1)),
        (["It was May. The toll on the Ardle", "that crosses by day. Then"], (1, 1)),
        ([PASSAGE.replace("4.5", "45")], (0, 0)),
        ([PASSAGE.replace("Ardle", "Brenn")], (0, 0)),
        (["", "..."], (0, 0)),
    ],
)
def test_a_part_counts_and_a_lookalike_does_not(texts, expected):
    assert scores(PASSAGE, *texts) == expected


def test_an_elided_passage_needs_both_ends_unless_its_length_is_known():
    elided, most = "The toll on … crosses by day", PASSAGE[:50]
    assert [scores(elided, *texts)[0] for texts in ([PASSAGE], [most], [most, PASSAGE[50:]])] == [1, 0, 1]
    assert scores(elided, most, citations=[{"document": "a", "start": 0, "end": len(PASSAGE)}]) == (1, 1)


def test_text_agrees_with_places_on_the_sample_corpus():
    corpus, chance, agreed = load_corpus(SAMPLE / "speeches"), random.Random(0), []
    for question in [q for q in load_questions(SAMPLE / "questions.json").questions if len(q.passages) == 1] * 5:
        [citation] = cite(question.model_copy(update={"source_document": None}), corpus)
        assert [citation] == cite(question, corpus)
        text = corpus.documents[citation.document].text
        spans = [span for span in sentence_spans(text) if citation.start - 600 < span[0] < citation.end + 600]
        chunks = [Chunk(document=citation.document, start=a, end=b, text=text[a:b]) for a, b in chance.sample(spans, 3)]
        row = Item(id="a", question="?", citations=[citation], chunks=chunks)
        hit, rank = scores(text[citation.start : citation.end], *(chunk.text for chunk in chunks))
        agreed.append((hit, rank) == tuple(citation_scores(row).values())[:2])
    assert sum(agreed) / len(agreed) > 0.95
