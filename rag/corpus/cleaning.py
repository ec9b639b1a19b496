"""Turn untidy text into paragraphs of plain prose, and leave tidy text as it is."""

import re
import unicodedata

from rag.corpus.footnotes import drop_footnote_marks
from rag.corpus.layout import is_hard_wrapped, unwrap
from rag.corpus.pages import drop_page_furniture

CHARACTERS = str.maketrans(
    {"\ufb00": "ff", "\ufb01": "fi", "\ufb02": "fl", "\ufb03": "ffi", "\ufb04": "ffl"}
    | {"\f": "\n\n", "\u2029": "\n\n", "\v": "\n", "\x85": "\n", "\u2028": "\n"}
    | dict.fromkeys("\xa0\u2002\u2003\u2007\u2009\u200a\u202f", " ")
)
INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u2060\ufeff\ue000-\uf8ff]")
LOST_LIGATURE = re.compile(r"\0(?=[a-z])")
# In English the letters that follow tell "fl" from "fi": (fl)ood, in(fl)ation, but (fi)scal, quanti(fi)able.
AFTER_FL = re.compile(r"[ouy]|a(?!bl|t\b|sco|n[ct]\b|nce)|i(?:ct|ght|p|ck|er|es)|e(?:ct|x|e|dg|sh|w)")
CODE_BLOCK = re.compile(r"(^```.*?^```[^\n]*)", re.MULTILINE | re.DOTALL)


def clean(text: str) -> str:
    """Mend the faults of text taken from PDFs and web pages. Cleaning twice changes nothing more."""
    while (cleaned := _clean_once(text)) != text:
        text = cleaned
    return text


def _clean_once(text: str) -> str:
    parts = CODE_BLOCK.split(_mend_characters(text))
    parts[::2] = [_clean_prose(prose) for prose in parts[::2]]
    return "\n\n".join(part for part in parts if part)


def _mend_characters(text: str) -> str:
    text = re.sub(r"\r+\n|\r", "\n", text).translate(CHARACTERS)
    text = LOST_LIGATURE.sub(lambda nul: "fl" if AFTER_FL.match(nul.string, nul.end()) else "fi", text)
    return unicodedata.normalize("NFC", INVISIBLE.sub("", text))


def _clean_prose(text: str) -> str:
    lines = [re.sub(r"(?<=\S) {2,}", " ", line.rstrip()) for line in text.split("\n")]
    if is_hard_wrapped(lines):
        lines = unwrap(drop_page_furniture(lines))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
    return drop_footnote_marks(text)
