"""Split a corpus into chunks, and index them once for all the retrievers that share a chunking."""

import hashlib
import json
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import TextNode
from llama_index.retrievers.bm25 import BM25Retriever

from rag.config import Chunking
from rag.config.pipeline import Store
from rag.corpus import Corpus, Document
from rag.corpus.sentences import sentence_spans
from rag.models.embedders import Embedder, LocalEmbedder
from rag.models.encoders import warn_if_cut
from rag.records.schema import Chunk
from rag.systems.pipeline.vectors import VectorIndex

# An overlong sentence is cut at its punctuation. llama-index's own pattern would cut 1.5 and 1,200 in two.
CLAUSE = r"(?:[^,.;。？！]|[,.](?=\d))+[,.;。？！]?|[,.;。？！]"


def header(document: Document) -> str:
    date = f"{document.date.day} {document.date:%B %Y}" if document.date else ""
    return ": ".join(filter(None, [date, document.title])) or document.name


def split(document: Document, chunking: Chunking) -> list[Chunk]:
    """Chunks of at most `size` words, cut between sentences where that is possible."""
    splitter = SentenceSplitter(
        chunk_size=chunking.size,
        chunk_overlap=chunking.overlap,
        paragraph_separator=chunking.separator,
        secondary_chunking_regex=CLAUSE,
        tokenizer=str.split,
        chunking_tokenizer_fn=lambda text: [text[start:end] for start, end in sentence_spans(text)],
    )
    chunks: list[Chunk] = []
    line = header(document) if chunking.headers else ""
    start, end = -1, 0
    for index, text in enumerate(filter(None, splitter.split_text(document.text))):
        start = document.text.index(text, max(start + 1, end - len(text)))
        end = start + len(text)
        chunks.append(Chunk(document=document.name, index=index, start=start, end=end, header=line, text=text))
    return chunks


class Index:
    """Every chunk by its id, and the ways to search them, each built when it is first needed."""

    def __init__(self, documents: tuple[Document, ...], chunking: Chunking) -> None:
        chunks = (chunk for document in documents for chunk in split(document, chunking))
        self.chunks = {f"{chunk.document}#{chunk.index:05}": chunk for chunk in chunks}
        self.nodes = {
            name: TextNode(
                id_=name, text=chunk.headed, metadata={"file": chunk.document}, excluded_embed_metadata_keys=["file"]
            )
            for name, chunk in self.chunks.items()
        }
        self._vectors: dict[tuple[str, str, Path], VectorIndex] = {}

    @cached_property
    def keywords(self) -> Any:
        """The bm25s index."""
        retriever = BM25Retriever(list(self.nodes.values()), similarity_top_k=1)
        retriever.bm25.corpus = retriever.corpus
        return retriever.bm25

    def vectors(self, embedder: Embedder, store: Store, folder: Path) -> VectorIndex:
        """Named for the chunks and the embedder, so it is never stale and never holds a chunk twice."""
        texts = {name: node.text for name, node in self.nodes.items()}
        name = hashlib.sha256(json.dumps([embedder.identity(), texts], sort_keys=True).encode()).hexdigest()[:32]
        key = name, store.model_dump_json(), folder
        if key not in self._vectors:
            if isinstance(embedder, LocalEmbedder):
                warn_if_cut(embedder.name, list(texts.values()))
            self._vectors[key] = VectorIndex(name, list(self.nodes.values()), embedder, store, folder)
        return self._vectors[key]


def shared_index(corpus: Corpus, chunking: Chunking) -> Index:
    return _index(tuple(corpus.documents.values()), chunking.model_dump_json())


@lru_cache(maxsize=2)
def _index(documents: tuple[Document, ...], chunking: str) -> Index:
    return Index(documents, Chunking.model_validate_json(chunking))
