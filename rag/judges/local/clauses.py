"""Cut a sentence at the joints where both sides can stand alone. There is no parser, so a doubtful joint is left."""

import re

_CHANGE = (
    r"(?:increas|decreas|declin|dropp|eas|slow|remain|stay|climb|jump|doubl|improv|worsen|narrow|widen|weaken|"
    r"strengthen)ed(?= (?:to|by|from|at|in|\w+ly)\b|\W*$)"
)
# Words that are nearly always a clause's own verb. VERB adds those that may be a participle, a noun or a month.
_FINITE = (
    rf"(?:is|are|was|were|has|have|had|will|would|can|could|might|must|should|does|did|rose|fell|grew|took|gave|became|"
    rf"went|came|began|shrank|{_CHANGE})"
)
VERB = rf"(?:{_FINITE}|may|do|won|wrote|made|said|kept|left|held|spent|cut|\w{{3,}}ed)"
_SUBJECT = (
    r"(?:it|they|he|she|we|this|there|(?:the|its|their|his|her|in) [\w€$%'’ .-]{2,40}?|[\w€$'’-]+(?: [\w&'’-]+){0,2}?)"
)
# After a verb of saying, "that" is often left out.
_SUBORDINATOR = (
    r"\b(?:that|which|who|whose|when|where|if|because|as|since|although|after|before|how|why|what|whether|"
    r"said|says|thought|thinks|believe[sd]|warn(?:ed|s)|argue[sd])\b"
)
_NOUN = rf"(?!{_SUBORDINATOR}|to\b)[\w&'’-]+ "
_JOINT = re.compile(
    rf"(?P<shared>,? (?:and|but) (?=(?:also )?{_FINITE}\b))|"
    rf";\s+|,? (?:while|whereas) |, (?:and|but|yet) (?={_SUBJECT},? {VERB}\b)|"
    r" (?:and|but) (?=(?:it|they|he|she|that) )|"
    rf"(?P<bare> (?:and|but) (?=(?:{_NOUN}){{1,4}}{_FINITE}\b|the (?:{_NOUN}){{1,5}}{VERB}\b))"
)
_ASIDE = re.compile(rf"^([^,]{{2,60}}), (?:which|who) ({VERB}\b[^,]{{3,120}}), ({VERB}\b.*)")
_LEADING_NOUN = re.compile(rf"^(?:[^,]{{0,40}}, )?((?:[\w'’-]+ ){{1,6}}?)(?:also )?{VERB}\b")


def has_verb(text: str) -> bool:
    return bool(re.search(rf"\b{VERB}\b", text))


def subject_of(clause: str) -> str:
    """The few words before the first verb, or nothing."""
    noun = _LEADING_NOUN.match(clause)
    return noun[1].strip() if noun else ""


def clauses(sentence: str) -> list[str]:
    """The sentence's clauses, each with a subject."""
    found = []
    if (aside := _ASIDE.match(sentence)) and not has_verb(aside[1]):
        found.append(f"{aside[1]} {aside[2]}.")
        sentence = f"{aside[1]} {aside[3]}"
    start, carried = 0, ""
    for joint in _JOINT.finditer(sentence):
        left, right = carried + sentence[start : joint.start()], sentence[joint.end() :]
        subject = subject_of(left) if joint["shared"] else ""
        if joint["shared"] and (not subject or re.search(_SUBORDINATOR, left)):
            continue
        # In "because food and energy prices were low", the "and" joins two nouns.
        if joint["bare"] and not has_verb(re.split(rf"{_SUBORDINATOR}|,", left)[-1]):
            continue
        if _stands(left) and _stands(right):
            found.append(left.rstrip(",") + ".")
            start, carried = joint.end(), subject and subject + " "
    return [*found, carried + sentence[start:]]


def _stands(text: str) -> bool:
    closed = text.count("(") == text.count(")") and text.count("“") == text.count("”") and text.count('"') % 2 == 0
    return closed and len(text.split()) >= 2 and has_verb(text)
