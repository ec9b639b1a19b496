"""The judges' prompts. Users' text enters as a value, and is never read as a template."""

import json

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(loader=PackageLoader("rag.judges", "prompts"), undefined=StrictUndefined)


_TEMPLATES.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)


def prompt(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.j2").render(**values)
