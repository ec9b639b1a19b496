"""Keys: read from the environment, and struck out of whatever a service sends back."""

import os
import re
from collections.abc import Sequence
from typing import Any

from rag.errors import InputError

HIDDEN = "[hidden]"
TOKEN = re.compile(r"[\w+/=*%~-]{8,}")


def read_key(variable: str) -> str:
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a line break or a character that is not ASCII, so it can't be sent.")
    return key


def scrubbed(value: Any, keys: Sequence[str]) -> Any:
    """A JSON value with no key in it, and no half of a character, which a UTF-8 record could not hold."""
    if isinstance(value, dict):
        return {scrubbed(name, keys): scrubbed(inner, keys) for name, inner in value.items()}
    if isinstance(value, list):
        return [scrubbed(inner, keys) for inner in value]
    if isinstance(value, str):
        for key in keys:
            # A stand-in such as "ollama" or "none" is also a word that an answer may use.
            if len(key) >= 16 or (len(key) >= 8 and not key.isalpha()):
                value = value.replace(key, HIDDEN)
        return value.encode(errors="replace").decode()
    return value


def quotable(complaint: str, keys: Sequence[str]) -> str:
    """A server's complaint, short and on one line, without a key, a part of one, or what may be somebody else's."""

    def checked(match: re.Match[str]) -> str:
        word = match[0]
        part = any(word[start : start + 8] in key for start in range(len(word) - 7) for key in keys)
        return HIDDEN if part or word.startswith("sk-") or (len(word) >= 24 and re.search(r"\d", word)) else word

    for key in filter(None, keys):
        complaint = complaint.replace(key, HIDDEN)
    line = " ".join("".join(char if char.isprintable() else " " for char in complaint[:2000]).split())
    return TOKEN.sub(checked, line)[:300]
