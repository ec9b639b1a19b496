"""Decide which corpus a study runs on."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rag.corpus import cbi
from rag.corpus.documents import Corpus
from rag.corpus.download import fetch_corpus, is_saved
from rag.corpus.loading import SUFFIXES, load_corpus
from rag.corpus.manifest import read_manifest
from rag.errors import InputError

log = logging.getLogger("rag")


def find_corpus(
    root: Path, folder: Path | None, manifest: Path | None, redistribute: bool = True, download: bool = True
) -> Corpus:
    """The first there is of: `folder`, $RAG_CORPUS, data/speeches, ../shared/speeches/cbi, a download, the sample.

    The shared folder and the download are only for a study with a manifest.
    With `download` off nothing is logged and the network is left alone, which suits reading saved records.
    """
    sample = root / "data" / "sample" / "speeches"
    with _warnings(shown=download):
        folder = folder or _folder_from_environment() or _speeches(root, manifest, download, sample)
        corpus = load_corpus(folder, manifest, redistribute and folder != cbi.shared_folder(root))
    return replace(corpus, name="sample") if folder.resolve() == sample.resolve() else corpus


def _folder_from_environment() -> Path | None:
    if not (setting := os.environ.get("RAG_CORPUS")):
        return None
    folder = Path(setting).expanduser()
    if not folder.is_dir():
        raise InputError(f"RAG_CORPUS is set to {folder}, which is not a folder.")
    return folder


def _speeches(root: Path, manifest: Path | None, download: bool, sample: Path) -> Path:
    downloads = root / "data" / "speeches"
    for folder in (downloads, cbi.shared_folder(root)) if manifest else (downloads,):
        if _is_complete(folder, manifest):
            return folder
    cause = f"They are not in {downloads}."
    if manifest and download:
        try:
            fetch_corpus(manifest, downloads)
            return downloads
        except InputError as error:
            cause = str(error)
    if not sample.is_dir():
        raise InputError(f"There are no documents. {cause}\nName a folder of them with --corpus or RAG_CORPUS.")
    why = (
        f"The speeches cannot be had. {cause}" if manifest else "No corpus is named: set corpus.path, or give --corpus."
    )
    log.warning("%s\nUsing the sample corpus instead, which is fiction.", why)
    return sample


def _is_complete(folder: Path, manifest: Path | None) -> bool:
    if manifest is None:
        return any(path.suffix.lower() in SUFFIXES for path in folder.rglob("*"))
    return folder.is_dir() and all(is_saved(folder / entry.name) for entry in read_manifest(manifest))


@contextmanager
def _warnings(shown: bool) -> Iterator[None]:
    def passes(record: logging.LogRecord) -> bool:
        return shown

    log.addFilter(passes)
    try:
        yield
    finally:
        log.removeFilter(passes)
