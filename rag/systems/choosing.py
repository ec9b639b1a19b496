"""From the settings, or from a Python object, to the outside system that a run asks."""

import importlib
import inspect
import runpy
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from rag.config import Settings
from rag.corpus import Corpus
from rag.errors import InputError
from rag.systems.outside import OutsideSystem
from rag.systems.python import PythonSystem, described

_met: dict[str, list[Callable[[], Any]]] = defaultdict(list)


def system_name(settings: Settings, given: Any = None) -> str:
    """What a record says of the outside system, or nothing if our own pipeline is asked."""
    if given is not None:
        return f"python: {getattr(given, '__name__', type(given).__name__)}"
    names = {
        "python": settings.system.function,
        "http": (settings.http.url or settings.http.search_url).partition("?")[0],
        "langflow": f"{settings.langflow.named(settings.langflow.flow)} at {settings.langflow.base_url}",
    }
    return f"{settings.system.kind}: {names[settings.system.kind]}" if settings.system.kind in names else ""


def choose_system(
    settings: Settings, root: Path, cache: Path, documents: Callable[[], Corpus], given: Any = None
) -> tuple[OutsideSystem, str]:
    """The system, and a text that tells it from another of its name, whose answers it must not resume from."""
    if given is not None:
        plain = inspect.isfunction(given) and not given.__closure__ and given.__name__ != "<lambda>"
        version = _source(given) + ("" if plain else str(_ordinal(given, system_name(settings, given))))
        return PythonSystem(given, settings.system.timeout), version
    if settings.system.kind == "http":
        from rag.systems.http import HttpSystem

        return HttpSystem(settings), ""
    if settings.system.kind == "langflow":
        from rag.systems.langflow.system import LangflowSystem

        return LangflowSystem(settings, documents, cache / "langflow"), ""
    target, source = _imported(settings.system.function, root)
    return PythonSystem(target, settings.system.timeout), _source(target) + source


def _imported(setting: str, root: Path) -> tuple[Any, str]:
    """The object, and the text of its file: a query engine has no source of its own."""
    place, _, name = setting.rpartition(":")
    if not place or not name.replace(".", "").isidentifier():
        raise InputError('system.function: name it as "module:function" or "file.py:function".')
    file = root / place if place.endswith(".py") else None
    if file and not file.is_file():
        raise InputError(f"system.function: there is no file {file}.")
    if (folder := str(file.parent if file else root)) not in sys.path:
        sys.path.insert(0, folder)
    importlib.invalidate_caches()
    try:
        names = runpy.run_path(str(file), run_name=file.stem) if file else vars(importlib.import_module(place))
    except (Exception, SystemExit) as error:
        raise InputError(f"system.function: {place} can't be imported: {described(error)}") from None
    origin = Path(names.get("__file__") or "")
    source = origin.read_text(encoding="latin-1") if origin.is_file() else ""
    first, *rest = name.split(".")
    try:
        return reduce(getattr, rest, names[first]), source
    except (KeyError, AttributeError):
        raise InputError(f"system.function: there is no {name} in {place}.") from None


def _source(target: Any) -> str:
    try:
        return inspect.getsource(target)
    except (OSError, TypeError):
        return ""


def _ordinal(target: Any, name: str) -> int:
    """Two query engines look alike, so they go by the order in which they were met, which a rerun script repeats."""
    met = _met[name]
    for number, reference in enumerate(met):
        if reference() is target or (inspect.ismethod(target) and reference() == target):
            return number
    try:
        met.append((weakref.WeakMethod if inspect.ismethod(target) else weakref.ref)(target))
    except TypeError:
        met.append(lambda: target)
    return len(met) - 1
