"""A Langflow flow's components, and the tweaks that our settings come to.

Langflow ignores a tweak that it has no place for, so each is checked against the flow here.
"""

from dataclasses import dataclass
from typing import Any

from rag.config.services import Langflow
from rag.errors import InputError, nearest
from rag.models.transport import Unreadable

Tweaks = dict[str, dict[str, Any]]
NAMES = ("model_name", "model", "model_id")
ADDRESSES = ("api_base", "openai_api_base", "base_url", "ollama_base_url")
# Each setting's kind of component, and the names that its field goes by.
PLACES = {
    "chunk_size": ("splitter", ("chunk_size",)),
    "chunk_overlap": ("splitter", ("chunk_overlap",)),
    "separator": ("splitter", ("separator",)),
    "embedder": ("embedder", NAMES),
    "embedder_url": ("embedder", ADDRESSES),
    "model": ("language model", NAMES),
    "model_url": ("language model", ADDRESSES),
    "top_k": ("vector store", ("number_of_results",)),
}
COLLECTION = ("collection_name", "index_name")


@dataclass(frozen=True)
class Component:
    id: str
    type: str
    title: str
    fields: dict[str, dict[str, Any]]
    gives: set[str]

    @property
    def kind(self) -> str:
        kinds = {
            "output": self.type in ("ChatOutput", "TextOutput"),
            "vector store": "number_of_results" in self.fields and bool(self.field(COLLECTION)),
            "embedder": "Embeddings" in self.gives,
            "language model": "LanguageModel" in self.gives,
            "splitter": {"chunk_size", "chunk_overlap"} <= self.fields.keys(),
            "file reader": self.fields.get("path", {}).get("type") == "file",
        }
        return next((kind for kind, holds in kinds.items() if holds), "")

    def field(self, names: tuple[str, ...]) -> str:
        return next((name for name in names if name in self.fields), "")

    def tweak(self, field: str, value: Any) -> dict[str, Any]:
        """A model picker holds the name together with its provider, which stays."""
        held: Any = self.fields[field].get("value")
        picked = isinstance(value, str) and isinstance(held, list) and held and isinstance(held[0], dict)
        return {field: [held[0] | {"name": value}] if picked else value}


@dataclass(frozen=True)
class Flow:
    """`version` changes whenever the flow is edited."""

    id: str
    name: str
    version: str
    components: list[Component]

    @classmethod
    def read(cls, reply: Any) -> "Flow":
        try:
            nodes = [node for node in reply["data"]["nodes"] if node.get("type") != "noteNode"]
            return cls(reply["id"], reply["name"], str(reply.get("updated_at")), list(map(_component, nodes)))
        except (LookupError, TypeError, AttributeError):
            raise Unreadable("the reply is not a Langflow flow") from None

    def of_kind(self, kind: str) -> list[Component]:
        return [component for component in self.components if component.kind == kind]

    def named(self, name: str) -> list[Component]:
        return [component for component in self.components if name in (component.id, component.title)]

    def tweaks(self, settings: Langflow) -> Tweaks:
        """Those of the settings that have a place in this flow."""
        found: Tweaks = {}
        for setting, (kind, names) in PLACES.items():
            for component in self.of_kind(kind):
                if (value := getattr(settings, setting)) not in (None, "") and (field := component.field(names)):
                    found.setdefault(component.id, {}).update(component.tweak(field, value))
        for name, fields in settings.tweaks.items():
            for component in self.named(name):
                for field in fields.keys() & component.fields.keys():
                    found.setdefault(component.id, {}).update(component.tweak(field, fields[field]))
        return found


def _component(node: dict[str, Any]) -> Component:
    about = node["data"]["node"]
    fields = {name: field for name, field in about["template"].items() if isinstance(field, dict)}
    gives = {kind for output in about.get("outputs", []) for kind in output.get("types", [])}
    return Component(node["id"], node["data"]["type"], about.get("display_name", ""), fields, gives)


def check_places(settings: Langflow, flows: list[Flow]) -> None:
    """Refuses a setting that no component would take."""
    where = " or ".join(flow.name for flow in flows)
    advice = "" if settings.ingest_flow else " Is langflow.ingest_flow missing?"
    for setting, (kind, names) in PLACES.items():
        takers = [component for flow in flows for component in flow.of_kind(kind) if component.field(names)]
        if getattr(settings, setting) not in (None, "") and not takers:
            raise InputError(f"langflow.{setting}: there is no {kind} with a field {names[0]} in {where}.{advice}")
    wanted = {f"tweaks.{name}": (name, fields) for name, fields in settings.tweaks.items()}
    wanted |= {key: (name, {}) for key in ("answer_from", "chunks_from") if (name := getattr(settings, key))}
    for key, (name, fields) in wanted.items():
        if not (named := [component for flow in flows for component in flow.named(name)]):
            close = nearest(name, [component.id for flow in flows for component in flow.components])
            raise InputError(f"langflow.{key}: there is no component {name} in {where}. The nearest is {close}.")
        known = [field for component in named for field in component.fields]
        for field in sorted(fields.keys() - set(known)):
            raise InputError(f"langflow.{key}: there is no field {field}. The nearest is {nearest(field, known)}.")
