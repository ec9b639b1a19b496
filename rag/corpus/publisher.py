"""Requests to the publisher's site: patient with a hiccup, quick to give up on an outage."""

import httpx
import tenacity

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 0.25
RETRY_SECONDS = 8
TIMEOUT = httpx.Timeout(10, connect=4)


class Unreachable(Exception):
    """The site as a whole is not answering, so asking for other pages is pointless."""


def connect() -> httpx.Client:
    return httpx.Client(timeout=TIMEOUT, follow_redirects=True, headers={"User-Agent": "rag-logbook"})


def get(client: httpx.Client, url: str) -> bytes:
    """The body at `url`. Raises ValueError if this one address fails, and Unreachable if the site does."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        wait=_seconds_to_wait,
        stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_before_delay(RETRY_SECONDS),
        reraise=True,
    )
    try:
        return retrying(lambda: client.get(url).raise_for_status().content)
    except httpx.HTTPStatusError as error:
        kind = Unreachable if error.response.status_code == 429 else ValueError
        raise kind(f"{url} answered {error.response.status_code} {error.response.reason_phrase}") from None
    except (httpx.RequestError, httpx.InvalidURL) as error:
        raise Unreachable(f"{url} cannot be reached ({str(error).rstrip('.') or type(error).__name__})") from None


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(error, httpx.TransportError)


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return float(asked) if asked.isdecimal() else FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1)
