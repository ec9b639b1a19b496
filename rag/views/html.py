"""Render the HTML templates, so that whatever a document, question or answer holds stays text."""

import re
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from rag.views import links

# Escaping HTML is not enough: Quarto reads shortcodes, code fences and Markdown before a browser sees the page.
ACTIVE = re.compile(r"[{}`$\\*@\[\]|~^\n]")
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def inert(value: object) -> Markup:
    """`value` as HTML text that neither a browser nor Quarto acts on. Markup passes unchanged."""
    if isinstance(value, Markup):
        return value
    text = str(escape(CONTROL.sub("", "" if value is None else str(value))))
    return Markup(ACTIVE.sub(lambda found: f"&#{ord(found[0])};", text))


def is_web_address(url: object) -> bool:
    """Only these become links: a record from elsewhere could hold a `javascript:` address."""
    return isinstance(url, str) and url.startswith(("https://", "http://"))


TEMPLATES = Environment(
    loader=PackageLoader("rag.views"),
    autoescape=True,
    finalize=inert,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals["links"] = links
TEMPLATES.tests["web_address"] = is_web_address


def render(template: str, **values: object) -> Markup:
    """A file of `templates/`, filled in. It needs `stylesheet()` once on the page."""
    return Markup(TEMPLATES.get_template(template).render(values))


def stylesheet() -> Markup:
    """The CSS for cards and tables."""
    return Markup(asset("views.css"))


def asset(name: str) -> str:
    """A stylesheet or script of `templates/`, as it stands."""
    return (files("rag.views") / "templates" / name).read_text(encoding="utf-8")


def styled(*parts: Markup) -> str:
    """The parts with their stylesheet, as a notebook's output needs them."""
    return str(render("styled.html", css=stylesheet(), parts=parts))
