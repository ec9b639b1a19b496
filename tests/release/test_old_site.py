"""The study that release 1eba50f wrote is rendered untouched, which also replays its notebooks."""

import shutil

import pytest
from bs4 import BeautifulSoup

from tests.site import studies


def sources(folder):
    paths = [path for pattern in ("*.*", "notebooks/*", "notes/*", "report/*.*") for path in folder.glob(pattern)]
    return {path: path.read_bytes() for path in paths if path.is_file()} | studies.records(folder)


@pytest.fixture(scope="module")
def rendered(old_study):
    """The front page is rendered, which freezes it. Then a run is added, and the whole site is rendered."""
    (old_study / "replays").mkdir()  # or this first render would replay every notebook too
    studies.render(old_study, "index.qmd")
    first = read(old_study, "index").text
    shutil.copy(next(old_study.glob("results/outside_*.json")), old_study / "results/added.json")
    before = sources(old_study)
    return first, before, studies.render(old_study)


def read(study, name):
    return BeautifulSoup((study / f"_site/{name}.html").read_text(encoding="utf-8"), "html.parser")


def test_no_page_is_stale(old_study, rendered):
    assert "the study holds 6 runs" in rendered[0]
    assert "the study holds 7 runs" in read(old_study, "index").text


def test_no_file_is_changed_and_nothing_is_warned_of(old_study, rendered):
    _, before, log = rendered
    assert sources(old_study) == before
    assert "WARN" not in log and "left out" not in log


def test_the_edited_note_and_the_person_s_label_are_shown(old_study, rendered):
    front = read(old_study, "index").main
    assert front.h1.text == "Findings" and "subtitle:" not in front.text
    assert "In our own words: phase 2 passes" in front.text
    assert "The question can be read two ways." in read(old_study, "report/failures").text


def test_every_page_is_there_and_every_notebook_is_replayed(old_study, rendered):
    for page in old_study.glob("report/*.qmd"):
        assert read(old_study, f"report/{page.stem}").main.text.strip()
    for notebook in old_study.glob("notebooks/*.ipynb"):
        page = read(old_study, f"replays/{notebook.stem}")
        assert page.select_one("[data-replay]")["data-replay"] == "replayed", notebook.name
        assert page.select(".rag-table, .rag-card"), notebook.name
