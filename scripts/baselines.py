"""The usual ways to index, answer and score, for the benchmark. Each loads its model before it is timed."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from rag.config import ModelSettings, Settings
from rag.corpus import Corpus
from rag.models import hub
from rag.models.cache import CallCache
from rag.models.language import Completion, LocalModel, Messages


def indexer(settings: Settings) -> Callable[[Corpus, Path], object]:
    """As llama-index's guide to Chroma has it, with our chunk size. It needs the `bench` extra."""
    import chromadb
    from llama_index.core import Document, StorageContext, VectorStoreIndex
    from llama_index.core.node_parser import SentenceSplitter
    from llama_index.embeddings.huggingface import HuggingFaceEmbedding
    from llama_index.vector_stores.chroma import ChromaVectorStore

    embedder = HuggingFaceEmbedding(model_name=str(hub.fetch(settings.retrieval.embedder)))
    size, overlap = settings.chunking.size, settings.chunking.overlap
    splitter = SentenceSplitter(chunk_size=size, chunk_overlap=overlap, tokenizer=str.split)

    def index(corpus: Corpus, folder: Path) -> object:
        store = ChromaVectorStore(chroma_collection=chromadb.PersistentClient(folder).create_collection("stock"))
        return VectorStoreIndex.from_documents(
            [Document(text=document.text) for document in corpus.documents.values()],
            storage_context=StorageContext.from_defaults(vector_store=store),
            embed_model=embedder,
            transformations=[splitter],
        )

    return index


def answerer(settings: ModelSettings) -> Callable[[Messages], Completion]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    hub.load.cache_clear()
    tokenizer = AutoTokenizer.from_pretrained(hub.fetch(settings.model))
    model = AutoModelForCausalLM.from_pretrained(hub.fetch(settings.model), dtype=torch.float32)

    def answer(messages: Messages) -> Completion:
        inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
        read = inputs["input_ids"].shape[1]
        written = model.generate(**inputs, max_new_tokens=settings.max_tokens, do_sample=False)[0, read:]
        return Completion(tokenizer.decode(written, skip_special_tokens=True).strip(), read, len(written))

    return answer


@contextmanager
def served(settings: ModelSettings, cache: CallCache) -> Iterator[str]:
    """The local model as a chat endpoint on loopback. It runs in int8, which flatters whatever asks it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            model = LocalModel(settings.model_copy(update={"max_tokens": request["max_tokens"]}), cache)
            [reply] = model.complete([request["messages"]])
            message = {"role": "assistant", "content": reply.text}
            choice = {"index": 0, "message": message, "finish_reason": "length" if reply.truncated else "stop"}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"id": "1", "model": "local", "choices": [choice]}).encode())

    LocalModel(settings, cache).complete([[{"role": "user", "content": "Say hello."}]])
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
