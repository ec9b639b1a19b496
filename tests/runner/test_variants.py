"""A variant has a name of its own everywhere, and never stands in for its phase."""

import pandas as pd
import pytest

import rag
from rag.analysis.rows import titles
from rag.cli import main
from rag.cli.starter import write_study
from rag.config import parse_settings
from rag.errors import InputError
from rag.runner.options import RunOptions
from rag.runner.variants import OF_THE_PIPELINE, with_variant
from rag.site import Site, steps
from rag.site.release import versions
from tests.conftest import ROOT
from tests.site import studies

SETTINGS = """
[corpus]
path = "data/sample/speeches"
[questions]
test = "data/sample/questions.json"
[retrieval]
mode = "bm25"
[store]
kind = "memory"
[report]
published = []
[phases.3]
prediction = "It finds more."
chunking = { headers = true }
[variants.small_chunks]
title = "Small chunks, widened"
phase = 3
prediction = "Fewer answers mix up two speakers."
chunking = { size = 60, overlap = 10 }
[variants.one_chunk]
phase = 2
retrieval = { top_k = 1 }
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    write_study(tmp_path)
    (tmp_path / "rag.toml").write_text(SETTINGS, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return rag.Study.load()


def search(study, phase=None, **options):
    return study.evaluate(phase, retrieval_only=True, **options)


def test_a_variant_starts_from_its_phase_and_is_shown_beside_it(study):
    plain, tuned = search(study, 2), search(study, 3)
    small, one = search(study, variant="small_chunks"), search(study, variant="one_chunk")
    chunking = small.record.config["chunking"]
    assert (small.record.phase, chunking["size"], chunking["headers"]) == (3, 60, True)
    assert [run.record.prediction for run in (tuned, small)] == ["It finds more.", "Fewer answers mix up two speakers."]
    assert (study.latest(3).path, study.baseline(small).path) == (tuned.path, tuned.path)
    names = ["Phase 2", "Phase 3", "One chunk", "Small chunks, widened"]
    assert titles(study.latest_runs()) == names
    assert list(pd.concat(run.frame() for run in (plain, tuned, one, small)).title.unique()) == names
    assert "Small chunks, widened" in small.sample(1).html() and "phase 3" not in small.sample(1).html()

    for published in ([], [f"results/{run.path.name}" for run in (one, small, tuned, plain)]):
        studies.publish(study.root, published)
        site = Site(rag.Study.load())
        assert list(map(site.title, site.featured)) == names
        assert [titles(pair) for pair in steps(site.featured)] == [names[:2], names[::2], names[1::2]]
    assert [run.path for run in versions(site.study)] == [tuned.path, plain.path]


def test_a_label_makes_a_variant_only_with_other_settings(study):
    same = search(study, 3, label="again")
    other = search(study.changed("retrieval.top_k=2"), 3, label="Two chunks!")
    assert (same.record.variant, study.latest(3).path) == (None, same.path)
    assert (other.record.variant.name, other.record.prediction) == ("two_chunks", "")
    assert titles([same, other]) == ["Phase 3", "Two chunks!"]
    (study.root / "rag.toml").write_text(SETTINGS + "[chunking]\nsize = 90", encoding="utf-8")
    assert search(rag.Study.load(), 3, label="Edited").record.variant.title == "Edited"


def test_the_command_runs_a_variant_and_it_can_be_reproduced(study, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(["evaluate", "--variant", "small_chunks", "--retrieval-only", "--set", "chunking.overlap=0"])
    run = study.open(capsys.readouterr().out.strip())
    assert stopped.value.code == 0 and run.name.startswith("variant_small_chunks_")
    assert (run.record.config["chunking"]["size"], run.record.config["chunking"]["overlap"]) == (60, 0)
    assert rag.reproduce(run, limit=2).record.variant == run.record.variant


def test_an_unknown_variant_or_another_phase_is_refused(study):
    with pytest.raises(InputError, match=r"has no variant small\. It has small_chunks, one_chunk"):
        search(study, variant="small")
    with pytest.raises(InputError, match="starts from phase 3"):
        search(study, 2, variant="small_chunks")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[variants.a]\npredicton = 'x'", "variant a: there is no setting predicton. The nearest is prediction"),
        ("[variants.a]\nchunking = { sise = 3 }", "variant a: there is no setting chunking.sise"),
        ("[variants.a]\nchunking = { size = 3 }", "variant a, chunking.size"),
        ("[variants.a]\nphase = 4", "variant a, phase"),
        ("[variants.'../a']", "named with"),
        ("[[variants]]\ntitle = 'a'", "tables such as"),
    ],
)
def test_a_wrong_variant_is_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_settings(text, "rag.toml", variant="a")


def test_the_best_pipeline_is_one_variant_by_its_name_its_own_file_and_its_record():
    study, own_file = rag.Study.load(ROOT / "rag.toml"), rag.Study.load(ROOT / "examples/best.toml")
    by_name, by_file = (
        each.settings(3).model_dump(include=set(OF_THE_PIPELINE)) for each in (study.variant("best"), own_file)
    )
    recorded = study.open(next(path for path in study.store.published_paths if "best" in path.name)).record
    assert by_name == by_file and by_name["generator"]["model"] == recorded.config["generator"]["model"]
    assert with_variant(own_file, RunOptions(3, label="best pipeline"), "")[1].variant == recorded.variant
