import numpy as np
import pytest
from langchain_core.documents import Document
from llama_index.core.schema import NodeWithScore, TextNode

from rag.records.schema import Chunk
from rag.tabular.chunks import as_chunks

NODE = NodeWithScore(node=TextNode(text="Six.", metadata={"file_name": "a.txt"}, start_char_idx=3), score=0.5)
DOCUMENT = Document("Six.", metadata={"source": "a.txt"})


@pytest.mark.parametrize(
    "value",
    [
        [NODE],
        NODE.model_dump(),
        [[NODE]],
        [(DOCUMENT, np.float32(0.5))],
        [DOCUMENT.to_json() | {"score": 0.5}],
        [{"doc_id": "a.txt", "text": " Six.", "score": 0.5, "start": 0, "end": 4}],
        [{"document": "Six.", "metadata": {"source": "a.txt"}, "score": 0.5}],
        [{"_score": 0.5, "_source": {"content": "Six.", "filename": "a.txt"}}],
    ],
)
def test_each_library_s_hit_is_the_same_chunk(value):
    [chunk] = as_chunks(value)
    assert set(chunk.aliases) <= {NODE.node_id}
    assert chunk == Chunk(document="a.txt", text="Six.", score=0.5, aliases=chunk.aliases)


def test_our_own_chunks_come_back_whole():
    chunk = Chunk(document="a.txt", index=0, start=0, end=4, score=-2.5, header="May: Rates", text="Six.")
    assert as_chunks([chunk, chunk.model_dump()]) == [chunk, chunk]


def test_none_is_unreported_and_empty_is_nothing_retrieved():
    assert [as_chunks(value) for value in (None, [], "", [[]], [""])] == [None, [], [], [], []]
    assert [chunk.text for chunk in as_chunks(np.array([["a", "b"]]))] == ["a", "b"]


@pytest.mark.parametrize(
    ("value", "message"),
    [(["a", "b", {"id": 1}], "chunk 3 has no text: its keys are id"), ([1, 2], "int"), ([[[[["a"]]]]], "nested")],
)
def test_what_is_no_chunk_is_named(value, message):
    with pytest.raises(ValueError, match=message):
        as_chunks(value)
