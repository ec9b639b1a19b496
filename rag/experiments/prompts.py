"""Fill in an experiment's prompt. Users' text enters as a value, and is never read as a template."""

import itertools
from functools import cache
from pathlib import Path

from jinja2 import StrictUndefined, Template

from rag.models.language import Messages


def messages(file: Path, **values: object) -> Messages:
    """A template's first line is the system message. After it, `<turn>` parts the user's turns from the model's."""
    roles = itertools.chain(["system"], itertools.cycle(["user", "assistant"]))
    return [{"role": role, "content": turn.render(values)} for role, turn in zip(roles, _turns(file), strict=False)]


@cache
def _turns(file: Path) -> list[Template]:
    system, _, rest = file.read_text(encoding="utf-8").partition("\n")
    return [Template(turn, undefined=StrictUndefined) for turn in (system, *rest.split("\n<turn>\n"))]
