"""The outcome of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """Only "missing" stops work. A "note" mends itself, or may not matter."""

    state: Literal["ok", "note", "missing"]
    subject: str
    detail: str
    remedy: str = ""

    def __str__(self) -> str:
        remedy = [] if self.state == "ok" else self.remedy.splitlines()
        return "\n         ".join([*f"{self.state:<8} {self.subject}: {self.detail}".splitlines(), *remedy])
