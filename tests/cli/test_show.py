from typer.testing import CliRunner

from rag.cli import app
from tests.analysis.made_up import full_run, saved


def test_show_prints_all_rows_or_one_with_no_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(full_run(3, 3), tmp_path / "run.json")
    every, one, blind = (
        CliRunner().invoke(app, ["show", "run.json", *more], catch_exceptions=False).stdout
        for more in ([], ["q001"], ["q001", "--blind"])
    )
    assert (every.count("Question"), one.count("Question")) == (3, 1)
    assert ">>It held the rate at two per cent.<<" in every
    assert "(rule): a reason" in one and "faithfulness" in one
    assert "It was held." in blind and "rule" not in blind and "faithfulness" not in blind
