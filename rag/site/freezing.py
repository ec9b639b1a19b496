"""Run the pages' code in a kernel that is warm, and leave the results where Quarto looks for frozen ones.

Quarto would start a kernel for each page. It still does for a page that is beyond this module, or that fails here.
"""

import ast
import base64
import hashlib
import json
import re
from pathlib import Path

import yaml
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from rag.site.kernel import execute

FOLDER = "_freeze"
INCLUDE = re.compile(r"^\{\{< include (\S+) >\}\}$", re.MULTILINE)
CODE = re.compile(r"^```\{python\}\n(?P<cell>.*?)^```$|(?<!`)`\{python\} (?P<inline>[^`]+)`", re.MULTILINE | re.DOTALL)
OPTION = re.compile(r"^#\| ?(.*\n)", re.MULTILINE)
KNOWN_OPTIONS = {"label", "fig-cap", "fig-alt"}
# Outside the cells: other kinds of cell, includes within includes, and front matter that changes how cells run.
BEYOND = re.compile(r"```\{\w|\{\{< include|^(execute|jupyter|engine|eval|output|fig-\w+):|^echo: *true", re.M)


class LeftToQuarto(Exception):
    """The page uses more than tables, cards, figures and inline expressions."""


def freeze_page(root: Path, page: Path, kernel: NotebookClient) -> bool:
    """Whether the page was frozen."""
    folder = root / FOLDER / page.relative_to(root).with_suffix("")
    try:
        text = page_text(page)
        if BEYOND.search(CODE.sub("", text)) or not CODE.search(text):
            return False
        cells = {found.start(): new_code_cell(found["cell"] or found["inline"] or "") for found in CODE.finditer(text)}
        execute(kernel, list(cells.values()), page.parent)
        markdown = CODE.sub(lambda found: _result(found, cells[found.start()].outputs, folder), text)
    except (LeftToQuarto, CellExecutionError, OSError, UnicodeError, yaml.YAMLError):
        return False
    source = hashlib.md5(page.read_text(encoding="utf-8").encode(), usedforsecurity=False).hexdigest()
    figures = [f"{page.stem}_files"] if folder.is_dir() else []
    result = {"engine": "jupyter", "markdown": markdown, "supporting": figures, "filters": [], "includes": {}}
    _write(folder / "execute-results" / "html.json", json.dumps({"hash": source, "result": result}).encode())
    return True


def page_text(page: Path) -> str:
    """A page with the files that it includes."""
    text = page.read_text(encoding="utf-8")
    return INCLUDE.sub(lambda found: (page.parent / found[1]).read_text(encoding="utf-8"), text)


def _result(code: re.Match[str], outputs: list[NotebookNode], folder: Path) -> str:
    outputs = [output for output in outputs if output.get("name") != "stderr"]
    if code["inline"]:
        return _inline(outputs)
    options = yaml.safe_load("".join(OPTION.findall(code["cell"]))) or {}
    if not isinstance(options, dict) or not all(k in KNOWN_OPTIONS and isinstance(v, str) for k, v in options.items()):
        raise LeftToQuarto
    if options.keys() - {"fig-alt"} and ["image/png" in output.get("data", {}) for output in outputs] != [True]:
        raise LeftToQuarto
    shown = (_output(output, options, folder, f"{code.start()}-{number}.png") for number, output in enumerate(outputs))
    parts = "".join(f"\n::: {{.cell-output .cell-output-display}}\n{part}\n:::\n" for part in shown)
    return f"\n::: {{.cell}}\n{parts}:::\n" if parts else ""


def _inline(outputs: list[NotebookNode]) -> str:
    if [list(output.get("data", {})) for output in outputs] != [["text/plain"]]:
        raise LeftToQuarto
    text = outputs[0].data["text/plain"]
    if re.fullmatch(r"""'([^'\\]|\\.)*'|"([^"\\]|\\.)*\"""", text):
        text = ast.literal_eval(text)
    return re.sub(r"[!#-&(-/:-@[-`{-~]", r"\\\g<0>", " ".join(text.split()))


def _output(output: NotebookNode, options: dict[str, str], folder: Path, name: str) -> str:
    data = output.get("data", {})
    if "text/html" in data and "```" not in data["text/html"]:
        return f"```{{=html}}\n{data['text/html']}\n```"
    if "image/png" not in data:
        raise LeftToQuarto
    _write(folder / "figure-html" / name, base64.b64decode(data["image/png"]))
    values = {"width": output.metadata.get("image/png", {}).get("width"), "fig-alt": options.get("fig-alt")}
    attributes = [f"#{options['label']}"] if "label" in options else []
    attributes += [f"{key}={json.dumps(str(value), ensure_ascii=False)}" for key, value in values.items() if value]
    caption = " ".join(options.get("fig-cap", "").split())
    return f"![{caption}]({folder.name}_files/figure-html/{name}){{{' '.join(attributes)}}}"


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
