"""Download the speeches that a manifest lists: patient with a hiccup, quick to give up on an outage."""

import io
import logging
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from rag.corpus import cbi
from rag.corpus.cleaning import clean
from rag.corpus.manifest import Entry, checksum, read_manifest
from rag.corpus.writing import write_whole
from rag.errors import InputError

if TYPE_CHECKING:
    import httpx
    import tenacity

log = logging.getLogger("rag")

FAILURES_IN_A_ROW = 3
ATTEMPTS = 4
FIRST_WAIT_SECONDS = 0.25
RETRY_SECONDS = 8


class Unreachable(Exception):
    """The site as a whole is not answering, so asking for other pages is pointless."""


def is_offline() -> bool:
    return os.environ.get("RAG_OFFLINE", "").lower() not in ("", "0", "false", "no")


def is_saved(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def fetch_corpus(manifest: Path, target: Path, base_url: str | None = None) -> list[Path]:
    """Save the cleaned text of each speech that is not yet in `target`, and return the paths of them all.

    `base_url` takes the place of the publisher's scheme and host. If a speech cannot be had, the others are
    kept and InputError is raised.
    """
    entries = read_manifest(manifest)
    missing = [entry for entry in entries if not is_saved(target / entry.name)]
    if no_address := [entry.name for entry in missing if not entry.url.startswith(("http://", "https://"))]:
        raise InputError(f"{manifest}, {no_address[0]}: the url column holds no web address.")
    if missing and is_offline() and not base_url:
        raise InputError(f"{target}: {len(missing)} speeches are missing, and RAG_OFFLINE forbids the download.")
    if missing and (failures := _download(missing, target, base_url)):
        saved = sum(is_saved(target / entry.name) for entry in entries)
        summary = f"{target} holds {saved} of {len(entries)} speeches. `rag corpus fetch` resumes the download."
        raise InputError("\n".join([*failures, summary]))
    return [target / entry.name for entry in entries]


def _download(entries: list[Entry], target: Path, base_url: str | None) -> list[str]:
    """Save what can be had, and return a line for each failure."""
    import httpx

    failures, in_a_row = [], 0
    timeout = httpx.Timeout(10, connect=4)
    with httpx.Client(timeout=timeout, follow_redirects=True, headers={"User-Agent": "rag-logbook"}) as client:
        for number, entry in enumerate(entries, start=1):
            log.info("Downloading %s (%d of %d)", entry.name, number, len(entries))
            try:
                text = _speech(entry, base_url, partial(_get, client))
            except (Unreachable, ValueError) as error:
                failures.append(f"{entry.name}: {error}.")
                in_a_row += 1
                if isinstance(error, Unreachable) or in_a_row == FAILURES_IN_A_ROW:
                    break
                continue
            in_a_row = 0
            if entry.sha256 and entry.sha256 != checksum(text):
                log.warning("%s: the downloaded text differs from the manifest's checksum. It is kept.", entry.name)
            write_whole(f"{text}\n".encode(), target / entry.name)
    return failures


def _speech(entry: Entry, base_url: str | None, get: Callable[[str], bytes]) -> str:
    url = base_url.rstrip("/") + urlsplit(entry.url).path if base_url else entry.url
    if entry.text_from in ("pdf", "ocr"):
        if text := clean(_pdf_text(get(cbi.pdf_address(url)))):
            return text
        log.warning("%s: the PDF has no readable text, so only the page's opening is saved.", entry.name)
    if not (text := clean(cbi.page_text(get(url)))):
        raise ValueError(f"{url} has no speech in #{cbi.CONTENT_ID}")
    return text


def _pdf_text(pdf: bytes) -> str:
    """The PDF's pages, or "" if they are images or have no character map. Raises ValueError if it is no PDF."""
    from pypdf import PdfReader

    try:
        text = "\n\n".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    except Exception as error:  # pypdf meets a damaged file with errors of many kinds
        raise ValueError(f"the PDF cannot be read ({error})") from error
    in_words = sum(map(len, re.findall(r"[^\W\d_]{2,}", text)))
    return text if in_words > len(text) / 2 else ""


def _get(client: "httpx.Client", url: str) -> bytes:
    """The body at `url`. Raises ValueError if this one address fails, and Unreachable if the site does."""
    import httpx
    import tenacity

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
    import httpx

    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(error, httpx.TransportError)


def _seconds_to_wait(state: "tenacity.RetryCallState") -> float:
    import httpx

    error = state.outcome.exception() if state.outcome else None
    asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    return float(asked) if asked.isdecimal() else FIRST_WAIT_SECONDS * 2 ** (state.attempt_number - 1)
