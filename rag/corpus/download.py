"""Download the speeches that a manifest lists."""

import io
import logging
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from rag.corpus import cbi
from rag.corpus.cleaning import clean
from rag.corpus.manifest import Entry, checksum, read_manifest
from rag.corpus.writing import write_whole
from rag.errors import InputError

log = logging.getLogger("rag")

FAILURES_IN_A_ROW = 3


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
    from rag.corpus.publisher import Unreachable, connect, get

    failures, in_a_row = [], 0
    with connect() as client:
        for number, entry in enumerate(entries, start=1):
            log.info("Downloading %s (%d of %d)", entry.name, number, len(entries))
            try:
                text = _speech(entry, base_url, partial(get, client))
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
