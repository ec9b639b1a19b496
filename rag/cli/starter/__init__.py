"""What `rag init` writes: the files in `files/`, and the pages, notebooks and sample that every study shares."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from string import Template

from rag.errors import InputError
from rag.tabular.questions import load_questions

HERE = Path(__file__).parent
OWN = HERE / "files"
# The build copies the shared files into the wheel; see pyproject.toml.
SHARED = HERE / "shared" if (HERE / "shared").is_dir() else HERE.parents[2]
PAGES = ("_quarto.yml", "index.qmd", "report/*", "notebooks/*.ipynb")
# Paths that begin so are not copied, and leave the sidebar and the links too.
STUDY_ONLY = ("docs/",)
SAMPLE, SAMPLE_QUESTIONS, OWN_QUESTIONS = "data/sample/speeches", "data/sample/questions.json", "questions.csv"


def write_study(folder: Path, corpus: Path | None = None, questions: Path | None = None) -> list[str]:
    """Write what is not there yet, and return the names of the files that were, which are left as they are."""
    if (corpus or questions) and (folder / "rag.toml").exists():
        raise InputError(f"{folder / 'rag.toml'} is there already. Set corpus.path and questions.test in it instead.")
    if corpus and not corpus.is_dir():
        raise InputError(f"{corpus}: " + ("this is a file, not a folder." if corpus.exists() else "no such folder."))
    cited = {name for row in load_questions(questions).questions for name in row.documents} if questions else set()
    on_sample = corpus is None and cited <= {path.name for path in (SHARED / SAMPLE).iterdir()}
    values = {
        "corpus": _named(corpus, folder) if corpus else SAMPLE if on_sample else "",
        "questions": _named(questions, folder) if questions else OWN_QUESTIONS if corpus else SAMPLE_QUESTIONS,
    }
    files = dict(_shared(*PAGES, *(["data/sample/**/*"] if on_sample else []))) | dict(_own(values))
    return [name for name, text in files.items() if not _create(folder / name, text)]


def _named(path: Path, folder: Path) -> str:
    """A file inside the study moves with it, so its path is relative."""
    path, folder = path.resolve(), folder.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _own(values: dict[str, str]) -> Iterator[tuple[str, str]]:
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}
    for path in sorted(path for path in OWN.rglob("*") if path.is_file()):
        name, text = path.relative_to(OWN).as_posix(), path.read_text(encoding="utf-8")
        # Under their real names, these two would be taken for the settings of the folder that holds them here.
        name = {"gitignore": ".gitignore", "settings.toml": "rag.toml"}.get(name, name)
        yield name, Template(text).safe_substitute(quoted) if name == "rag.toml" else text


def _shared(*patterns: str) -> Iterator[tuple[str, str]]:
    left_out = "|".join(map(re.escape, STUDY_ONLY))
    for path in sorted(path for pattern in patterns for path in SHARED.glob(pattern) if path.is_file()):
        name = path.relative_to(SHARED).as_posix()
        if name.startswith(STUDY_ONLY) or path.name.startswith(".") or ".quarto_ipynb" in name or name.endswith("html"):
            continue
        text = path.read_text(encoding="utf-8")
        if name == "_quarto.yml":
            text = re.sub(rf"(?m)^ *- /?(?:{left_out}).*\n", "", text)
            text = re.sub(r"(?m)^ *- section: .*\n *contents:\n(?! {10})", "", text)
        yield (
            name,
            re.sub(rf"\[([^\]]+)\]\((?:\.\./|/)?((?:{left_out})[^)#]*)[^)]*\)", r"\1 (RAG Logbook's `\2`)", text),
        )


def _create(path: Path, text: str) -> bool:
    if path.exists() or path.is_symlink():
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
        try:
            path.write_text(text, encoding="utf-8", newline="\n")
        except BaseException:
            path.unlink()  # or half a file would be kept as the user's the next time
            raise
    except OSError as error:
        cause = "a file stands where its folder should be" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"{path}: can't be written: {cause}.") from None
    return True
