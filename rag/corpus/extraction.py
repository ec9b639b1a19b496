"""Take a speech's text out of the publisher's page or PDF."""

import io
import re

BLOCKS = ["p", "li", "h1", "h2", "h3", "h4", "h5", "h6", "div", "tr", "blockquote"]


def page_text(html: bytes) -> str:
    """The paragraphs of the page's #cmsContent element, or "" if it has none."""
    from bs4 import BeautifulSoup

    content = BeautifulSoup(html, "html.parser").find(id="cmsContent")
    if content is None:
        return ""
    # Only blocks part the text: inline elements cut words and numbers in two.
    for block in content.find_all(BLOCKS):
        block.insert_before("\0")
        block.insert_after("\0")
    for gap in content.find_all(["br", "td", "th"]):
        gap.insert_after(" ")
    paragraphs = (" ".join(paragraph.split()) for paragraph in content.get_text().split("\0"))
    return "\n\n".join(filter(None, paragraphs))


def pdf_text(pdf: bytes) -> str:
    """The PDF's pages, or "" if they are images or have no character map. Raises ValueError if it is no PDF."""
    from pypdf import PdfReader

    try:
        text = "\n\n".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    except Exception as error:  # pypdf meets a damaged file with errors of many kinds
        raise ValueError(f"the PDF cannot be read ({error})") from error
    in_words = sum(map(len, re.findall(r"[^\W\d_]{2,}", text)))
    return text if in_words > len(text) / 2 else ""
