"""A reasoning model's thoughts, which come before its answer and are no part of it."""

import re

# A tag followed by one of these words is the subject of a sentence, as in "<think> tags hold the reasoning".
SPOKEN_OF = r" (?:is|and|or|tags?|tokens?|blocks?|opens|closes|starts|begins|ends|marks)\b"
OPENING = re.compile(rf"[\s\ufeff]*<(think|thinking)>(?!{SPOKEN_OF})", re.IGNORECASE)
ANY_OPENING = re.compile(r"<think(?:ing)?>", re.IGNORECASE)
CLOSING = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
LONE_CLOSING = re.compile(
    rf"""
    (?<![`(\[“‘]) (?<!\s["'])                   # not in quotes or brackets
    (?! (?<=[\w,:][ ]) </think> (?:[ ][a-z]|\s*\Z) )   # nor within a sentence, or its last word
    </think>
    (?! [.,;:)] | (?-x:{SPOKEN_OF}) )
    """,
    re.VERBOSE,
)


def without_reasoning(text: str) -> str:
    """The answer in a reply. It is empty if the model never finished thinking.

    Reasoning is a leading `<think>` block, or all that comes before a lone `</think>`: some chat templates, such as
    DeepSeek-R1's, open the block in the prompt. A text that only speaks of the tags is returned as it is.
    """
    start = 0
    while opening := OPENING.match(text, start):
        closing = CLOSING.search(text, opening.end())
        if not closing:
            return ""
        start = closing.end()
    if not start and (closing := LONE_CLOSING.search(text)):
        before = text[: closing.start()]
        in_code = before.count("```") % 2
        if not in_code and not ANY_OPENING.search(before):
            start = closing.end()
    return text[start:].strip() if start else text
