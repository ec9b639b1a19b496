"""Servers on loopback for the tests of services."""

import json
import re
import threading
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit


@contextmanager
def serving(reply=None):
    """`reply(request)` gives JSON, or a status, a raw body and headers, or a function that writes to the socket."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            raw, address = self.rfile.read(int(self.headers["Content-Length"] or 0)), urlsplit(self.path)
            body = json.loads(raw) if self.headers["Content-Type"] == "application/json" else raw
            query = dict(parse_qsl(address.query))
            request = SimpleNamespace(
                method=self.command, path=address.path, query=query, body=body, headers=self.headers
            )
            server.requests.append(request)
            given = server.reply(request)
            with suppress(OSError):
                if callable(given):
                    return given(self.wfile)
                status, text, headers = given if isinstance(given, tuple) else (200, json.dumps(given), {})
                self.send_response_only(status)
                for name, value in ({"Content-Type": "application/json"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

        do_GET = do_POST = do_PUT = answer

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.reply, server.requests, server.url = reply, [], f"http://127.0.0.1:{server.server_port}"
    server.stop = lambda: (server.shutdown(), server.server_close())
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield server
    finally:
        server.stop()


def chat(text, prompt_tokens=7, **more):
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 3, "total_tokens": prompt_tokens + 3}
    return {"id": "1", "object": "chat.completion", "model": "m", "choices": [choice], "usage": usage} | more


def tiny_models(request):
    """Embeds a text as its hashed words, and answers with its name and the first line of the prompt."""
    if request.path.endswith("/models"):
        return {"data": []}
    model = request.body["model"]
    if request.path.endswith("/chat/completions"):
        return chat(f"{model}: {request.body['messages'][-1]['content'].splitlines()[0][:200]}")
    rows = []
    for index, text in enumerate(request.body["input"]):
        vector = [0.01] * 512
        for word in set(re.findall(r"\w{4,}", text.lower())):
            vector[zlib.crc32(f"{model}{word}".encode()) % 512] += 1
        length = sum(value**2 for value in vector) ** 0.5
        rows.append({"index": index, "embedding": [value / length for value in vector]})
    return {"data": rows[::-1] if model == "reversed" else rows, "model": model}
