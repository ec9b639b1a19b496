"""Copies of the notebooks with their outputs, made from saved records and never from a model."""

import logging
import re
from pathlib import Path

import nbformat
from IPython.display import HTML
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from rag.site.blocks import block
from rag.site.kernel import execute
from rag.site.site import Site

# Beside `notebooks/`, so that the copies' relative links still hold.
FOLDER = "replays"
log = logging.getLogger("rag")


def replay_notebooks(site: Site, kernel: NotebookClient) -> None:
    """Replay every notebook of the study. One that fails is shown without outputs, and does not stop the site."""
    source, target = site.study.root / "notebooks", site.study.root / FOLDER
    target.mkdir(exist_ok=True)
    for old in target.glob("*.ipynb"):
        old.unlink()
    for path in sorted(source.glob("*.ipynb")):
        nbformat.write(_replayed(site, path, kernel), target / path.name)


def _replayed(site: Site, path: Path, kernel: NotebookClient) -> NotebookNode:
    try:
        notebook = nbformat.read(path, as_version=4)
        stem = notebook.metadata.get("rag", {}).get("replays", False)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError):
        log.warning("%s is not a notebook that can be read.", path.name)
        notebook, stem = new_notebook(cells=[new_markdown_cell(f"# {path.stem}")]), False
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell in code:
        cell.outputs, cell.execution_count = [], None
    record = _record(site, stem) if isinstance(stem, str) else None
    if stem is None:
        state = _run(notebook, path, kernel)
    elif record:
        state = _run(notebook, path, kernel) if _hand_over(notebook, site.relative(record)) else "not marked"
    else:
        state = "no record" if stem else "not marked"
    for cell in code:
        cell.outputs = [_as_text(output) for output in cell.outputs if _is_shown(output) and state != "no record"]
    runs = site.featured if stem is None else [run for run in site.runs if run.path == record]
    note = new_code_cell("#| echo: false")
    note.outputs = [_output(block("replay.html", site=site, name=path.name, record=record, runs=runs, state=state))]
    notebook.cells.insert(1, note)
    notebook.nbformat_minor = max(notebook.nbformat_minor, 5)  # the new cells have ids
    notebook.metadata.setdefault("kernelspec", {"name": "python3", "display_name": "Python 3", "language": "python"})
    return notebook


def _record(site: Site, stem: str) -> Path | None:
    """A phase's run is known by its number, whatever its file is called."""
    if not (phase := re.fullmatch(r"phase_(\d+)", stem)):
        return site.saved(stem)
    runs = (run for run in (*site.phases, *site.runs) if run.record.phase == int(phase[1]) and not run.record.oracle)
    return next((run.path for run in runs), None)


def _hand_over(notebook: NotebookNode, record: str) -> bool:
    """Set the parameter `replay` or `REPLAY`. Without one, the notebook would run its models."""
    for index, cell in enumerate(notebook.cells):
        if "parameters" in cell.metadata.get("tags", ()) and (name := re.search(r"(?im)^replay\b", cell.source)):
            notebook.cells.insert(index + 1, new_code_cell(f"{name[0]} = {record!r}"))
            return True
    return False


def _run(notebook: NotebookNode, path: Path, kernel: NotebookClient) -> str:
    try:
        execute(kernel, notebook.cells, path.parent)
    except CellExecutionError as error:
        if error.ename == "InputError" and notebook.metadata.rag.replays is None:
            log.info("%s has nothing to show: %s", path.name, error.evalue)
            return "no record"
        log.warning("%s could not be replayed: %s: %s", path.name, error.ename, error.evalue)
        return "failed"
    return "replayed"


def _is_shown(output: NotebookNode) -> bool:
    """Warnings and tracebacks name folders of the machine that built the site."""
    return output.output_type != "error" and output.get("name") != "stderr"


def _as_text(output: NotebookNode) -> NotebookNode:
    """Quarto expands shortcodes even in printed text, so that is turned into escaped HTML."""
    data = output.get("data", {})
    if any(kind == "text/html" or kind.startswith("image/") for kind in data):
        return output
    return _output(block("printed.html", text=output.get("text") or data.get("text/plain", "")))


def _output(html: HTML) -> NotebookNode:
    return new_output("display_data", {"text/html": html.data})
