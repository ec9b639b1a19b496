from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag.config import MINILM, Chunking, parse_settings
from rag.corpus import Document, load_corpus
from rag.metrics.retrieval import coverage
from rag.models.encoders import embed
from rag.systems.pipeline import index
from rag.systems.pipeline.retrieval import Retriever
from rag.systems.pipeline.routing import Router
from rag.tabular.passages import cite
from rag.tabular.questions import load_questions

ROOT = Path(__file__).parents[2]
CORPUS = load_corpus(ROOT / "data" / "sample" / "speeches")
QUESTIONS = [q for q in load_questions(ROOT / "data" / "sample" / "questions.json").questions if q.documents]
STUDY = (ROOT / "rag.toml").read_text(encoding="utf-8")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["Rates ", "rose. ", "1.5 ", "é, ", "\n\n", "Same same. ", "x" * 50]), max_size=150))
def test_chunks_stand_where_they_say_and_lose_no_word(parts):
    text = "".join(parts).strip()
    chunks = index.split(Document("d", text), Chunking(size=12, overlap=4))
    assert all(text[chunk.start : chunk.end] == chunk.text and len(chunk.text.split()) <= 12 for chunk in chunks)
    assert {word for chunk in chunks for word in chunk.text.split()} == set(text.split())


def test_chroma_returns_the_exact_neighbours_and_never_a_chunk_twice(cache, tmp_path):
    for _ in range(2):
        retriever = Retriever(CORPUS, parse_settings(STUDY, "f", 2), cache, tmp_path)
    assert retriever.vectors.vectors.client.count() == len(retriever.chunks)
    chunks = list(retriever.chunks.values())
    vectors = embed(MINILM, [chunk.text for chunk in chunks], cache)
    for question in QUESTIONS[:5]:
        exact = (-vectors @ embed(MINILM, [question.question], cache)[0]).argsort()[:4]
        assert [chunk.text for chunk in retriever.retrieve(question.question)] == [chunks[n].text for n in exact]


def test_tuned_retrieval_finds_the_cited_passages_within_its_budget(cache, tmp_path):
    retriever = Retriever(CORPUS, parse_settings(STUDY, "f", 3), cache, tmp_path)
    hits = 0
    for question in QUESTIONS:
        chunks = retriever.retrieve(question.question)
        assert len(chunks) == 4
        assert sum(len(chunk.text.split()) for chunk in chunks) <= 800
        assert all(CORPUS.documents[c.document].text[c.start : c.end] == c.text for c in chunks)
        assert not any(a.overlap(b) for a in chunks for b in chunks if a is not b)
        hits += all(coverage(citation, chunks) >= 0.5 for citation in cite(question, CORPUS))
    assert hits >= 0.85 * len(QUESTIONS)


@pytest.mark.parametrize("question", ["Who sets the buffer?", "the of", "?", "缓冲"])
def test_keyword_search_takes_any_question(cache, tmp_path, question):
    one = CORPUS.subset(list(CORPUS.documents)[:1])
    retriever = Retriever(
        one, parse_settings("", "f", overrides=["retrieval.mode=bm25", "retrieval.top_k=50"]), cache, tmp_path
    )
    assert bool(retriever.retrieve(question)) == ("Who" in question)


def test_a_question_is_routed_by_the_dates_it_names():
    first, *_, last = CORPUS.documents.values()
    router = Router(CORPUS)
    assert router.routes(f"What did she say in {first.date:%B %Y}?") == [[first.name]]
    assert router.routes(f"Compare {last.date:%B %Y} with {first.date:%B %Y}.") == [[last.name], [first.name]]
    assert router.routes("May I ask what happened in March 1999?") == []
