"""The one exception that users see."""


class InputError(Exception):
    """A file, setting or service is wrong in a way that the user can mend.

    The message names the file, the row and the cause. Commands print it and exit with status 2.
    """

    def _render_traceback_(self) -> list[str]:
        """Jupyter shows these lines in place of a stack trace."""
        return [f"InputError: {self}"]
