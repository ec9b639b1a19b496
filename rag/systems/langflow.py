"""A RAG built as a Langflow flow, as the `[langflow]` settings describe it."""

import json
import logging
import re
import uuid
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote

from filelock import FileLock

from rag.config import Settings
from rag.corpus import Corpus
from rag.corpus.manifest import checksum
from rag.errors import CallFailed, InputError
from rag.models.keys import read_key
from rag.models.transport import Credentials, Passing, Result, Service, Unreadable
from rag.records.chunks import as_chunks
from rag.records.files import read_json, write_json
from rag.records.schema import Chunk
from rag.systems.flows import COLLECTION, Flow, Tweaks, check_places
from rag.systems.outside import Reply
from rag.systems.replies import as_reply
from rag.systems.templates import environment, filled

log = logging.getLogger("rag")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class LangflowSystem:
    """`documents` are for the ingest flow. `folder` notes the collections that have been filled to the end."""

    def __init__(self, settings: Settings, documents: Callable[[], Corpus], folder: Path) -> None:
        own = self.settings = settings.langflow
        if not (own.base_url and own.flow):
            raise InputError("A Langflow system needs langflow.base_url and langflow.flow.")
        if (own.embedder or own.embedder_url) and not own.ingest_flow:
            raise InputError("Another embedder can't search the old vectors, so it needs langflow.ingest_flow.")
        self.documents, self.folder = documents, folder
        self.secrets, key = environment(own.tweaks, "langflow.tweaks"), read_key(own.api_key_env)
        self.credentials = Credentials(
            {"x-api-key": key} if key else {}, [key, *self.secrets.values()], own.api_key_env
        )
        self.names: dict[str, str] = {}  # each uploaded file's document

    def prepare(self) -> None:
        own = self.settings
        try:
            self.flow = self._flow(own.named(own.flow))
            ingest = self._flow(own.named(own.ingest_flow)) if own.ingest_flow else None
            check_places(own, [self.flow, *filter(None, [ingest])])
            self.tweaks = self.flow.tweaks(own)
            if ingest:
                self.tweaks = _into(self._collection(ingest), self.flow, self.tweaks)
        except CallFailed as failure:
            raise InputError(f"No question was asked, since Langflow could not be made ready: {failure}") from None
        self.service = self._service(f"run/{self.flow.id}")
        sources = self.flow.named(own.chunks_from) if own.chunks_from else self.flow.of_kind("vector store")
        self.chunks_from = [component.id for component in sources]
        self.answer_from = [component.id for component in self.flow.named(own.answer_from) if own.answer_from]

    def ask(self, question: str, retrieval_only: bool = False) -> Reply:
        # Only "debug" returns what components other than the outputs gave, and so the chunks of any flow.
        body = self._run(self.tweaks) | {"input_value": question, "output_type": "debug" if self.chunks_from else "any"}
        return self.service.call("POST", self.credentials, self._reply, json=body)

    def _run(self, tweaks: Tweaks) -> dict[str, Any]:
        return {"input_type": "chat", "session_id": uuid.uuid4().hex, "tweaks": filled(tweaks, self.secrets)}

    def _service(self, route: str) -> Service:
        own = self.settings
        return Service(f"{own.base_url.rstrip('/')}/api/v1/{route}", own.timeout, own.attempts, "there is no such flow")

    def _get(self, route: str, read: Callable[[Any], Result], **params: str) -> Result:
        return self._service(route).call("GET", self.credentials, read, params=params)

    def _flow(self, name: str) -> Flow:
        """By its id, its endpoint's name or its own."""

        def ids(listing: Any) -> dict[str, str]:
            try:
                return {flow[key]: flow["id"] for key in ("name", "endpoint_name") for flow in listing if flow.get(key)}
            except (LookupError, TypeError, AttributeError):
                raise Unreadable("the reply is not a list of Langflow flows") from None

        known = {name: name} if UUID.fullmatch(name) else self._get("flows/", ids, header_flows="true")
        if name not in known:
            there = ", ".join(sorted(known)[:20]) or "none"
            raise InputError(f"{self.settings.base_url} has no flow {name}. Its flows: {there}.")
        return self._get(f"flows/{quote(known[name], safe='')}", Flow.read)

    def _collection(self, ingest: Flow) -> str:
        """The one for these documents and this way of indexing them, which is filled first if need be."""
        for flow in (ingest, self.flow):
            if not flow.of_kind("vector store"):
                raise InputError(f"{flow.name} has no vector store with a collection or an index to name.")
        corpus, readers = self.documents() if ingest.of_kind("file reader") else None, ingest.of_kind("file reader")
        tweaks = ingest.tweaks(self.settings.model_copy(update={"top_k": None}))
        about = [self.settings.base_url, ingest.id, ingest.version, tweaks, corpus and corpus.hash]
        note = self.folder / f"{checksum(json.dumps(about, sort_keys=True))[:12]}.json"
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(note.with_suffix(".lock")):
            if not note.exists():
                # A new name each time, so that an ingest that broke off leaves no doubles.
                name = f"rag_{note.stem}_{uuid.uuid4().hex[:6]}"
                log.info("Running %s into the collection %s", ingest.name, name)
                files = self._upload(corpus, ingest) if corpus else {}
                tweaks |= {reader.id: tweaks.get(reader.id, {}) | {"path": list(files)} for reader in readers}
                service = self._service(f"run/{ingest.id}")
                service.timeout, service.attempts = self.settings.ingest_timeout, 1
                body = self._run(_into(name, ingest, tweaks)) | {"output_type": "any"}
                service.call("POST", self.credentials, _outputs, json=body)
                write_json({"collection": name, "files": files}, note)
        kept = read_json(note)
        self.names = {PureWindowsPath(path).name: document for path, document in kept["files"].items()}
        return kept["collection"]

    def _upload(self, corpus: Corpus, ingest: Flow) -> dict[str, str]:
        """Our cleaned text, so that chunks can be found in it again. Returns each document by its path there."""

        def path(reply: Any) -> str:
            if not (isinstance(reply, dict) and isinstance(reply.get("file_path"), str)):
                raise Unreadable("the reply names no file")
            return reply["file_path"]

        service, files = self._service(f"files/upload/{ingest.id}"), {}
        for number, document in enumerate(corpus.documents.values(), 1):
            stem = re.sub(r"[^A-Za-z0-9]+", "_", Path(document.name).stem)[:60]
            file = f"{number}_{stem}.txt", document.text.encode(), "text/plain"
            files[service.call("POST", self.credentials, path, files={"file": file})] = document.name
        return files

    def _reply(self, data: Any) -> Reply:
        outputs = _outputs(data)
        sources = self.answer_from or [id for id, output in outputs.items() if _is_machine_message(output)]
        if not sources:
            raise Unreadable("the flow has no Chat Output. Name the component that answers in langflow.answer_from")
        said = next((_said(outputs[id]) for id in sources if id in outputs), None)
        if not said or not (text := said["text"].strip()):
            raise Passing("the answer is empty")
        properties = said.get("properties")
        reply = as_reply({"answer": text, "usage": properties.get("usage") if isinstance(properties, dict) else None})
        if found := [outputs[id] for id in self.chunks_from if id in outputs]:
            reply.chunks = [chunk for output in found for chunk in self._chunks(output)]
        return reply

    def _chunks(self, output: dict[str, Any]) -> list[Chunk]:
        try:
            chunks = as_chunks(next((part.get("message") for part in (output.get("outputs") or {}).values()), [])) or []
        except (ValueError, AttributeError) as error:
            raise Unreadable(f"{output['component_id']}: {error}, or set langflow.chunks_from") from None
        for chunk in chunks:
            chunk.document = self.names.get(PureWindowsPath(chunk.document).name, chunk.document)
        return chunks


def _into(collection: str, flow: Flow, tweaks: Tweaks) -> Tweaks:
    stores = flow.of_kind("vector store")
    return tweaks | {store.id: tweaks.get(store.id, {}) | {store.field(COLLECTION): collection} for store in stores}


def _outputs(data: Any) -> dict[str, dict[str, Any]]:
    """What each component gave, by its id."""
    try:
        return {output["component_id"]: output for run in data["outputs"] for output in run["outputs"] if output}
    except (LookupError, TypeError):
        raise Unreadable("the reply is not that of a Langflow run") from None


def _said(output: dict[str, Any]) -> dict[str, Any] | None:
    """A component's message: an output's result, or another's text."""
    results, others = output.get("results") or {}, (output.get("outputs") or {}).values()
    messages = [results.get("message"), results.get("text"), *({"text": part.get("message")} for part in others)]
    return next((said for said in messages if isinstance(said, dict) and isinstance(said.get("text"), str)), None)


def _is_machine_message(output: dict[str, Any]) -> bool:
    message = (output.get("results") or {}).get("message")
    return isinstance(message, dict) and message.get("sender") != "User"
