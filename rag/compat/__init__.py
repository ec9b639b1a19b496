"""Module paths and names of earlier releases, kept so that the notebooks and pages that use them go on working.

`import rag` installs the finder. Nothing else in the package uses what is here.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from rag.compat.names import MOVED, RENAMED

OLD_MODULES = {*MOVED, *(name.rpartition(".")[0] for name in RENAMED)}


class Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name not in OLD_MODULES:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.loader is None:  # a folder of stale bytecode has no loader
            spec = ModuleSpec(name, None, is_package=True)
        spec.loader = WithOldNames(spec.loader)
        return spec


class WithOldNames(Loader):
    """Loads the module that has the old path today, if there is one, and lets it answer to its old names too."""

    def __init__(self, loader: Loader | None) -> None:
        self.loader = loader

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(look_up, module.__name__)
        if self.loader:
            module.__loader__ = self.loader
            self.loader.exec_module(module)


def look_up(module: str, name: str) -> Any:
    old = f"{module}.{name}"
    if old in RENAMED:
        return resolve_name(RENAMED[old])
    if old in OLD_MODULES:
        return import_module(old)
    if not name.startswith("__"):
        for home in map(import_module, MOVED.get(module, [])):
            if hasattr(home, name):
                return getattr(home, name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def install() -> None:
    sys.meta_path.insert(0, Finder())
