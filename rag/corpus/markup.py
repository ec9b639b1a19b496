"""Paragraphs and tables out of the markup of HTML, Word, PowerPoint, reStructuredText and MDX."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Dialect:
    """Which elements do what. `texts` are those whose text is the document's; None means all."""

    blocks: set[str]
    row: str
    cells: set[str]
    marks: dict[str, str]
    skipped: set[str]
    texts: set[str] | None = None


# Stand-ins until white space has been collapsed. XML forbids these characters, so no text holds them.
BLOCK, LINE = "\x01", "\x02"
HTML = Dialect(
    blocks={"p", "div", "li", "dt", "dd", "pre", "blockquote", "table", "caption", "figcaption", "hr", "address"}
    | {"section", "article", "aside", "header", "footer", "summary", *(f"h{level}" for level in range(1, 7))},
    row="tr",
    cells={"td", "th"},
    marks={"br": LINE},
    skipped={"head", "script", "style", "noscript", "template", "svg", "nav", "select", "button", "iframe"},
)
OFFICE = Dialect(
    blocks={"p", "tbl"},
    row="tr",
    cells={"tc"},
    marks={"br": LINE, "cr": LINE, "tab": " ", "noBreakHyphen": "-"},
    # A text box is stored twice, the second time as a fallback, and so is text that a tracked change moved.
    # A "fld" is a slide's number or date.
    skipped={"Fallback", "moveFrom", "del", "pPr", "fld"},
    texts={"t"},
)
RST = Dialect(
    blocks={"paragraph", "title", "subtitle", "literal_block", "doctest_block", "table", "term", "line", "caption"}
    | {"rubric", "attribution", "field_name", "field_body", "option_group", "math_block", "label"},
    row="row",
    cells={"entry"},
    marks={},
    skipped={"comment", "substitution_definition"},
)
SPHINX_ROLE = re.compile(r"\A:[\w:.-]+:`~?([^<]*).*`\Z", re.DOTALL)
SCRIPT = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"  # braces, up to three deep
JSX = re.compile(
    rf"""
      (?P<code> `[^`\n]++` )
    | </?(?:[A-Za-z][\w.-]*+(?=[\s/>]) (?:"[^"]*+"|{SCRIPT}|[^<>{{}}"])*+)?>   # a tag
    | \{{/\*[^{{}}]*\*/\}}                                                     # a comment
    """,
    re.VERBOSE,
)
CAPTION = re.compile(r'\s(?:title|label|caption)="([^"]*)"')


def without_jsx(mdx: str) -> str:
    """MDX as Markdown: no imports, exports or components' tags, and code blocks as they are."""
    from markdown_it import MarkdownIt

    def words(found: re.Match[str]) -> str:
        return found["code"] or "".join(f"{caption}\n" for caption in CAPTION.findall(found[0]))

    lines, parts, done = mdx.split("\n"), [], 0
    for block in MarkdownIt("commonmark").disable(["code", "html_block", "inline"]).parse(mdx):
        start, end = block.map or (0, 0)
        is_script = block.type == "paragraph_open" and lines[start].startswith(("import ", "export "))
        if block.type == "fence" or is_script:
            parts += [JSX.sub(words, "\n".join(lines[done:start])), *([] if is_script else lines[start:end])]
            done = end
    return "\n".join([*parts, JSX.sub(words, "\n".join(lines[done:]))])


def rst_text(source: str) -> str:
    """The prose, tables and code. No other file or address is opened, whatever the source includes."""
    from docutils import nodes
    from docutils.core import publish_doctree
    from lxml import etree

    settings = {"file_insertion_enabled": False, "raw_enabled": False, "syntax_highlight": "none"}
    quiet = {"report_level": 5, "halt_level": 5, "line_length_limit": len(source) * 8 + 1, "docinfo_xform": False}
    tree = publish_doctree(source, settings_overrides=settings | quiet)
    # docutils knows none of Sphinx's directives and roles, and keeps their source inside its complaints.
    for complaint in list(tree.findall(nodes.system_message)):
        kept = list(complaint.findall(nodes.literal_block)) if complaint["level"] > 2 else []
        complaint.parent.replace(complaint, kept)
    for role in list(tree.findall(nodes.problematic)):
        role.parent.replace(role, nodes.Text(SPHINX_ROLE.sub(r"\1", role.astext())))
    return flow(etree.fromstring(tree.asdom().toxml()), RST)


def flow(root: Any, dialect: Dialect) -> str:
    """A blank line between paragraphs, and each row of a table on a line: `| Fee | 40 |`."""
    paragraphs = []
    for block in "".join(_pieces(root, dialect)).split(BLOCK):
        lines = (" ".join(line.split()) for line in block.split(LINE))
        paragraphs.append("\n".join(line for line in lines if line.strip("| ")))
    return "\n\n".join(filter(None, paragraphs))


def _pieces(root: Any, dialect: Dialect) -> Iterator[str]:
    from lxml import etree

    # For each open element: whether it is in a row of data, where nothing may break the line, and whether in <pre>.
    states = [(False, False)]
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        tag = str(element.tag).rpartition("}")[2]
        if event == "end":
            in_row, _ = states.pop()
            if tag in dialect.cells:
                yield " | " if in_row else BLOCK
            elif tag in dialect.blocks:
                yield " " if in_row else BLOCK
            if dialect.texts is None and element is not root:
                yield _text(element.tail, *states[-1])
            continue
        in_row, verbatim = states[-1]
        if tag in dialect.skipped or element.get("hidden") is not None:
            walk.skip_subtree()
            states.append(states[-1])
            continue
        if tag == dialect.row and not in_row and _holds_data(element, dialect):
            in_row = True
            yield f"{LINE}| "
        elif tag in dialect.blocks or tag in dialect.marks:
            mark = dialect.marks.get(tag, BLOCK)
            yield " " if in_row and mark in (BLOCK, LINE) else mark
        states.append((in_row, verbatim or tag in ("pre", "literal_block", "doctest_block")))
        if dialect.texts is None or tag in dialect.texts:
            yield _text(element.text, *states[-1])


def _holds_data(row: Any, dialect: Dialect) -> bool:
    """A row of one cell, or one with a table inside, only lays out the page."""
    return len(row.findall("{*}tc") or row) > 1 and row.find(f".//{{*}}{dialect.row}") is None


def _text(text: str | None, in_row: bool, verbatim: bool) -> str:
    return (text or "").replace("\n", LINE if verbatim and not in_row else " ")
