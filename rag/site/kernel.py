"""One Jupyter kernel for all the pages and notebooks, since importing takes longer than running any of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from nbclient import NotebookClient
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

CELL_SECONDS = 300


@contextmanager
def start_kernel() -> Iterator[NotebookClient]:
    kernel = NotebookClient(new_notebook(), kernel_name="python3", timeout=CELL_SECONDS, record_timing=False)
    kernel.extra_arguments = ["--IPKernelApp.log_level=ERROR"]
    with kernel.setup_kernel():
        execute(kernel, [new_code_cell("import rag")], Path.cwd())
        yield kernel


def execute(kernel: NotebookClient, cells: Sequence[NotebookNode], folder: Path) -> None:
    """Run the cells in `folder`, with no name left from earlier ones, and give them their outputs."""
    fresh = new_code_cell(f"import os\nos.chdir({str(folder)!r})\n%reset -f")
    kernel.nb = new_notebook()
    kernel.nb.cells = [fresh, *cells]
    kernel.reset_execution_trackers()
    for index, cell in enumerate(kernel.nb.cells):
        kernel.execute_cell(cell, index)
