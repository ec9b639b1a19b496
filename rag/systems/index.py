"""Split a corpus into chunks and keep their vectors in Chroma."""

import hashlib
import json
from pathlib import Path
from typing import Any

import chromadb
from filelock import FileLock
from llama_index.core import VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import TextNode
from llama_index.vector_stores.chroma import ChromaVectorStore

from rag.config import Chunking
from rag.corpus import Corpus, Document
from rag.corpus.sentences import sentence_spans
from rag.models import hub
from rag.models.cache import CallCache
from rag.models.encoders import embed
from rag.records.schema import Chunk

# Chroma's index is approximate, and differs from build to build. A search this wide is exhaustive for a study's corpus.
HNSW: Any = {"hnsw": {"space": "cosine", "ef_search": 4000, "ef_construction": 200, "num_threads": 1}}
CHROMA_BATCH = 5000
# An overlong sentence is cut at its punctuation. llama-index's own pattern would cut 1.5 and 1,200 in two.
CLAUSE = r"(?:[^,.;。？！]|[,.](?=\d))+[,.;。？！]?|[,.;。？！]"


class CachedEmbedding(BaseEmbedding):
    cache: Any

    def _get_query_embedding(self, query: str) -> list[float]:
        return embed(self.model_name, [query], self.cache, query=True)[0].tolist()

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_query_embedding(query)

    def _get_text_embedding(self, text: str) -> list[float]:
        return embed(self.model_name, [text], self.cache)[0].tolist()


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


def split_corpus(corpus: Corpus, chunking: Chunking) -> dict[str, Chunk]:
    """Every chunk, by its id."""
    chunks = (chunk for document in corpus.documents.values() for chunk in split(document, chunking))
    return {f"{chunk.document}#{chunk.index:05}": chunk for chunk in chunks}


def nodes(chunks: dict[str, Chunk]) -> list[TextNode]:
    return [
        TextNode(id_=name, text=chunk.headed, metadata={"file": chunk.document}, excluded_embed_metadata_keys=["file"])
        for name, chunk in chunks.items()
    ]


def vector_index(chunks: dict[str, Chunk], embedder: str, cache: CallCache, folder: Path) -> VectorStoreIndex:
    """The collection is named for its content and its embedder, so it is never stale and never holds a chunk twice."""
    texts = {name: chunk.headed for name, chunk in chunks.items()}
    name = hashlib.sha256(json.dumps([hub.identity(embedder), texts]).encode()).hexdigest()[:32]
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        client = chromadb.PersistentClient(str(folder), chromadb.Settings(anonymized_telemetry=False))
        collection = client.get_or_create_collection(name, configuration=HNSW, embedding_function=None)
        store = ChromaVectorStore(chroma_collection=collection)
        stored = set(collection.get(include=[])["ids"])
        missing = [node for node in nodes(chunks) if node.node_id not in stored]
        vectors = embed(embedder, [node.text for node in missing], cache, progress="Indexing")
        for node, vector in zip(missing, vectors, strict=True):
            node.embedding = vector.tolist()
        for start in range(0, len(missing), CHROMA_BATCH):
            store.add(missing[start : start + CHROMA_BATCH])
    return VectorStoreIndex.from_vector_store(store, embed_model=CachedEmbedding(model_name=embedder, cache=cache))
