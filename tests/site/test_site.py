"""The site's parts, without Quarto."""

import datetime
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import rag
from rag.records.runs import save_record
from rag.records.schema import FAIL_RETRIEVAL
from rag.views.site import Site, blocks, links, prose
from rag.views.site.badges import badges
from rag.views.site.checks import last_tests
from rag.views.site.replay import FOLDER, replay_notebooks
from rag.views.site.site import UNMEASURED
from tests.analysis import made_up
from tests.site import studies

PAGES = [studies.PROJECT / "index.qmd", *sorted(studies.PROJECT.glob("report/*.qmd"))]
CODE = re.compile(r"^```\{python\}\n(.*?)^```|`\{python\} ([^`]+)`", re.MULTILINE | re.DOTALL)
LATER = datetime.datetime(2032, 1, 1, tzinfo=datetime.UTC)


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """The study with no record and no corpus, as the working folder."""
    folder = studies.copy_sources(tmp_path / "study")
    studies.publish(folder, [])
    monkeypatch.chdir(folder)
    monkeypatch.setenv("RAG_OFFLINE", "1")
    monkeypatch.delenv("RAG_CORPUS", raising=False)
    return folder


@pytest.mark.parametrize("published", [[], ["results/retrieved.json"]], ids=["no record", "one unscored record"])
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_needs_no_scores(empty, page, published):
    for path in published:
        save_record(made_up.run(made_up.item(label=None, answer=None)).record, empty / path)
    studies.publish(empty, published)
    names = {}
    for cell, expression in CODE.findall(page.read_text(encoding="utf-8")):
        exec(cell or expression, names)


def test_a_newer_run_does_not_take_the_published_one_s_place(empty):
    record = made_up.full_run(2, size=4).record
    save_record(record, empty / "results/old.json")
    save_record(record.model_copy(update={"created": LATER}), empty / "tests/results/old.json")
    studies.publish(empty, ["results/old.json"])
    site = Site(rag.Study.load())
    assert site.path(site.phase(2)) == "results/old.json"
    assert [(site.title(run), site.badges(run)) for run in site.runs] == [("Phase 2", []), ("tests-old", ["newer"])]
    assert site.trust(site.published).endswith(UNMEASURED)


def test_one_id_in_two_test_sets_is_two_questions(empty):
    for name in "ab":
        save_record(made_up.run(made_up.item(question=name)).record, empty / f"results/{name}.json")
    assert blocks.raw_outputs(Site(rag.Study.load())).data.count('class="site-question"') == 2


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "unpublished"),
        ({"test_set_size": 2}, "partial"),
        ({"test_set_hash": "other"}, "another test set"),
        ({"corpus_hash": "other"}, "slightly different text"),
        ({"corpus": "sample", "corpus_hash": "other"}, "another corpus"),
        ({"judge": "llm"}, "another judge"),
        ({"phase": None}, "answers made elsewhere"),
    ],
)
def test_each_difference_has_one_badge(changes, expected):
    same = {"corpus": "cbi", "corpus_hash": "c", "test_set_hash": "t", "test_set_size": 1}
    published, own = (made_up.run(made_up.item(), **fields).record for fields in (same, same | changes))
    assert badges(own, published, "t") == [expected]


def test_ids_that_differ_only_in_punctuation_get_different_anchors():
    ids = ["q 1", "q/1", "q.1", "q-1", "q.20.1", "問1"]
    assert len({links.anchor(made_up.run(), made_up.item(id)) for id in ids}) == len(ids)


def test_numbers_for_prose():
    before = made_up.run(made_up.item("q1"), made_up.item("q2", FAIL_RETRIEVAL))
    after = made_up.run(made_up.item("q1"), made_up.item("q2"), test_set_hash="other")
    assert prose.count(before) == "1 of 2"
    assert prose.count(before, where=lambda row: row.id == "q2") == "0 of 1"
    assert prose.labelled(before, FAIL_RETRIEVAL) == "1"
    assert prose.mean(before, "pass") == "0.50 (0.09 to 0.91)"
    assert re.fullmatch(r"\+0\.50 \(.*\), on different test sets", prose.change(before, after))
    assert {prose.count(before, "source_hit"), prose.mean(None, "pass"), prose.change(None, after)} == {"–"}


@pytest.mark.parametrize(("text", "shown"), [(None, "There was no"), ("{", "can't be read"), ("[]", "can't be read")])
def test_a_missing_or_damaged_test_report_is_no_error(tmp_path, text, shown):
    if text:
        (tmp_path / "report.json").write_text(text, encoding="utf-8")
    assert shown in repr(last_tests(tmp_path / "report.json"))


def test_replaying_runs_no_phase_survives_a_failure_and_defuses_printed_text(empty):
    for name in ("corpus", "comparison", "diagnosis"):
        (empty / f"notebooks/{name}.ipynb").unlink()
    cells = [new_markdown_cell("# Title"), new_code_cell("print('{' + '{< env HOME >}}')"), new_code_cell("1 / 0")]
    nbformat.write(new_notebook(cells=cells), empty / "notebooks/corpus.ipynb")
    replay_notebooks(Site(rag.Study.load()))

    def outputs(name):
        cells = nbformat.read(empty / FOLDER / f"{name}.ipynb", as_version=4).cells
        return [output.data["text/html"] for cell in cells for output in cell.get("outputs", ())]

    (note,) = outputs("phase_0")
    assert 'data-replay="no record"' in note
    note, printed = outputs("corpus")
    assert 'data-replay="failed"' in note
    assert "env HOME" in printed
    assert "{{<" not in printed
