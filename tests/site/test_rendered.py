"""What the rendered files hold."""

import json
import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup

from rag.records.runs import load_record
from tests.site import studies

SCORED = ("index", *(f"report/{name}" for name in ("raw_outputs", "evaluation", "failures", "diagnosis", "discussion")))


@pytest.fixture(scope="module")
def pages(rendered):
    """The raw outputs with all their later rows."""
    read = (rendered.folder / name for name in rendered.pages)
    texts = {path: path.read_text(encoding="utf-8") for path in read}
    for part in (rendered.folder / "report" / "rows").glob("[0-9]*.js"):
        rows = json.loads(part.read_text(encoding="utf-8").partition(" = ")[2].removesuffix(";"))
        texts[rendered.folder / "report" / "raw_outputs.html"] += rows
    return {path: BeautifulSoup(text, "html.parser") for path, text in texts.items()}


@pytest.fixture
def html(rendered, pages):
    return lambda name: pages[rendered.folder / f"{name}.html"]


def test_no_link_or_anchor_is_broken(rendered, pages):
    anchors = {path.resolve(): {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    broken = []
    for path, page in pages.items():
        for tag in page.select("[href], [src]"):
            link = urlsplit(tag.get("href") or tag.get("src") or "")
            if link.scheme:
                continue
            target = (path.parent / unquote(link.path)).resolve() if link.path else path.resolve()
            target = target / "index.html" if target.is_dir() else target
            exists = target.is_file() and target.is_relative_to(rendered.folder.resolve())
            unrendered = target.suffix in (".qmd", ".md", ".ipynb")
            if not exists or unrendered or (link.fragment and unquote(link.fragment) not in anchors.get(target, ())):
                broken.append(f"{path.name}: {link.geturl()}")
    assert not broken


def test_quarto_warns_of_nothing_but_the_damaged_record(rendered):
    assert "damaged.json" in rendered.log
    assert not re.findall(r".*(?:WARN:|\[WARNING\]|\(W\)).*", rendered.log)


def test_the_damaged_record_is_named_on_the_site(html):
    assert "results/damaged.json" in html("index").select_one(".site-damaged").text


def test_no_page_needs_a_kernel_of_its_own(rendered):
    assert not re.findall(r"Executing '.*'", rendered.log)


def test_figures_have_their_captions_and_descriptions(html):
    figure = html("index").select_one("#fig-labels")
    assert "Every answer of each run" in figure.figcaption.text
    assert figure.img["alt"].startswith("A stacked bar")


def test_every_page_is_in_the_sidebar(rendered, html):
    assert {link["href"].removeprefix("./") for link in html("index").select("a.sidebar-link[href]")} == set(
        rendered.pages
    )


def test_rendering_changes_no_source(rendered):
    assert studies.records(rendered.study) == rendered.records
    for name in (".gitignore", *(f"notebooks/{path.name}" for path in rendered.study.glob("notebooks/*.ipynb"))):
        assert (rendered.study / name).read_bytes() == (studies.PROJECT / name).read_bytes()


def test_nothing_of_the_machine_reaches_the_site(rendered):
    for path in (*rendered.folder.rglob("*.html"), rendered.folder / "search.json"):
        text = path.read_text(encoding="utf-8")
        assert "not-for-pages" not in text, path.name
        assert str(rendered.study) not in text, path.name


def test_planted_markup_makes_no_element_and_no_expression_is_left(pages):
    for path, page in pages.items():
        assert not page.select(".planted, .cell-output-error"), path.name
        if path.parent.name != "docs":
            assert not [code for code in page.select("p code") if code.text.startswith("{python}")], path.name


def test_raw_outputs_come_before_evaluation(html):
    order = [link.text.strip() for link in html("index").select("#quarto-sidebar .menu-text")]
    assert order[:5] == ["Findings", "Methodology", "Corpus and test set", "Raw outputs", "Evaluation"]
    assert order.index("Discussion") < order.index("Further methods") < order.index("Notebooks") < order.index("Manual")


def test_every_row_of_every_run_is_there_once(rendered, html):
    rows = html("report/raw_outputs").select(".site-row")
    counts = Counter(row["data-run"] for row in rows)
    for path in (rendered.study / name for name in studies.published(rendered.study)):
        assert counts[path.stem] == len(load_record(path).items)
    assert (counts["tests-your_run"], counts["retrieved"], counts["made elsewhere"]) == (5, 1, 2)
    assert counts["long"] == studies.LONG_RUN
    assert len({row["id"] for row in rows}) == len(rows)


def test_other_runs_are_badged_and_stay_out_of_the_grid(html):
    page = html("report/evaluation")

    def badges(run):
        return {badge.text for badge in page.select(f'[data-run="{run}"] .site-badge')}

    assert badges("tests-your_run") == {"your run", "newer", "partial", "slightly different text"}
    assert badges("retrieved") >= {"retrieval only", "another corpus"}
    assert "answers made elsewhere" in badges("made elsewhere")
    assert "outside system" in badges("tests-outside_20310101")
    assert "2 repeats" in badges("tests-repeats_20310101")
    assert not page.select('.site-grid a[href*="your_run"]')


@pytest.mark.parametrize("name", [*SCORED, "replays/phase_3", "replays/comparison"])
def test_a_page_with_scores_says_who_judged_and_who_read(html, name):
    note = html(name).select_one(".site-trust, [data-replay]").text
    assert re.search(r"Judge: .+ A person has read \d+ of \d+ answers.*\. \w+", note)


@pytest.mark.parametrize("path", sorted(studies.PROJECT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_replayed_without_a_model_if_it_has_a_record(rendered, html, path):
    page, stem = html(f"replays/{path.stem}"), nbformat.read(path, 4).metadata.rag.replays
    saved = stem is None or any(record.name.startswith(f"{stem}_") for record in rendered.records)
    assert page.select_one("[data-replay]")["data-replay"] == ("replayed" if saved else "no record")
    assert bool(page.select(".rag-table, .rag-card")) == saved


@pytest.mark.parametrize("name", ["phase_0", "phase_1", "phase_2", "phase_3", "comparison", "diagnosis"])
def test_a_notebook_shows_answers_before_means(html, name):
    page = html(f"replays/{name}")
    assert "rag-card" in page.select_one(".rag-table, .rag-card")["class"]
    assert page.select("main img") or name in ("phase_0", "phase_1")


def test_the_test_report_is_shown(html):
    assert "1 passed, 1 failed" in html("report/reproduce").text
