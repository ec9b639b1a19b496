"""A corpus that grows, and the fast reader."""

import json

import pytest

import rag
from rag.cli import main
from rag.experiments.generate.filters import ANSWERABILITY_MODEL
from rag.systems.pipeline.synthesizer import REFUSAL

OWN = {"levy.txt": "Each boat that ties up at the quay pays six crowns.", "fish.txt": "Herring catches doubled in May."}
QUESTION = "How much does each boat pay at the quay?"


def write(folder, files):
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def study(tmp_path):
    write(tmp_path / "own", OWN)
    cited = {"source_document": "levy.txt", "source_passage": OWN["levy.txt"], "expected_answer": "Six crowns."}
    rows = [{"id": "a", "question": QUESTION, **cited}, {"id": "b", "question": "Who built the lighthouse?"}]
    (tmp_path / "q.json").write_text(json.dumps(rows), encoding="utf-8")
    (tmp_path / "rag.toml").write_text('corpus.path = "own"\nquestions.test = "q.json"\nretrieval.top_k = 1', "utf-8")
    return rag.Study.load(tmp_path / "rag.toml")


def test_a_passage_is_lost_at_the_stage_that_adds_its_rival(study, capsys):
    harmless = write(study.root / "harmless", {"rain.txt": "It rained all week.", "copy.txt": OWN["fish.txt"]})
    rival = write(study.root / "rival", {"levy.txt": f"{QUESTION} Nobody knows."})
    with pytest.raises(SystemExit, match="0"):
        main(["interference", str(harmless), str(rival), "--config", str(study.root / "rag.toml")])
    result = rag.interference(study, replay=capsys.readouterr().out.splitlines()[-1])
    means = result.frame[result.frame.phase == 2].pivot(index="documents", columns="metric", values="mean")
    assert means.source_hit.to_dict() == {2: 1, 3: 1, 4: 0}
    assert means.intruders.to_dict() == {2: 0, 3: 0, 4: 1}
    assert "2/levy.txt" in repr(result.examples())
    assert "change −1.00" in repr(result)
    assert len(result.plot().axes) == 2


def test_with_no_folder_the_corpus_grows_from_the_cited_documents(study):
    assert [stage.documents for stage in rag.interference(study).record.stages] == [1, 2]
    assert [rag.interference(study).path] == study.store.paths()


@pytest.mark.parametrize(("folder", "message"), [("own", "in the corpus already"), ("nowhere", "no such folder")])
def test_a_folder_that_adds_nothing_is_refused(study, folder, message):
    with pytest.raises(rag.InputError, match=message):
        rag.interference(study, folder)


def test_a_reader_answers_with_a_span_and_its_source_or_declines(study):
    found, missing = study.changed(f"generator.model={ANSWERABILITY_MODEL}").evaluate(2, metrics=["recall"]).items
    assert (found.answer, found.cited) == ("six crowns\n\nSource: levy.txt", ["levy.txt"])
    assert found.annotation.label == "PASS"
    assert missing.answer == REFUSAL
