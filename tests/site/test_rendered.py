"""The project's site, rendered once: what its files hold, and how it reads in a browser."""

import re
from collections import Counter
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from rag.cli.starter import optional_notebooks
from rag.records.runs import load_record
from tests.site import studies
from tests.site.studies import LONG_RUN, MARKUP, ODD_ID

expect.set_options(timeout=60_000)  # the raw outputs are a large page, and a busy machine is slow to lay it out

RAW = "report/raw_outputs.html"
UNFOLD = "document.querySelectorAll('details').forEach(part => part.open = true)"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
SCORED = (
    "report/decision",
    "report/raw_outputs",
    "report/evaluation",
    "report/failures",
    "methods/causes",
    "report/discussion",
)


@pytest.fixture(scope="module")
def pages(rendered):
    read = (rendered.folder / name for name in rendered.pages)
    return {path: BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser") for path in read}


@pytest.fixture(scope="module")
def rows(rendered):
    listed = studies.listed_rows(rendered.folder / "report" / "rows")
    return [row | listed["runs"][row["run"]] for question in listed["questions"] for row in question["rows"]]


@pytest.fixture
def html(rendered, pages):
    return lambda name: pages[rendered.folder / f"{name}.html"]


def test_no_link_or_anchor_is_broken(rendered, pages, rows):
    anchors = {path.resolve(): {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    anchors[(rendered.folder / RAW).resolve()] |= {row["anchor"] for row in rows}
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


def test_figures_have_their_captions_descriptions_and_links(html, pages):
    figure = html("report/evaluation").select_one("#fig-phases")
    assert "Read the pass rate first" in figure.figcaption.text
    runs = [link.text for link in figure.select("a[href*='raw_outputs.html?run=']")]
    assert runs[-3:] == ["Phase 3", "Tuned search only", "Best pipeline"]
    assert not [path.name for path, page in pages.items() for image in page.select("main img") if not image.get("alt")]


def test_every_question_s_id_is_a_link(pages):
    for path, page in pages.items():
        if path.parent.name != "docs":
            texts = page.main.find_all(string=re.compile(r"(?<!What of )\bq0\d\d\b"))  # made-up questions say so
            assert not [text for text in texts if not text.find_parent(["a", "code", "pre", "i"])], path.name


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


def test_text_that_is_elided_shows_as_its_first_and_last_words(pages):
    for path, page in pages.items():
        assert path.parent.name == "docs" or "⟧" not in page.main.text, path.name


def test_planted_markup_makes_no_element_and_no_expression_is_left(pages):
    for path, page in pages.items():
        assert not page.select(".planted, .cell-output-error"), path.name
        if path.parent.name != "docs":
            assert not [code for code in page.select("p code") if code.text.startswith("{python}")], path.name
            assert not page.find("p", string=re.compile("^title: ")), path.name


def test_raw_outputs_come_before_evaluation(html):
    order = [link.text.strip() for link in html("index").select("#quarto-sidebar .menu-text")]
    assert order[:6] == [
        "Findings",
        "Release decision",
        "Methodology",
        "Corpus and test set",
        "Raw outputs",
        "Evaluation",
    ]
    assert order.index("Discussion") < order.index("Further methods") < order.index("Notebooks") < order.index("Manual")
    assert order[order.index("Notebooks") + 1].startswith("Start here")


def test_every_row_of_every_run_is_there_once(rendered, rows):
    counts = Counter(row["run"] for row in rows)
    for path in (rendered.study / name for name in studies.published(rendered.study)):
        assert counts[path.stem] == len(load_record(path).items)
    assert (counts["tests-your_run"], counts["retrieved"], counts["made elsewhere"]) == (5, 1, 2)
    assert counts["long"] == studies.LONG_RUN
    assert len({row["anchor"] for row in rows}) == len(rows)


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
def test_a_page_with_scores_says_who_read_and_leads_to_the_note_on_trust(html, name):
    note = html(name).select_one(".site-trust, [data-replay]")
    assert re.search(r"person has checked \w+ of these \d+ answers", note.text)
    assert note.select_one("a[href$='index.html#trust']")


def test_who_judged_is_said_on_the_front_page_and_not_under_every_table(html):
    assert "Marked by " in html("index").select_one("#trust").text
    assert not [name for name in SCORED if "Marked by " in html(name).main.text]


@pytest.mark.parametrize("name", [*(f"phase_{phase}" for phase in range(4)), *optional_notebooks()])
def test_every_notebook_is_replayed_without_a_model(html, name):
    page = html(f"replays/{name}")
    assert page.select_one("[data-replay]")["data-replay"] == "replayed"
    assert page.select(".rag-table, .rag-card")


@pytest.mark.parametrize("name", ["phase_0", "phase_1", "phase_2", "phase_3", "comparison", "causes"])
def test_a_notebook_shows_answers_before_means(html, name):
    page = html(f"replays/{name}")
    assert "rag-card" in page.select_one(".rag-table, .rag-card")["class"]
    assert page.select("main img") or name in ("phase_0", "phase_1")


def test_the_test_report_is_shown(html):
    assert "1 passed, 1 failed" in html("report/reproduce").text


@pytest.mark.parametrize(("page", "folders"), [("phone", ""), ("desktop", ("index", "report"))], indirect=["page"])
def test_every_page_loads_cleanly_and_fits(page, folders, rendered):
    for name in (name for name in rendered.pages if name.startswith(folders)):
        page.goto(name)
        page.evaluate(UNFOLD)
        assert page.evaluate(OVERFLOW) <= 0, name
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), name
        assert page.evaluate("window.planted") is None, name


def test_filters_narrow_the_rows_and_survive_a_reload(page, rows):
    page.goto(RAW)
    left = rows
    for name, value in {"phase": "3", "type": "factual", "label": "PASS"}.items():
        page.select_option(f"select[name={name}]", value)
        left = [row for row in left if row[name] == value]
        expect(page.locator("#rag-shown")).to_have_text(f"{len(left)} of {len(rows):,} rows")
    page.reload()
    assert left and page.locator(".rag-row").evaluate_all("rows => rows.map(row => row.id)") == [
        row["anchor"] for row in left
    ]


def test_any_run_can_be_set_beside_another(page):
    page.goto(RAW)
    page.select_option("select[name=run]", label="Phase 3")
    page.select_option("select[name=beside]", label="Phase 2")
    expect(page.locator(".rag-entry").first.locator(".rag-line > b")).to_have_text(["Phase 2", "Phase 3"])


def test_a_grid_cell_opens_its_row(page):
    page.goto("report/evaluation.html")
    cell = page.locator(".site-grid tbody tr").nth(20).locator("a").last
    anchor = cell.get_attribute("href").partition("#")[2]
    cell.click()
    expect(page.locator(f'[id="{anchor}"] .rag-question')).to_be_in_viewport()


def test_a_link_shows_its_row_whatever_the_filters(page, rows):
    anchor = [row["anchor"] for row in rows if row["phase"] == "3"][-1]
    page.goto(f"{RAW}?phase=0#{anchor}")
    expect(page.locator(f'[id="{anchor}"] .rag-question')).to_be_in_viewport()


def test_a_long_run_s_later_rows_come_when_a_link_or_a_filter_wants_them(page):
    page.goto(RAW)
    assert page.locator('[data-run="long"]').count() < LONG_RUN
    page.goto(f"{RAW}#long-far{LONG_RUN - 1}")
    expect(page.locator(f"#long-far{LONG_RUN - 1} .rag-question")).to_be_in_viewport()
    page.goto(f"{RAW}?run=long&label=error")
    expect(page.locator(".rag-row:visible .rag-line")).to_contain_text("window.planted = 1")
    assert page.evaluate("window.planted") is None


def test_a_run_s_link_shows_only_its_rows(page):
    page.goto("index.html")
    page.locator('[data-run="tests-your_run"] a').click()
    expect(page.locator(".rag-row:visible")).to_have_count(5)


def test_a_number_on_the_front_page_leads_to_as_many_rows(page):
    for links in (".site-bar a", "#what-we-found a"):
        page.goto("index.html")
        link = page.locator(links).last
        number = int(link.text_content().split()[0])
        link.click()
        expect(page.locator(".rag-row")).to_have_count(number)


def test_a_phase_s_rows_leave_out_the_ceiling_and_repeats(rows):
    assert {row["phase"] for row in rows if row["run"].startswith(("ceiling", "tests-repeats"))} == {"None"}


def test_a_run_can_be_downloaded(page, rendered):
    page.goto(RAW)
    page.get_by_text("Download a run").click()
    with page.expect_download() as download:
        page.get_by_label("made elsewhere as JSON").click()
    assert download.value.path().read_bytes() == (rendered.study / "results/made elsewhere.json").read_bytes()


def test_the_keyboard_opens_a_section_of_the_sidebar(page):
    page.goto("index.html")
    page.locator("#quarto-sidebar").get_by_role("link", name="Discussion").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#quarto-sidebar").get_by_role("link", name="How to reproduce")).to_be_visible()


def test_the_first_press_of_tab_offers_a_way_to_the_content(page):
    page.goto("index.html")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("main :focus")).to_have_count(1)


def test_a_link_keeps_its_search(page):
    page.goto(RAW)
    page.fill(".rag-filters [name=search]", "inflation")
    page.reload()
    expect(page.locator(".rag-filters [name=search]")).to_have_value("inflation")


def test_the_page_is_dark_for_a_reader_who_prefers_that(page):
    page.emulate_media(color_scheme="dark")
    page.goto("report/evaluation.html")
    expect(page.locator("body")).to_have_css("background-color", "rgb(26, 26, 26)")


@pytest.mark.parametrize("page", ["phone"], indirect=True)
def test_on_a_phone_no_verdict_is_off_the_screen_and_figures_are_drawn_narrow(page):
    page.goto("report/decision.html")
    edges = page.locator("td[data-heading=verdict]").evaluate_all(
        "all => all.map(td => td.getBoundingClientRect().right)"
    )
    assert edges and max(edges) <= page.viewport_size["width"]
    assert page.locator("#fig-risks img").evaluate("image => image.naturalWidth / 2 / image.width") < 1.25


def test_markup_in_an_answer_stays_text(page):
    page.goto("report/failures.html")
    page.evaluate(UNFOLD)
    page.get_by_role("link", name=ODD_ID, exact=True).click()
    answer = page.locator(".rag-row[open] .rag-answer")
    expect(answer).to_be_visible()
    assert answer.text_content() == MARKUP
    assert answer.locator("*").count() == 0
