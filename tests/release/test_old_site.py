"""The study that release 1eba50f wrote is rendered untouched, which also replays its notebooks."""

import json
import re
import shutil

import nbformat
import pytest
from bs4 import BeautifulSoup

from tests.site import studies

RENDERED = ("raw_outputs", "failures", "phase_2")


def sources(folder):
    paths = [path for pattern in ("*.*", "notebooks/*", "notes/*", "report/*.*") for path in folder.glob(pattern)]
    return {path: path.read_bytes() for path in paths if path.is_file()} | studies.records(folder)


@pytest.fixture(scope="module")
def rendered(old_study):
    """The front page is rendered, which freezes it. Then a run is added, and the site is rendered.

    A page costs seconds in Quarto, so a profile leaves most of them out. Those are run in this process instead.
    """
    pages = [*old_study.glob("report/*.qmd"), *old_study.glob("notebooks/*.ipynb")]
    left_out = [f"!{page.name}" for page in pages if page.stem not in RENDERED]
    (old_study / "_quarto-few.yml").write_text(json.dumps({"project": {"render": left_out}}), encoding="utf-8")
    (old_study / "replays").mkdir()  # or this first render would replay every notebook too
    studies.render(old_study, "index.qmd")
    first = read(old_study, "index").text
    shutil.copy(next(old_study.glob("results/outside_*.json")), old_study / "results/added.json")
    before = sources(old_study)
    return first, before, studies.render(old_study, "--profile", "few")


def read(study, name):
    return BeautifulSoup((study / f"_site/{name}.html").read_text(encoding="utf-8"), "html.parser")


def test_no_page_is_stale(old_study, rendered):
    assert "the study holds 6 runs" in rendered[0]
    assert "the study holds 7 runs" in read(old_study, "index").text


def test_no_file_is_changed_and_no_record_is_left_out(old_study, rendered):
    _, before, log = rendered
    assert sources(old_study) == before
    assert "left out" not in log


def test_the_edited_note_and_the_person_s_label_are_shown(old_study, rendered):
    front = read(old_study, "index").main
    assert front.h1.text == "Findings" and "subtitle:" not in front.text
    assert "In our own words: phase 2 passes" in front.text
    assert "The question can be read two ways." in read(old_study, "report/failures").text


def test_the_raw_outputs_get_the_row_browser_with_every_run(old_study, rendered):
    script = old_study / "_site/report" / read(old_study, "report/raw_outputs").select_one('[src$="list.js"]')["src"]
    assert len(studies.listed_rows(script.parent)["runs"]) == 7


def test_every_notebook_is_replayed(old_study, rendered):
    for notebook in old_study.glob("notebooks/*.ipynb"):
        cells = nbformat.read(old_study / "replays" / notebook.name, 4).cells
        html = "".join(output.data.get("text/html", "") for cell in cells for output in cell.get("outputs", ()))
        assert 'data-replay="replayed"' in html and re.search('class="rag-(table|card)', html), notebook.name
    assert read(old_study, "replays/phase_2").select(".rag-card")


def test_every_page_runs(old_study, monkeypatch):
    monkeypatch.chdir(old_study / "report")
    for page in old_study.glob("report/*.qmd"):
        studies.run_page(page)
