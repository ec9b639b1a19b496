"""Replay the notebooks for the site. When Quarto renders a single page, the last replay is kept."""

import os

import rag
from rag.views.site import Site
from rag.views.site.replay import FOLDER, replay_notebooks

study = rag.Study.load()
if os.environ.get("QUARTO_PROJECT_RENDER_ALL") or not (study.root / FOLDER).is_dir():
    replay_notebooks(Site(study))
