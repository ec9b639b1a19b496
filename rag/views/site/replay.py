"""Copies of the notebooks with their outputs, made from saved records and never from a model."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import nbformat
from IPython.display import HTML
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook, new_output

from rag.analysis.rows import latest_of_each_phase
from rag.views.site.blocks import block
from rag.views.site.site import Site

if TYPE_CHECKING:
    from rag.run import Run

# Beside `notebooks/`, so that the copies' relative links still hold.
FOLDER = "replays"
NEEDS_NO_RECORD = ("corpus",)
CELL_SECONDS = 300


def replay_notebooks(site: Site) -> None:
    """Replay every notebook of the study. One that fails is shown without outputs, and does not stop the site."""
    source, target = site.study.root / "notebooks", site.study.root / FOLDER
    target.mkdir(exist_ok=True)
    for old in target.glob("*.ipynb"):
        old.unlink()
    with _kernel(source) as client:
        for path in sorted(source.glob("*.ipynb")):
            nbformat.write(_replayed(site, path, client), target / path.name)


@contextmanager
def _kernel(folder: Path) -> Iterator[NotebookClient]:
    """One kernel serves all the notebooks, since importing takes longer than replaying."""
    client = NotebookClient(new_notebook(), kernel_name="python3", timeout=CELL_SECONDS, record_timing=False)
    client.extra_arguments = ["--IPKernelApp.log_level=ERROR"]
    with client.setup_kernel(cwd=str(folder)):
        yield client


def _replayed(site: Site, path: Path, client: NotebookClient) -> NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    cells = notebook.cells
    parameters = next((cell for cell in cells if "parameters" in cell.metadata.get("tags", ())), None)
    runs: list[Run] = []
    if parameters and re.search(r"^REPLAY\b", parameters.source, re.MULTILINE):
        runs, replay = _records(site, path.stem)
        if runs:
            cells.insert(cells.index(parameters) + 1, new_code_cell(f"REPLAY = {replay!r}"))
    state = "replayed" if runs or path.stem in NEEDS_NO_RECORD else "no record"
    for cell in cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    if state == "replayed":
        try:
            _execute(notebook, client)
        except CellExecutionError as error:
            logging.getLogger("rag").warning("%s could not be replayed: %s: %s", path.name, error.ename, error.evalue)
            state = "failed"
    note = new_code_cell("#| echo: false")
    note.outputs = [_output(block("replay.html", site=site, name=path.name, runs=runs, state=state))]
    cells.insert(1, note)
    for cell in cells:
        if cell.cell_type == "code":
            cell.outputs = [_as_text(output) for output in cell.outputs if _is_shown(output)]
    return notebook


def _records(site: Site, stem: str) -> tuple[list["Run"], str | list[str]]:
    """The runs that a notebook replays, and its REPLAY parameter: one path for a phase, else a list of them."""
    phase = re.fullmatch(r"phase_(\d+)", stem)
    phased = [run for run in site.runs if run.record.phase is not None and not run.record.oracle]
    if phase:
        runs = [run for run in phased if run.record.phase == int(phase[1])][:1]
    else:
        runs = site.phases or (latest_of_each_phase(phased) if phased else [])
    paths = [site.path(run) for run in runs]
    return runs, paths[0] if phase and paths else paths


def _execute(notebook: NotebookNode, client: NotebookClient) -> None:
    client.nb = new_notebook(cells=[new_code_cell("%reset -f"), *notebook.cells])
    client.reset_execution_trackers()
    for index, cell in enumerate(client.nb.cells):
        client.execute_cell(cell, index)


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
