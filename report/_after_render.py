import os
from pathlib import Path

from rag.views.site.local import remove_widget_loaders

remove_widget_loaders(Path(os.environ["QUARTO_PROJECT_OUTPUT_DIR"]))
