"""The notebooks as files, and one run live. tests/site replays them all."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import papermill
import pytest

from rag.cli.starter import optional_notebooks
from rag.records.runs import load_record

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
ALL = {path.stem: path for path in sorted(NOTEBOOKS.glob("*.ipynb"))} | optional_notebooks()


def execute(name, folder, **parameters):
    """Runs a notebook in a fresh kernel, and returns the data of each output."""
    done = papermill.execute_notebook(NOTEBOOKS / f"{name}.ipynb", None, parameters, cwd=folder, progress_bar=False)
    return [output.get("data", {}) for cell in done.cells for output in cell.get("outputs", [])]


def cards_come_first(outputs):
    pages = [output["text/html"] for output in outputs if "text/html" in output]
    page = "".join(pages)
    return 0 <= page.find("<article") < page.find("<table")


@pytest.mark.parametrize("path", ALL.values(), ids=ALL)
def test_a_notebook_is_stripped_and_has_one_parameters_cell(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert notebook.metadata.kernelspec.name == "python3"
    assert "replays" in notebook.metadata.rag
    assert not any(cell.outputs or cell.execution_count for cell in code)
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in code) == 1


def test_a_phase_runs_live_and_saves_its_record(study_folder, tmp_path):
    output = tmp_path / "live.json"
    outputs = execute(
        "phase_1", study_folder, LIMIT=2, OUTPUT=str(output), LABEL="a trial", SETTINGS=["retrieval.top_k=1"]
    )
    record = load_record(output)
    assert (record.phase, record.label, [len(item.chunks) for item in record.items]) == (1, "a trial", [1, 1])
    assert cards_come_first(outputs)
    assert "application/vnd.jupyter.widget-view+json" in outputs[-1]


def test_the_launcher_s_runner_executes_each_copy_and_stops_at_an_error(tmp_path):
    jobs = []
    for name, source in (("a", "print(6 * 7)"), ("b", "1 / 0"), ("c", "pass")):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
        paths = {"notebook": str(tmp_path / f"{name}.ipynb"), "copy": str(tmp_path / "out" / f"{name}.ipynb")}
        jobs.append(paths | {"parameters": {}, "title": name})
    script = NOTEBOOKS.parent / "scripts" / "execute_notebooks.py"
    done = subprocess.run([sys.executable, script, json.dumps(jobs)], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout.split()) == (1, ["a", "b"])
    assert "ZeroDivisionError" in done.stderr
    assert nbformat.read(jobs[0]["copy"], 4).cells[0].outputs[0].text == "42\n"
