"""With `redistribute = false`, no passage reaches a record of any kind, or the site. No model is loaded."""

import base64
import gzip
import re
from pathlib import Path

import pytest

import rag
from rag.cli import main
from rag.experiments.probe.record import Injection, ProbeRecord
from rag.records.schema import Definition
from rag.site import Site, blocks
from rag.views import links, tables
from tests.analysis import made_up

PASSAGE = " ".join(f"word{number}" for number in range(40))
MIDDLE = "word20"


def study_in(folder: Path, monkeypatch, documents: bool, more: str = "") -> rag.Study:
    monkeypatch.chdir(folder)
    monkeypatch.setenv("RAG_CACHE", str(folder / ".cache"))
    monkeypatch.delenv("RAG_CORPUS", raising=False)
    (folder / "q.csv").write_text(f"question,reference\nWhat?,{PASSAGE}\n", encoding="utf-8")
    if documents:
        (folder / "documents").mkdir(exist_ok=True)
        (folder / "documents/a.txt").write_text(PASSAGE, encoding="utf-8")
    path = "documents" if documents else ""
    settings = f'[corpus]\npath = "{path}"\nredistribute = false\n[questions]\ntest = "q.csv"\n{more}'
    (folder / "rag.toml").write_text(settings, encoding="utf-8")
    return rag.Study.load()


def test_every_text_of_a_record_is_elided(tmp_path, monkeypatch):
    study = study_in(tmp_path, monkeypatch, documents=True)
    run = made_up.run(made_up.item(chunks=[{"document": "a.txt", "text": "Hi", "header": PASSAGE}]), redistribute=False)
    run.record.criteria["quotes"] = Definition(kind="contains", text=PASSAGE, fingerprint="1")
    run.record.config["criteria"] = [{"contains": [PASSAGE]}]
    planted = Injection(fact=1, question="?", instruction="", word="", retrieved=True, reply=PASSAGE, control=PASSAGE)
    shared = {"created": run.record.created, "provenance": run.record.provenance}
    probe = ProbeRecord(**shared, items=[], injections=[planted], judge_failures=[f"It failed on {PASSAGE}"])
    for record in (run.record, probe):
        path = study.store.save(record, "saved")
        assert MIDDLE not in path.read_text(encoding="utf-8")
        assert study.store.open(path, type(record)) == record


@pytest.mark.parametrize("documents", [False, True])
def test_an_outside_system_s_chunks_are_hidden_though_no_document_has_them(tmp_path, monkeypatch, documents):
    study, theirs = study_in(tmp_path, monkeypatch, documents), PASSAGE.replace("word", "mot")
    run = study.evaluate(system=lambda question: (f"So: {theirs[10:]}", [theirs]), metrics=["source_hit"])
    run.annotate(run.items[0].id, "PASS", f"It says {theirs}")
    assert "mot20" not in run.path.read_text(encoding="utf-8")
    [row] = study.open(run.path).items
    assert (row.answer, row.chunks[0].text, row.annotation.note) == (f"So: {theirs[10:]}", theirs, f"It says {theirs}")

    summary = ProbeRecord(created=run.record.created, provenance=run.record.provenance, items=[], label=theirs)
    assert "mot20" not in study.store.save(summary, "probe", rows=run.items).read_text(encoding="utf-8")


def all_that_the_site_holds(root: Path) -> str:
    site = Site(rag.Study.load())
    shown = [
        blocks.raw_outputs(site).data,
        site.runs[0].show().html(),
        tables.questions(site.test_set.questions).html(),
    ]
    for path in (root / links.ROWS_WHILE_RENDERING).iterdir():
        shown.append(text := path.read_text(encoding="utf-8"))
        packed = re.findall(r'ragCards\[\d+\] = "(.*)"', text)
        shown += [gzip.decompress(base64.b64decode(part)).decode() for part in packed]
    return "\n".join(shown)


@pytest.mark.parametrize("output", ["results/run.json", "tests/results/run.json"])
def test_the_site_quotes_only_if_told_to(tmp_path, monkeypatch, output):
    study = study_in(tmp_path, monkeypatch, documents=True)
    study.evaluate(system=lambda question: (PASSAGE, [PASSAGE]), metrics=["source_hit"], output=output)
    assert PASSAGE in study.open(output).show().html()
    monkeypatch.setenv("QUARTO_PROJECT_DIR", str(tmp_path))
    shown = all_that_the_site_holds(tmp_path)
    assert MIDDLE not in shown and "word3 … word36" in shown and "report.quote_passages" in shown
    assert rag.Study.load().test_set.hash == study.test_set.hash
    study_in(tmp_path, monkeypatch, documents=True, more="[report]\nquote_passages = true")
    shown = all_that_the_site_holds(tmp_path)
    assert PASSAGE in shown and "report.quote_passages" not in shown


@pytest.mark.parametrize("public", [[], ["--public"]])
def test_a_study_of_one_s_own_documents_starts_with_elision_on(tmp_path, capsys, public):
    with pytest.raises(SystemExit):
        main(["init", str(tmp_path / "study"), "--corpus", str(tmp_path), *public])
    assert rag.Study.load(tmp_path / "study/rag.toml").settings().corpus.redistribute == bool(public)
    assert ("treated as private" in capsys.readouterr().err) != bool(public)
