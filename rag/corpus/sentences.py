"""Where sentences end."""

import itertools
import re

_END = re.compile(r"""(?<![.!?])[.!?]++["'”’)\]]*+[ \t]++(?=["'“‘(\[]?[A-Z0-9€$£À-Þ])|(?<!\s)\s*\n\s*|[。！？]""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:Mr|Mrs|Ms|Dr|Prof|St|Mt|Jr|Sr|vs|al|Fig|approx|e\.g|i\.e|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)|(?<![\w&°])[A-Z])$"
)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Spans that cover the text with no gaps. A line break ends a sentence too."""
    cuts = [0]
    for end in _END.finditer(text):
        before = text[max(cuts[-1], end.start() - 12) : end.start()]
        if end[0][0] != "." or not (_ABBREVIATION.search(before) or re.fullmatch(r"\s*\d{1,2}", before)):
            cuts.append(end.end())
    return [(start, stop) for start, stop in itertools.pairwise([*cuts, len(text)]) if start < stop]


def sentences(text: str) -> list[str]:
    return [sentence for start, end in sentence_spans(text) if (sentence := text[start:end].strip())]
