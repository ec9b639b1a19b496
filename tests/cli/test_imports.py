"""Commands that score nothing must not pay for the libraries that scoring needs."""

import subprocess
import sys

from tests.analysis.made_up import item, run, saved

STUDY = '[corpus]\npath = "documents"\n[questions]\ntest = "questions.csv"\n[retrieval]\nmode = "bm25"\n'
COMMANDS = """
import sys
from rag.cli import app

for command in [
    "questions check questions.csv",
    "evaluate --retrieval-only",
    "evaluate --dry-run",
    "show run.json",
    "export run.json --output run.csv",
    "compare run.json run.json",
    "gate run.json --min f1=0.5 --on mean",
    "report run.json --output report.html",
]:
    assert not app(command.split(), standalone_mode=False), command
    assert not {"ragas", "torch"} & set(sys.modules), command
"""


def test_commands_that_score_nothing_import_neither_ragas_nor_torch(tmp_path):
    (tmp_path / "documents").mkdir()
    files = {
        "rag.toml": STUDY,
        "documents/toll.txt": "The toll is 4 euro.",
        "questions.csv": "question,reference,source_document,source_passage\nWhat is the toll?,4,toll.txt,4 euro\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    saved(run(item(scores={"f1": 1})), tmp_path / "run.json")
    done = subprocess.run([sys.executable, "-c", COMMANDS], cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
