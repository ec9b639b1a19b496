"""The exception that users see, and the one that becomes a question's error."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """A file, setting or service is wrong in a way that the user can mend.

    The message names the file, the row and the cause. Commands print it and exit with status 2.
    """

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows these lines in place of a stack trace."""
        return [f"InputError: {self}"]


class CallFailed(Exception):
    """This call failed, and the next may not. The message is recorded, so it must never hold a key."""


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name that is most like a mistyped one."""
    return next(iter(difflib.get_close_matches(name[:100], known, n=1, cutoff=0)), "none")
