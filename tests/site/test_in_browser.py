from playwright.sync_api import expect

from tests.site.studies import LONG_RUN, MARKUP, ODD_ID

expect.set_options(timeout=60_000)  # the raw outputs are a large page, and a busy machine is slow to lay it out

RAW = "report/raw_outputs.html"
UNFOLD = "document.querySelectorAll('details').forEach(part => part.open = true)"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def test_every_page_loads_cleanly_and_fits(page, rendered):
    for name in rendered.pages:
        page.goto(name)
        page.evaluate(UNFOLD)
        assert page.evaluate(OVERFLOW) <= 0, name
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), name
        assert page.evaluate("window.planted") is None, name


def test_filters_narrow_the_rows_and_survive_a_reload(page):
    page.goto(RAW)
    while page.locator("#more").is_visible():
        before = page.locator(".site-row").count()
        page.click("#more")
        page.wait_for_function(f"document.querySelectorAll('.site-row').length > {before}")
    shown, total = page.locator(".site-row:visible"), page.locator(".site-row").count()
    wanted = ".site-row"
    for name, value in {"phase": "3", "type": "factual", "label": "PASS"}.items():
        page.select_option(f"select[name={name}]", value)
        wanted += f'[data-{name}="{value}"]'
        assert 0 < shown.count() < total
        assert shown.count() == page.locator(wanted).count() == page.locator(f"{wanted}:visible").count()
    count = shown.count()
    page.reload()
    expect(page.locator("#shown")).to_have_text(f"{count} of {total} rows")
    assert page.locator(".site-question:visible").count() <= shown.count()


def test_a_grid_cell_opens_its_row(page):
    page.goto("report/evaluation.html")
    cell = page.locator(".site-grid tbody tr").nth(20).locator("a").last
    anchor = cell.get_attribute("href").partition("#")[2]
    cell.click()
    expect(page.locator(f'[id="{anchor}"] .rag-question')).to_be_in_viewport()


def test_a_link_shows_its_row_whatever_the_filters(page):
    page.goto(RAW)
    anchor = page.locator('.site-row[data-phase="3"]').last.get_attribute("id")
    page.goto(f"{RAW}?phase=0#{anchor}")
    expect(page.locator(f'[id="{anchor}"] .rag-question')).to_be_in_viewport()


def test_a_long_run_s_later_rows_come_when_a_link_or_a_filter_wants_them(page):
    page.goto(RAW)
    assert page.locator('[data-run="long"]').count() < LONG_RUN
    page.goto(f"{RAW}#long-far{LONG_RUN - 1}")
    expect(page.locator(f"#long-far{LONG_RUN - 1} .rag-question")).to_be_in_viewport()
    page.goto(f"{RAW}?run=long&label=error")
    expect(page.locator(".site-row:visible .site-line")).to_contain_text("window.planted = 1")
    assert page.evaluate("window.planted") is None


def test_a_run_s_link_shows_only_its_rows(page):
    page.goto("index.html")
    page.locator('[data-run="tests-your_run"] a').click()
    expect(page.locator(".site-row:visible")).to_have_count(5)


def test_markup_in_an_answer_stays_text(page):
    page.goto("report/failures.html")
    page.evaluate(UNFOLD)
    page.get_by_role("link", name=ODD_ID, exact=True).click()
    answer = page.locator(".site-row[open] .rag-answer")
    expect(answer).to_be_visible()
    assert answer.text_content() == MARKUP
    assert answer.locator("*").count() == 0
