"""Keep keys out of the settings, which are saved in every record."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

MAX_DEPTH = 12
FROM_ENVIRONMENT = re.compile(r"([A-Za-z-]{1,16}[ =])?\$\{[A-Za-z_]\w*\}")
SECRET_NAME = re.compile(
    r"(api.?key|(access|secret|private|subscription).?key|token|secret|passw(or)?d|authorization|credentials?)$"
    r"|^(key|auth|sig|signature|jwt|bearer|cookie|pwd)$",
    re.IGNORECASE,
)
SECRET_VALUE = re.compile(r"\b(sk-|hf_|gsk_|ghp_|AIza|eyJ)[\w-]{12,}|\bBearer [\w.-]{12,}|://[^/\s]*:[^/\s]*@")


def _plain_address(url: str) -> str:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        whole = False
    if url and not whole:
        raise ValueError("give an http(s) address, such as http://localhost:8000/chat")
    if re.search(r"[@?#{}\s\x00-\x1f]", url) or SECRET_VALUE.search(url):
        raise ValueError("give a plain http(s) address, with no user or query. A key goes in an environment variable")
    return url


def _model_address(url: str) -> str:
    """Azure OpenAI's `?api-version=` is the one query that is allowed."""
    _plain_address(re.sub(r"(?<=.)\?api-version=(\d{4}-\d\d-\d\d(-preview)?|preview|v1)\Z", "", url))
    return url


def without_secrets(value: Any, name: str = "", depth: int = 0) -> Any:
    """The value, unless a field of it is named or shaped like a key and does not come from the environment."""
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else ((name, inner) for inner in value):
            without_secrets(inner, key, depth + 1)
    elif not isinstance(value, str | int | float | None):
        raise ValueError(f"{name} is a {type(value).__name__}, which JSON can't hold. Put it in quotes")
    elif value and not isinstance(value, bool) and not FROM_ENVIRONMENT.fullmatch(str(value)):
        hint = 'Put it in an environment variable, and write "${ITS_NAME}" here'
        if SECRET_NAME.search(name) or SECRET_VALUE.search(str(value)):
            raise ValueError(f"{name} looks like a secret, and settings are saved in records. {hint}")
    return value


Address = Annotated[str, AfterValidator(_plain_address)]
ModelAddress = Annotated[str, AfterValidator(_model_address)]
VariableName = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]
