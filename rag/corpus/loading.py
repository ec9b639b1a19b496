"""Load a folder of files as a corpus."""

import logging
import os
from collections import Counter
from functools import lru_cache
from pathlib import Path

from rag.corpus.cleaning import clean
from rag.corpus.documents import Corpus, Document
from rag.corpus.formats import READERS, extract
from rag.corpus.manifest import Entry, checksum, date_in, read_manifest
from rag.errors import InputError

log = logging.getLogger("rag")

SUFFIXES = tuple(READERS)
OTHER_DOCUMENTS = (
    ".doc",
    ".odt",
    ".rtf",
    ".pages",
    ".epub",
    ".ppt",
    ".pptx",
    ".mht",
    ".mhtml",
    ".rst",
    ".tif",
    ".tiff",
)
MAX_FILES = 20_000


def load_corpus(folder: Path, manifest: Path | None = None, redistribute: bool = True) -> Corpus:
    """Read and clean every text, Markdown, PDF, HTML and docx file under `folder`.

    `manifest` is the study's. A corpus that holds any file listed there is never redistributed.
    """
    if not folder.is_dir():
        raise InputError(f"{folder}: " + ("this is a file, not a folder." if folder.exists() else "no such folder."))
    study = {entry.name: entry for entry in read_manifest(manifest)} if manifest else {}
    local = _local_entries(folder.resolve())
    documents, listed, differing = {}, [], []
    for name, path in _files(folder).items():
        try:
            text = _read_document(path)
        except InputError as error:
            log.warning("%s It is skipped.", error)
            continue
        entry = study.get(path.name) or local.get(path.relative_to(folder).as_posix()) or local.get(name, Entry(name))
        if entry.sha256 and entry.sha256 != checksum(text):
            differing.append(name)
        documents[name] = Document(name, text, entry.title, entry.date or date_in(path.name), entry.speaker, entry.url)
        listed.append(path.name in study)
    if differing:
        log.warning(
            "%s: the text differs from the manifest's checksum in %s. Results may differ a little.",
            folder,
            ", ".join(differing),
        )
    if not documents:
        raise InputError(f"{folder}: there is no readable .txt, .md, .pdf, .html or .docx file in this folder.")
    first_with: dict[str, str] = {}
    for name, document in documents.items():
        if (first := first_with.setdefault(document.text, name)) != name:
            log.warning("%s has the same text as %s, so the two will compete for places. Remove one.", name, first)
    return Corpus("cbi" if all(listed) else folder.resolve().name, folder, documents, redistribute and not any(listed))


def _files(folder: Path) -> dict[str, Path]:
    """Files by document name: the file's name, or its path within the folder where two files share a name."""
    paths = []
    for parent, folders, files in os.walk(folder, onerror=_unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith((".", "~$"))):
            if path.suffix.lower() in SUFFIXES:
                paths.append(path)
            elif path.suffix.lower() in OTHER_DOCUMENTS:
                log.warning("%s: this format is not read. Save it as PDF, docx or text. It is skipped.", path)
        if len(paths) > MAX_FILES:
            raise InputError(f"{folder}: there are more documents than the limit of {MAX_FILES:,}.")
    counts = Counter(path.name for path in paths)
    named = {path.name if counts[path.name] == 1 else path.relative_to(folder).as_posix(): path for path in paths}
    return dict(sorted(named.items()))


def _unreadable(error: OSError) -> None:
    log.warning("%s: the folder cannot be read (%s). It is skipped.", error.filename, error.strerror)


def _local_entries(folder: Path) -> dict[str, Entry]:
    """Rows of the manifest.csv in the folder or beside it, by path within the folder and by file name."""
    for path in (folder / "manifest.csv", folder.parent / "manifest.csv"):
        if path.is_file():
            try:
                entries = read_manifest(path)
            except InputError as error:
                if path.parent == folder:
                    raise
                # A file of this name in the parent folder may have nothing to do with these documents.
                log.warning("%s It is ignored.", error)
                break
            by_name = {entry.name: entry for entry in entries}
            return by_name | {entry.file.removeprefix(f"{folder.name}/"): entry for entry in entries}
    return {}


_cleaned = lru_cache(maxsize=MAX_FILES)(clean)  # every page of a site loads the corpus anew


def _read_document(path: Path) -> str:
    if not (text := _cleaned(extract(path))):
        raise InputError(f"{path}: the file is empty.")
    return text
