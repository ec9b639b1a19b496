"""Replay the notebooks and run the pages, in one kernel. Nothing that an earlier build froze is kept."""

import os
import shutil
import sys

import rag
from rag.views.site import Site, freezing, replay
from rag.views.site.kernel import start_kernel

try:
    study = rag.Study.load()
except rag.InputError as error:
    sys.exit(str(error))
shutil.rmtree(study.root / freezing.FOLDER, ignore_errors=True)
whole_site = os.environ.get("QUARTO_PROJECT_RENDER_ALL")
a_notebook = ".ipynb" in os.environ.get("QUARTO_PROJECT_INPUT_FILES", "")
if whole_site or a_notebook or not (study.root / replay.FOLDER).is_dir():
    with start_kernel() as kernel:
        replay.replay_notebooks(Site(study), kernel)
        for page in [*study.root.glob("*.qmd"), *study.root.glob("report/[!_]*.qmd")] if whole_site else []:
            freezing.freeze_page(study.root, page, kernel)
