"""Put the example flows on a Langflow server: python examples/langflow/install.py http://localhost:7860

The key is read from LANGFLOW_API_KEY. A flow that is there already is left as it is.
"""

import copy
import json
import os
import sys
import tomllib
from pathlib import Path
from typing import Any

import httpx

PLAN = tomllib.loads(Path(__file__).with_name("flows.toml").read_text(encoding="utf-8"))


def component(name: str, plan: dict[str, Any], catalogue: dict[str, Any], place: int) -> dict[str, Any]:
    values = dict(plan)
    kind, node = copy.deepcopy(catalogue[values.pop("kind")])
    node["outputs"] = values.pop("outputs", node["outputs"])
    for field, value in values.items():
        node["template"][field] |= {"value": value, "load_from_db": value in list(PLAN["variables"])}
    data = {"id": name, "type": kind, "node": node}
    return {"id": name, "type": "genericNode", "position": {"x": 400 * place, "y": 500 * (place % 2)}, "data": data}


def edge(source: dict[str, Any], output: str, target: dict[str, Any], field: str) -> dict[str, Any]:
    node = target["node"]
    if field not in node["template"]:  # a prompt's variable, which the editor would add
        variable = {"name": field, "display_name": field, "type": "str", "value": "", "show": True}
        node["template"][field] = variable | {"input_types": ["Message"]}
        node.setdefault("custom_fields", {}).setdefault("template", []).append(field)
    types = next(entry["types"] for entry in source["node"]["outputs"] if entry["name"] == output)
    taken = node["template"][field]
    handles = {
        "sourceHandle": {"dataType": source["type"], "id": source["id"], "name": output, "output_types": types},
        "targetHandle": {
            "fieldName": field,
            "id": target["id"],
            "inputTypes": taken["input_types"],
            "type": taken["type"],
        },
    }
    # Langflow's own spelling of a handle.
    as_text = {side: json.dumps(handle).replace('"', "œ") for side, handle in handles.items()}
    ends = {"id": f"{source['id']}-{target['id']}-{field}", "source": source["id"], "target": target["id"]}
    return ends | as_text | {"data": handles}


def graph(links: list[str], plans: dict[str, Any], catalogue: dict[str, Any]) -> dict[str, Any]:
    pairs = [[end.split(".") for end in link.split(" > ")] for link in links]
    names = dict.fromkeys(name for pair in pairs for name, _ in pair)
    nodes = {name: component(name, plans[name], catalogue, place) for place, name in enumerate(names)}
    edges = [edge(nodes[start]["data"], output, nodes[end]["data"], field) for (start, output), (end, field) in pairs]
    return {"nodes": list(nodes.values()), "edges": edges}


def install(base_url: str) -> None:
    headers = {"x-api-key": os.environ.get("LANGFLOW_API_KEY", "")}
    with httpx.Client(base_url=f"{base_url.rstrip('/')}/api/v1/", headers=headers, timeout=120) as client:

        def call(method: str, route: str, body: Any = None) -> Any:
            return client.request(method, route, json=body).raise_for_status().json()

        # A bundle's component goes by a name such as ext:faiss:FaissVectorStoreComponent@official.
        entries = [entry for group in call("GET", "all").values() for entry in group.items() if "template" in entry[1]]
        catalogue = {kind.rpartition(":")[2].partition("@")[0]: (kind, node) for kind, node in entries}
        for name in PLAN["variables"].keys() - {variable["name"] for variable in call("GET", "variables/")}:
            value = os.environ.get(name, PLAN["variables"][name])
            call("POST", "variables/", {"name": name, "value": value, "type": "Credential", "default_fields": []})
        present = [flow["endpoint_name"] for flow in call("GET", "flows/?header_flows=true")]
        for store, plan in PLAN["stores"].items():
            for role, links in PLAN["flows"].items():
                name = f"rag-{store}-{role}"
                if plan["kind"] not in catalogue:
                    print(f"{name}: left out, since this Langflow has no {plan['kind']}. Install lfx-bundles[{store}].")
                elif name not in present:
                    data = graph(links, PLAN["components"] | {"Store": plan}, catalogue)
                    call("POST", "flows/", {"name": name, "endpoint_name": name, "data": data})
                    print(f"{name}: installed")


if __name__ == "__main__":
    try:
        install(sys.argv[1] if len(sys.argv) > 1 else "http://localhost:7860")
    except httpx.HTTPError as error:
        sys.exit(f"{error}\nIs Langflow running there, and its key in LANGFLOW_API_KEY?")
