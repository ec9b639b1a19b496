"""Time the study's embedder in torch and in ONNX Runtime, and count the searches that find the same chunks.

python scripts/embedding_runtimes.py
"""

import time

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

import rag
from rag.models import hub

MODEL, EXPORT = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
CHUNKS, WORDS, BATCH, TOP = 96, 120, 16, 4


def nearest(vectors: np.ndarray) -> list[set[int]]:
    """For each chunk, the others that a search for it finds."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return [set(row) for row in np.argsort(-unit @ unit.T)[:, 1 : TOP + 1]]


def main() -> None:
    words = " ".join(document.text for document in rag.Study.load().corpus.documents.values()).split()
    tokenizer, model = hub.load(MODEL, "SentenceTransformer")
    texts = [" ".join(words[start : start + WORDS]) for start in range(0, CHUNKS * WORDS, WORDS)]
    texts.sort(key=lambda text: len(tokenizer(text).input_ids))
    model.encode(texts[:BATCH])
    started = time.process_time()
    hits = nearest(model.encode(texts, batch_size=BATCH))
    print(f"torch: {time.process_time() - started:.1f} s")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    for file in ("onnx/model.onnx", "onnx/model_quantized.onnx"):
        session = onnxruntime.InferenceSession(hf_hub_download(EXPORT, file), options)
        started, sums = time.process_time(), []
        for start in range(0, CHUNKS, BATCH):
            inputs = dict(tokenizer(texts[start : start + BATCH], padding=True, truncation=True, return_tensors="np"))
            sums.append((session.run(None, inputs)[0] * inputs["attention_mask"][..., None]).sum(1))
        seconds = time.process_time() - started
        same = sum(ours == theirs for ours, theirs in zip(hits, nearest(np.concatenate(sums)), strict=True))
        print(f"{file}: {seconds:.1f} s, and the same {TOP} hits for {same} of {CHUNKS} chunks")


if __name__ == "__main__":
    main()
