"""A small documentation assistant to try RAG Logbook on. It searches by keywords and quotes what it finds.

python assistant.py [--version 2] [--port 8765] [--docs FOLDER]

POST {"question": "…", "history": […]} to get {"answer": "… [1]", "sources": [{"document": "…", "text": "…"}]}.
"""

import argparse
import json
import re
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

FILLER = re.compile("a|an|and|are|at|by|can|do|does|for|how|i|in|is|it|my|of|on|that|the|to|what|when|which")
SOURCES = 2
SURE = 0.5  # version 2 declines unless its best passage has this share of the question's keywords


def keywords(text: str) -> set[str]:
    """Each is cut to five letters, so that "expires" matches "expire"."""
    return {word[:5] for word in re.findall(r"\w+", text.lower()) if not FILLER.fullmatch(word)}


def read_passages(folder: Path) -> list[dict[str, str]]:
    """A passage is a paragraph with the code that follows it, or a row of a table."""
    return [
        {"document": path.name, "text": text.strip()}
        for path in sorted(folder.rglob("*.md"))
        for text in re.split(r"\n\n(?!```)|\n(?=\|)", path.read_text(encoding="utf-8"))
        if not text.startswith("#")
    ]


def reply(question: str, history: list[dict[str, str]], passages: list[dict[str, str]], version: int) -> dict[str, Any]:
    wanted = keywords(question)
    if version == 2 and history:
        wanted |= keywords(history[0]["content"])

    def match(passage: dict[str, str]) -> float:
        return len(wanted & keywords(passage["text"])) / max(len(wanted), 1)

    sources = sorted(filter(match, passages), key=match, reverse=True)[:SOURCES]
    if not sources or (version == 2 and match(sources[0]) < SURE):
        return {"answer": "I don't know.", "sources": sources}
    return {"answer": f"{sources[0]['text']}\n[1]", "sources": sources}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--version", type=int, choices=[1, 2], default=1)
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--docs", type=Path, default=Path(__file__).with_name("docs"))
    options = parser.parse_args()
    passages = read_passages(options.docs)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = reply(asked["question"], asked.get("history", []), passages, options.version)
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with ThreadingHTTPServer(("127.0.0.1", options.port), Handler) as server, suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        server.serve_forever()


if __name__ == "__main__":
    main()
