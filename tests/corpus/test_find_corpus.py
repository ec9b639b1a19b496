from pathlib import Path

import pytest

from rag.corpus import find_corpus
from rag.errors import InputError


def fill(folder: Path, names: str = "abcde") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / f"{name}.txt").write_text("Some text.", encoding="utf-8")
    return folder


@pytest.fixture
def root(tmp_path, monkeypatch) -> Path:
    monkeypatch.delenv("RAG_CORPUS", raising=False)
    fill(tmp_path / "study" / "data" / "sample" / "speeches", "s")
    return tmp_path / "study"


def test_each_place_takes_precedence_over_the_next(root, manifest, site, tmp_path, monkeypatch):
    shared = fill(tmp_path / "shared" / "speeches" / "cbi")
    downloads = fill(root / "data" / "speeches", "ab")
    assert find_corpus(root, None, manifest).folder == shared.resolve()
    assert find_corpus(root, None, manifest=None).folder == downloads
    fill(downloads)
    assert find_corpus(root, None, manifest).folder == downloads
    monkeypatch.setenv("RAG_CORPUS", str(fill(tmp_path / "set", "x")))
    assert find_corpus(root, None, manifest).name == "set"
    assert find_corpus(root, fill(tmp_path / "given", "x"), manifest).name == "given"
    assert not site.requests


def test_a_study_with_no_manifest_never_takes_the_shared_speeches(root, tmp_path):
    fill(tmp_path / "shared" / "speeches" / "cbi")
    assert find_corpus(root, None, manifest=None).name == "sample"


def test_missing_speeches_are_downloaded(root, manifest):
    corpus = find_corpus(root, None, manifest)
    assert (corpus.name, corpus.redistribute, len(corpus.documents)) == ("speeches", False, 5)
    assert corpus.folder == root / "data" / "speeches"


def test_a_failed_download_falls_back_on_the_sample_and_says_why(root, manifest, site, caplog):
    del site.pages["/c.htm"]
    assert find_corpus(root, None, manifest).name == "sample"
    assert "answered 404" in caplog.text
    assert "sample corpus" in caplog.text


def test_offline_forbids_the_download(root, manifest, site, caplog, monkeypatch):
    monkeypatch.setenv("RAG_OFFLINE", "1")
    assert find_corpus(root, None, manifest).name == "sample"
    assert "RAG_OFFLINE" in caplog.text
    assert not site.requests


def test_without_download_it_is_quiet(root, manifest, site, caplog):
    assert find_corpus(root, None, manifest, download=False).name == "sample"
    assert not site.requests
    assert not caplog.text


def test_a_named_folder_is_never_swapped_for_another(root, monkeypatch):
    with pytest.raises(InputError, match="no such folder"):
        find_corpus(root, root / "typo", None)
    monkeypatch.setenv("RAG_CORPUS", str(root / "typo"))
    with pytest.raises(InputError, match="RAG_CORPUS"):
        find_corpus(root, None, None)


def test_with_no_sample_either_the_error_says_what_to_do(root):
    with pytest.raises(InputError, match="--corpus"):
        find_corpus(root / "empty", None, None)
