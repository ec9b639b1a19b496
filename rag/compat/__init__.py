"""Module paths and names of earlier releases, kept so that the notebooks and pages that use them go on working.

Nothing in the package imports these.
"""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each old module, and the modules that hold its names today.
MOVED = {
    "rag.records.questions": ["rag.tabular.questions"],
    "rag.scoring": [],
    "rag.scoring.judges": ["rag.judges.scoring"],
    "rag.scoring.ragas_metrics": ["rag.judges.ragas_metrics"],
    "rag.views.drift": ["rag.experiments.drift.result"],
    "rag.views.release": ["rag.site.release"],
    "rag.views.site": ["rag.site"],
    "rag.views.site.blocks": ["rag.site.blocks"],
    "rag.views.site.checks": ["rag.site.checks"],
    "rag.views.site.freezing": ["rag.site.freezing"],
    "rag.views.site.kernel": ["rag.site.kernel"],
    "rag.views.site.local": ["rag.site.local"],
    "rag.views.site.paging": ["rag.site.paging"],
    "rag.views.site.prose": ["rag.site.prose"],
    "rag.views.site.replay": ["rag.site.replay"],
    "rag.views.sweep": ["rag.experiments.sweep.result", "rag.experiments.sweep.ladder_views"],
    "rag.views.validation": ["rag.experiments.validation.result"],
}


class OldModules(MetaPathFinder, Loader):
    """Imports an old path as a module that looks each name up in its present home."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        homes = [import_module(name) for name in MOVED[module.__name__]]

        def look_up(name: str) -> Any:
            for home in homes:
                if hasattr(home, name) and not name.startswith("__"):
                    return getattr(home, name)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = look_up


def install() -> None:
    sys.meta_path.append(OldModules())
