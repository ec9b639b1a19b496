"""The site's parts, without Quarto."""

import datetime
import json
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import rag
from rag.records.runs import save_record
from rag.records.schema import FAIL_RETRIEVAL
from rag.site import Site, blocks, links, prose
from rag.site.badges import badges
from rag.site.checks import last_tests
from rag.site.freezing import freeze_page
from rag.site.kernel import start_kernel
from rag.site.replay import FOLDER, replay_notebooks
from rag.site.site import UNMEASURED
from tests.analysis import made_up
from tests.site import studies

PAGES = [studies.PROJECT / "index.qmd", *sorted(studies.PROJECT.glob("report/*.qmd"))]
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


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "{{< include" in page.read_text(encoding="utf-8")], ids=lambda page: page.stem
)
def test_the_study_s_notes_need_no_scores(empty, page):
    save_record(made_up.run(made_up.item(label=None, answer=None)).record, empty / "results/retrieved.json")
    studies.publish(empty, ["results/retrieved.json"])
    studies.run_page(page)


def test_until_a_run_is_published_the_newest_answers_on_one_test_set_stand_in(empty):
    made = {
        "old_set": made_up.run(made_up.item(), phase=0, test_set_hash="old"),
        "imported": made_up.run(made_up.item(), phase=None),
        "first": made_up.run(made_up.item()),
        "second": made_up.run(made_up.item()),
        "retrieved": made_up.run(made_up.item(label=None, answer=None)),
    }
    for day, (name, run) in enumerate(made.items(), 1):
        save_record(run.record.model_copy(update={"created": LATER.replace(day=day)}), empty / f"results/{name}.json")
    site = Site(rag.Study.load())
    assert [run.name for run in site.featured] == ["second", "imported"]
    assert [question.id for question in site.questions] == ["q1"]


def test_damaged_and_absent_records_are_named_without_their_folder(empty):
    save_record(made_up.run(made_up.item()).record, empty / "results/good.json")
    texts = {"cut": "{", "empty": "", "list": "[]", "sweep_1": '{"kind": "sweep"}', "rowless": '{"format": 1}'}
    for name, text in texts.items():
        (empty / f"results/{name}.json").write_text(text, encoding="utf-8")
    studies.publish(empty, ["results/gone.json", "results/good.json"])
    site = Site(rag.Study.load())
    assert [run.name for run in site.runs] == ["good"]
    assert set(site.damaged) == {f"results/{name}.json" for name in (*texts, "gone")}
    assert str(empty) not in blocks.damaged(site).data
    assert site.saved("sweep") is None


def test_a_stem_s_record_is_the_published_one_or_else_the_newest(empty):
    (empty / "results").mkdir()
    for name, year in {"trial_b": 2031, "trial_a": 2032, "trials_c": 2033}.items():
        (empty / f"results/{name}.json").write_text(f'{{"kind": "trial", "created": "{year}"}}', encoding="utf-8")
    assert Site(rag.Study.load()).saved("trial").name == "trial_a.json"
    studies.publish(empty, ["results/trial_b.json"])
    assert Site(rag.Study.load()).saved("trial").name == "trial_b.json"


def test_badges_say_what_kind_of_run_it_is():
    repeated, stopped = studies.repeated_run(), made_up.run(made_up.item()).record
    repeated.provenance.test_set_size, stopped.stopped = 8, "The budget of 1 is spent."
    assert badges(studies.outside_run(), None, "") == ["outside system"]
    assert badges(repeated, None, "") == ["2 repeats", "partial"]
    assert badges(stopped, None, "") == ["stopped by the budget"]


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
    assert prose.mean(before, "pass") == "0.50 (0.01 to 0.99)"
    assert re.fullmatch(r"\+0\.50 \(.*\), on different test sets", prose.change(before, after))
    assert {prose.count(before, "source_hit"), prose.mean(None, "pass"), prose.change(None, after)} == {"–"}


@pytest.mark.parametrize(("text", "shown"), [(None, "There was no"), ("{", "can't be read"), ("[]", "can't be read")])
def test_a_missing_or_damaged_test_report_is_no_error(tmp_path, text, shown):
    if text:
        (tmp_path / "report.json").write_text(text, encoding="utf-8")
    assert shown in repr(last_tests(tmp_path / "report.json"))


@pytest.fixture(scope="module")
def kernel():
    with start_kernel() as client:
        yield client


def replayed(folder, kernel, metadata, *sources):
    """The state in the note, and the other outputs, of a notebook whose first cell holds its parameters."""
    for path in folder.glob("notebooks/*.ipynb"):
        path.unlink()
    cells = [new_markdown_cell("# Title"), *map(new_code_cell, sources)]
    cells[1].metadata.tags = ["parameters"]
    nbformat.write(new_notebook(cells=cells, metadata=metadata), folder / "notebooks/a.ipynb")
    (folder / "notebooks/broken.ipynb").write_text("{", encoding="utf-8")
    replay_notebooks(Site(rag.Study.load()), kernel)
    cells = nbformat.read(folder / FOLDER / "a.ipynb", as_version=4).cells
    note, *outputs = [output.data["text/html"] for cell in cells for output in cell.get("outputs", ())]
    return re.search('data-replay="(.*?)"', note)[1], "".join(outputs)


@pytest.mark.parametrize("name", ["replay", "REPLAY"])
def test_a_notebook_is_handed_its_record_and_is_not_run_without_one(empty, kernel, name):
    notebook = ({"rag": {"replays": "outside"}}, f"{name} = None", f"print({name})")
    assert replayed(empty, kernel, *notebook) == ("no record", "")
    save_record(studies.outside_run(), empty / "results/outside_20310101.json")
    state, outputs = replayed(empty, kernel, *notebook)
    assert state == "replayed" and "results/outside_20310101.json" in outputs
    assert replayed(empty, kernel, notebook[0], "print('a model runs')") == ("not marked", "")
    assert replayed(empty, kernel, {}, *notebook[1:]) == ("not marked", "")


def test_replaying_survives_a_failure_and_defuses_printed_text(empty, kernel):
    state, printed = replayed(empty, kernel, {"rag": {"replays": None}}, "print('{' + '{< env HOME >}}')", "1 / 0")
    assert state == "failed"
    assert "env HOME" in printed and "{{<" not in printed


def test_a_frozen_page_holds_its_includes_and_its_values_as_text(tmp_path, kernel):
    (tmp_path / "_note.qmd").write_text("Said `{python} said`, `{python} 6 * 7` times.\n", encoding="utf-8")
    page = "```{python}\nsaid = '{' + '{< env HOME >}}'\n```\n\n{{< include _note.qmd >}}\n"
    (tmp_path / "a.qmd").write_text(page, encoding="utf-8")
    assert freeze_page(tmp_path, tmp_path / "a.qmd", kernel)
    frozen = json.loads((tmp_path / "_freeze/a/execute-results/html.json").read_text(encoding="utf-8"))
    assert frozen["result"]["markdown"].strip() == r"Said \{\{\< env HOME \>\}\}, 42 times."


@pytest.mark.parametrize("cell", ["1 / 0", "print(1)", "#| echo: true\npass", "#| label: fig-a\npass"])
def test_a_page_that_fails_or_uses_more_is_left_to_quarto(tmp_path, kernel, cell):
    (tmp_path / "a.qmd").write_text(f"```{{python}}\n{cell}\n```\n", encoding="utf-8")
    assert not freeze_page(tmp_path, tmp_path / "a.qmd", kernel)
    assert not list(tmp_path.rglob("html.json"))
