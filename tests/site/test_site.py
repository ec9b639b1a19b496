"""The site's parts, without Quarto."""

import csv
import datetime
import re
import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import rag
from rag.analysis.rows import titles
from rag.records.runs import save_record
from rag.records.schema import FAIL_RETRIEVAL, PASS, Variant
from rag.site import Site, blocks, build, prose, replay
from rag.site.badges import badges
from rag.site.checks import last_tests
from rag.site.release import versions
from rag.site.site import UNMEASURED
from rag.views import links
from tests.analysis import made_up
from tests.site import studies

PAGES = [*sorted(studies.PROJECT.glob("*.qmd")), *sorted(studies.PROJECT.glob("report/*.qmd"))]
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


def test_the_other_run_of_a_phase_is_the_one_that_a_notebook_opens(empty):
    for day, (name, size) in enumerate({"ours": 1, "earlier": 1, "whole": 1, "limited": 9}.items(), 1):
        record = made_up.run(made_up.item(), test_set_size=size).record
        save_record(record.model_copy(update={"created": LATER.replace(day=day)}), empty / f"results/{name}.json")
    studies.publish(empty, ["results/ours.json"])
    study = rag.Study.load()
    assert re.findall(r'data-run="(\w+)"', blocks.other_runs(Site(study)).data) == ["whole"] == [study.latest(2).name]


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
        text = f'{{"kind": "trial", "created": "{year}-01-01T00:00:00Z"}}'
        (empty / f"results/{name}.json").write_text(text, encoding="utf-8")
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


def test_the_best_pipeline_follows_the_phases_and_is_up_for_release_though_they_are_scored_later(empty):
    record = made_up.full_run(3, size=4).record
    save_record(record.model_copy(update={"created": LATER}), empty / "results/tuned.json")
    stored = record.model_copy(update={"label": "best pipeline", "format": 2})
    (empty / "results/better.json").write_text(stored.model_dump_json(exclude={"variant"}), encoding="utf-8")
    studies.publish(empty, ["results/better.json", "results/tuned.json"])
    site = Site(rag.Study.load())
    assert list(map(site.title, site.featured)) == titles(site.featured) == ["Phase 3", "Best pipeline"]
    assert site.study.latest(3).name == "tuned"
    assert [run.name for run in versions(site.study)] == ["better", "tuned"]


def test_published_variants_keep_the_order_of_the_list(empty):
    record = made_up.full_run(3, size=4).record
    for name in "ab":
        variant = Variant(name=name, title=name.upper())
        save_record(record.model_copy(update={"variant": variant}), empty / f"results/{name}.json")
    studies.publish(empty, ["results/b.json", "results/a.json"])
    site = Site(rag.Study.load())
    assert list(map(site.title, site.featured)) == ["B", "A"]


def test_one_id_in_two_test_sets_is_two_questions(empty):
    for name in "ab":
        save_record(made_up.run(made_up.item(question=name)).record, empty / f"results/{name}.json")
    blocks.raw_outputs(Site(rag.Study.load()))
    assert len(studies.listed_rows(empty / ".cache" / "rows")["questions"]) == 2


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
    assert re.fullmatch(r"\+0\.50 \(.*\), which could be chance, on different test sets", prose.change(before, after))
    assert {prose.count(before, "source_hit"), prose.mean(None, "pass"), prose.change(None, after)} == {"–"}


def test_prose_calls_a_change_real_only_if_compare_does():
    before, after = made_up.full_run(0), made_up.full_run(2)
    compared = rag.compare(before, after).differences
    assert ((compared.low > 0) & (compared.verdict == "inconclusive")).any(), "no interval here would mislead"
    for row in compared.itertuples():
        assert ("a real" in prose.from_to(before, after, row.metric)) == (row.verdict != "inconclusive")
        looks_decisive = row.verdict == "inconclusive" and (row.low > 0 or row.high < 0)
        assert ("many scores were compared" in prose.from_to(before, after, row.metric)) == looks_decisive


def test_a_change_in_prose_carries_its_interval_and_adds_up():
    def passing(count):
        return made_up.run(*(made_up.item(f"q{n}", PASS if n < count else FAIL_RETRIEVAL) for n in range(40)))

    assert prose.from_to(passing(16), passing(29)).startswith("from 40% to 73% (+33 points, 95% interval +")
    assert prose.from_to(passing(7), passing(16)).startswith("from 17.5% to 40.0% (+22.5 points, 95% interval +")
    assert "(+33 points, 95% interval +" in prose.against(passing(29), passing(16))


def test_a_count_links_to_the_rows_counted():
    run = made_up.run(made_up.item("q1", abstained=False), made_up.item("q2", FAIL_RETRIEVAL, abstained=True))
    assert prose.count(run)._repr_markdown_() == f"[1 of 2]({links.RAW_OUTPUTS}?run=run&label=PASS)"
    assert prose.count(run, "declined").address.endswith("?run=run&id=q2")
    assert prose.row(run, "q2").address.endswith("#run-q2")


def test_a_download_stays_elided_although_the_corpus_is_at_hand(empty):
    passage = " ".join(f"word{number}" for number in range(60))
    (empty / "documents").mkdir()
    (empty / "documents/a.txt").write_text(passage, encoding="utf-8")
    (empty / "rag.toml").write_text('[corpus]\npath = "documents"\nredistribute = false', encoding="utf-8")
    row = made_up.item(answer="=1+1", chunks=[{"document": "a.txt", "text": passage}])
    study = rag.Study.load()
    path = study.store.save(made_up.run(row, redistribute=False).record, "phase_2")
    site = Site(study)
    assert site.runs[0].items[0].chunks[0].text == passage
    blocks.raw_outputs(site)
    folder = empty / links.ROWS_WHILE_RENDERING
    assert (folder / path.name).read_bytes() == path.read_bytes()
    (line,) = csv.DictReader((folder / f"{path.stem}.csv").read_text(encoding="utf-8-sig").splitlines())
    assert '"word0 word1 word2 word3 … word56 word57 word58 word59"' in line["chunks"] and "⟦" not in str(line)
    assert (line["annotation"], line["answer"]) == ("PASS", "'=1+1")


def test_each_page_gives_the_whole_note_on_trust_if_the_front_page_does_not(empty):
    save_record(made_up.run(made_up.item()).record, empty / "results/run.json")
    assert UNMEASURED not in blocks.trust(Site(rag.Study.load())).data
    (empty / "index.qmd").write_text("My own front page.", encoding="utf-8")
    assert UNMEASURED in blocks.trust(Site(rag.Study.load())).data


@pytest.mark.parametrize(("text", "shown"), [(None, "There was no"), ("{", "can't be read"), ("[]", "can't be read")])
def test_a_missing_or_damaged_test_report_is_no_error(tmp_path, text, shown):
    if text:
        (tmp_path / "report.json").write_text(text, encoding="utf-8")
    assert shown in repr(last_tests(tmp_path / "report.json"))


def replayed(folder, **notebooks):
    """For each notebook, given as its metadata and cells, the state in its copy's note and the other outputs."""
    for path in folder.glob("notebooks/*.ipynb"):
        path.unlink()
    for name, (metadata, *sources) in notebooks.items():
        cells = [new_markdown_cell("# Title"), *map(new_code_cell, sources)]
        cells[1].metadata.tags = ["parameters"]
        nbformat.write(new_notebook(cells=cells, metadata=metadata), folder / f"notebooks/{name}.ipynb")
    (folder / "notebooks/broken.ipynb").write_text("{", encoding="utf-8")
    site = Site(rag.Study.load())
    replay.replay_notebooks(site, replay.notebooks(site))
    found = {}
    for path in (folder / replay.FOLDER).iterdir():
        cells = nbformat.read(path, as_version=4).cells
        note, *outputs = [output.data["text/html"] for cell in cells for output in cell.get("outputs", ())]
        found[path.stem] = re.search('data-replay="(.*?)"', note)[1], "".join(outputs)
    return found


def test_a_notebook_is_run_only_if_it_can_be_handed_its_record(empty):
    save_record(studies.outside_run(), empty / "results/outside_20310101.json")
    found = replayed(
        empty,
        handed=({"rag": {"replays": "outside"}}, "replay = None", "print(replay)"),
        no_record=({"rag": {"replays": "sweep"}}, "REPLAY = None", "print('a model runs')"),
        no_parameter=({"rag": {"replays": "outside"}}, "print('a model runs')"),
        unmarked=({}, "REPLAY = None", "print('a model runs')"),
        live=({"rag": {"replays": False}}, "REPLAY = None", "print('a model runs')"),
        featured=({"rag": {"replays": "featured"}}, "REPLAY = None", "import ipywidgets as w; print(REPLAY); w.Text()"),
    )
    assert found.pop("live") == ("needs models", "")
    state, outputs = found.pop("featured")
    assert state == "replayed" and "results/outside_20310101.json" in outputs and "Text(" not in outputs
    state, outputs = found.pop("handed")
    assert state == "replayed" and "results/outside_20310101.json" in outputs
    assert found == dict.fromkeys(["no_parameter", "unmarked", "broken"], ("not marked", ""))


def test_replaying_survives_a_failure_and_defuses_printed_text(empty):
    reads = {"rag": {"replays": None}}
    found = replayed(
        empty, fails=(reads, "print('{' + '{< env HOME >}}')", "1 / 0"), dies=(reads, "import os; os._exit(1)")
    )
    assert found["fails"][0] == found["dies"][0] == "failed"
    assert "env HOME" in found["fails"][1] and "{{<" not in found["fails"][1]


def test_a_method_s_page_comes_and_goes_with_its_record(empty):
    def pages():
        build.before_render()
        return {path.stem for path in empty.glob("methods/*")}

    assert pages() == set()
    record = next(studies.PROJECT.glob("tests/release/format_1/results/sweep_*.json"))
    shutil.copytree(record.parent, empty / "results", ignore=lambda _, names: set(names) - {record.name})
    assert pages() == {"sweep"}
    (empty / "report/sweep.qmd").write_text("My own page.", encoding="utf-8")
    assert pages() == set()
    (empty / "report/sweep.qmd").unlink()
    (empty / "results" / record.name).write_text("{", encoding="utf-8")
    assert pages() == set() and not (empty / "methods").exists()


def test_the_quick_profile_leaves_out_the_rest_and_breaks_no_link(empty):
    for page in empty.glob("report/*.qmd"):
        page.unlink()
    save_record(made_up.full_run(2, size=4).record, empty / "results/phase_2.json")
    links = "[a](../docs/install.md#models) [b](/methods/causes.qmd) [c](../replays/phase_2.ipynb)"
    (empty / "index.qmd").unlink()
    page = f"---\ntitle: Mine\n---\n\n{links}\n\n{{{{< include ../notes/_reproduce.qmd >}}}}\n"
    (empty / "report/reproduce.qmd").write_text(page, encoding="utf-8")
    log = studies.render(empty, "--profile", "quick")
    assert set(re.findall(r"link target: ([\w/.]+)", log)) <= {"index.qmd"}
    assert not [*empty.glob("_site/docs"), *empty.glob("methods"), *empty.glob("replays")]
    html = (empty / "_site/report/reproduce.html").read_text(encoding="utf-8")
    assert len(re.findall(r'href="[./]*(?:report/)?reproduce\.html#the-rest-of-the-site"', html)) == 4
    assert 'id="the-rest-of-the-site"' in html and not re.search('href="[./]*(docs|methods|replays)/', html)
