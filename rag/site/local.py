"""Keep the rendered site free of other people's servers."""

import re
from pathlib import Path

# Quarto adds RequireJS and jQuery from a CDN to any page with HTML output, in case it holds a widget. None does.
WIDGET_LOADERS = re.compile(
    r'<script src="https://[^"]*/(?:require|jquery)\.min\.js"[^>]*></script>\n?'
    r"|<script[^>]*>define\('jquery'.*?</script>\n?"
)


def remove_widget_loaders(site: Path) -> None:
    for page in site.rglob("*.html"):
        html, found = WIDGET_LOADERS.subn("", page.read_text(encoding="utf-8"))
        if found:
            page.write_text(html, encoding="utf-8", newline="\n")
