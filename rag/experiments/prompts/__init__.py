"""The prompts that write questions. Users' text enters as a value, and is never read as a template."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from rag.models.language import Messages

_TEMPLATES = Environment(loader=PackageLoader("rag.experiments", "prompts"), undefined=StrictUndefined)


def messages(name: str, **values: object) -> Messages:
    """A template's first line is the system message."""
    system, _, user = _TEMPLATES.get_template(f"{name}.j2").render(**values).partition("\n")
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]
