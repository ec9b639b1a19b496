"""A progress bar that keeps moving while one batch takes minutes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm import tqdm

TICK_SECONDS = 2.0
_shown: ContextVar[tqdm | None] = ContextVar("shown", default=None)


@contextmanager
def bar(title: str, total: int) -> Iterator[tqdm]:
    """Shown only with a title, and only once the work has taken a moment."""
    if not (title and total):
        yield tqdm(disable=True)
        return
    done = threading.Event()
    with tqdm(total=total, desc=title, delay=TICK_SECONDS / 2, miniters=0, smoothing=0) as shown:

        def tick() -> None:
            while not done.wait(TICK_SECONDS):
                shown.update(0)

        threading.Thread(target=tick, daemon=True).start()
        token = _shown.set(shown)
        try:
            yield shown
        finally:
            note("")
            done.set()
            _shown.reset(token)


def note(text: str) -> None:
    """Say beside the bar how far the present batch has come."""
    if (shown := _shown.get()) is not None:
        shown.set_postfix_str(text, refresh=False)
