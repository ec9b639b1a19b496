import os
from pathlib import Path

from rag.views.site.local import remove_widget_loaders
from rag.views.site.paging import move_parts

site = Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"])
remove_widget_loaders(site)
move_parts(Path.cwd(), site)
