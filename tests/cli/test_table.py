import csv
import io
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rag.cli import app
from rag.errors import InputError
from tests.analysis.made_up import item, run, saved


def table(*paths):
    result = CliRunner().invoke(app, ["table", *map(str, paths)], catch_exceptions=False)
    return list(csv.reader(io.StringIO(result.stdout)))


def test_a_missing_value_is_empty_and_has_a_reason(tmp_path):
    made = run(item("a", scores={"f1": 0.25}), item("b", scores={"f1": None}, undefined={"f1": "none, at all"}))
    assert table(saved(made, tmp_path / "run.json").path) == [
        ["run", "id", "metric", "value", "reason"],
        ["run", "a", "f1", "0.25", ""],
        ["run", "b", "f1", "", "none, at all"],
    ]


def test_runs_with_one_file_name_stay_apart(tmp_path):
    paths = [saved(run(item(scores={"f1": 1})), tmp_path / folder / "run.json").path for folder in "ab"]
    assert [row[0] for row in table(*paths)[1:]] == [path.as_posix() for path in paths]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a;=1"])
def test_no_cell_is_a_formula(tmp_path, text):
    made = saved(run(item(text, scores={text: None}, undefined={text: text})), tmp_path / "=run.json")
    cells = [part for cell in table(made.path)[1] for part in cell.split(";")]
    assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)


def test_table_loads_no_heavy_library(tmp_path):
    path = saved(run(item(scores={"f1": 1})), tmp_path / "run.json").path
    command = [sys.executable, "-X", "importtime", "-m", "rag", "table", str(path)]
    lines = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr.splitlines()
    assert not {line.rpartition("|")[2].strip() for line in lines} & {"pandas", "matplotlib", "scipy", "torch"}


def test_a_rows_text_cannot_redraw_the_terminal(tmp_path):
    made = run(item("a\x1b[2J\x07", scores={"f1": None}, undefined={"f1": "\x1b[31mnone\x9b"}))
    assert table(saved(made, tmp_path / "run.json").path)[1] == ["run", "a", "f1", "", "none"]


def test_an_absurd_token_count_is_named(tmp_path):
    path = saved(run(item(usage={"prompt_tokens": 12345})), tmp_path / "run.json").path
    path.write_text(path.read_text(encoding="utf-8").replace("12345", "9" * 400), encoding="utf-8")
    with pytest.raises(InputError, match=r"run\.json.*usage\.prompt_tokens"):
        table(path)


EXPORT = ["export", "--output", "out.xlsx"]


@pytest.mark.parametrize(("command", "count"), [(["table"], 100), (EXPORT, 100), (EXPORT, 1)])
def test_a_full_disk_gets_one_line(tmp_path, command, count):
    resource = pytest.importorskip("resource")
    rows = [item(f"q{number}", scores={"f1": 0.5}) for number in range(count)]
    path = saved(run(*rows), tmp_path / "run.json").path
    with (tmp_path / "out.csv").open("wb") as output:
        ended = subprocess.run(
            [sys.executable, "-Bu", "-m", "rag", *command, str(path)],
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
            cwd=tmp_path,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    [line] = ended.stderr.splitlines()
    assert (ended.returncode, "can't be written" in line, (tmp_path / "out.xlsx").exists()) == (2, True, False)
