"""Split a text into claims that can each be checked alone."""

import re

from rag.corpus.sentences import sentences
from rag.scoring.refusals import GIVEN, SOURCES, is_courtesy, refuses
from rag.scoring.words import content

_MARKS = re.compile(
    r"\[(?:\w+ )?\d+(?:[,–-] ?\d+)*\]|\((?:see |as |from |in |mentioned |stated |source:? )*(?:passages?|documents?|"
    r"sources?) ?\d[^)]*\)|"
    r"\*\*|__|`|^#+ |(?<=\])\(http[^)]*\)",
    re.IGNORECASE | re.MULTILINE,
)
_BULLET = re.compile(r"^(?:[-*•–]|\d{1,2}[.)]|step \d+[:.])\s+", re.IGNORECASE)
_HEADING = re.compile(r"^(?:[^\W\d][\w'’/-]* ?){1,4}: (?=[A-Z])")
_FRAME = re.compile(
    rf"^(?:(?:sure|certainly|however|additionally|in addition|also|furthermore|moreover|therefore|overall|finally|"
    rf"lastly|in (?:summary|conclusion|short)|so|unfortunately|but|and)[,!]? )+|"
    rf",? ?\b(?:based on|according to|as (?:stated|mentioned|described|noted) in) {GIVEN}(?:{SOURCES}|"
    rf"information)(?: (?:provided|given|above|in|the|passages?|\d+|and))*,?|"
    rf"^{GIVEN}{SOURCES}(?: \d)? (?:also )?(?:says?|states?|mentions?|suggests?|notes?|indicates?|explains?) that |"
    r"^(?:please note that|note:|on the other hand,|it is also mentioned that) |"
    r"^it(?: is|'s) (?:also )?(?:important|worth) (?:to note|noting) that ",
    re.IGNORECASE,
)
_REPORTING = re.compile(
    r"\b(?:he|she|the governor|the speaker|the author) (?:also |further )?(?:(?:said|says|thought|thinks|believe[sd]|"
    r"argue[sd]|warn(?:ed|s))(?: that)?|"
    r"(?:state|mention|note|report|explain|add|suggest|emphasi[sz]e|highlight|stress|indicate)(?:e?d|e?s) that) ",
    re.IGNORECASE,
)
_VERB = (
    r"(?:is|are|was|were|has|have|had|will|would|can|could|may|might|must|should|do|does|did|rose|fell|grew|took|gave|"
    r"made|said|became|kept|left|held|spent|\w{3,}ed)"
)
_SUBJECT = (
    r"(?:it|they|he|she|we|this|there|(?:the|its|their|his|her|in) [\w€$%'’ .-]{2,40}?|[\w€$'’-]+(?: [\w&'’-]+){0,2}?)"
)
_JOINT = re.compile(
    rf";\s+|,? (?:while|whereas) |, (?:and|but|yet) (?={_SUBJECT},? {_VERB}\b)| (?:and|but) (?=(?:it|they|he|she|that|"
    rf"the \w+) )"
)
_PRONOUN = re.compile(r"^(?:It|They|He|She)\b(?!['’]| (?:is|was) (?:\w+ ){1,2}(?:to|that)\b)", re.IGNORECASE)
_LEADING_NOUN = re.compile(rf"^(?:[^,]{{0,40}}, )?((?:[\w'’-]+ ){{1,6}}?)(?:also )?{_VERB}\b")
_OF_SOURCES = re.compile(r"(?i)^passages? \d.{0,30}\b(?:is|are|does|do) not\b|\brefer to the passages\b")
SHORT = 4


def without_sources(answer: str) -> str:
    """The answer less a closing line that names its sources."""
    return re.sub(r"\n\s*Sources?: [^\n]*\s*$", "", answer)


def split_claims(text: str) -> list[str]:
    """Compound sentences apart, pronouns resolved, list items kept, filler and refusals dropped."""
    claims: list[str] = []
    lead = subject = ""
    for line in _MARKS.sub("", without_sources(text)).splitlines():
        listed = bool(_BULLET.match(line := line.strip()))
        for sentence in sentences(line):
            sentence = _plain(re.sub(r"(?<=:) \d\.$", "", _BULLET.sub("", sentence)))
            if listed and len(sentence.partition(": ")[2].split()) > SHORT:
                sentence = _HEADING.sub("", sentence)
            if sentence.endswith(":"):
                lead = sentence.rstrip(":")
                continue
            if listed and len(sentence.split()) <= SHORT and lead and not is_courtesy(lead):
                sentence = f"{lead}: {sentence}"
            for clause in _clauses(sentence):
                if subject:
                    clause = _PRONOUN.sub(subject.replace("\\", ""), clause)
                if noun := _LEADING_NOUN.match(clause):
                    subject = "" if _PRONOUN.match(noun[1]) or not content(noun[1]) else noun[1].strip()
                claims.append(clause[0].upper() + clause[1:])
    claims = claims or ([lead] if content(lead) and not is_courtesy(lead) and not refuses(lead) else [])
    # "No. Rates fell." has one claim; a bare "No." has one too.
    return list(dict.fromkeys([claim for claim in claims if content(claim) - {"no"}] or claims[:1]))


def has_verb(text: str) -> bool:
    return bool(re.search(rf"\b{_VERB}\b", text))


def _plain(sentence: str) -> str:
    sentence = _FRAME.sub("", _FRAME.sub("", sentence).strip())
    return re.sub(r"\s+", " ", re.sub(r"\s+([.,])", r"\1", _REPORTING.sub("", sentence))).strip()


def _clauses(sentence: str) -> list[str]:
    if is_courtesy(sentence) or _OF_SOURCES.search(sentence) or sentence.endswith("?"):
        return []
    clauses, start = [], 0
    for joint in _JOINT.finditer(sentence):
        left, right = sentence[start : joint.start()], sentence[joint.end() :]
        if all(len(side.split()) >= 3 and has_verb(side) for side in (left, right)) and left.count("(") == left.count(
            ")"
        ):
            clauses.append(left.rstrip(",") + ".")
            start = joint.end()
    clauses.append(sentence[start:])
    clauses = [_plain(re.sub(r"^that ", "", clause)) for clause in clauses]
    return [clause for clause in clauses if re.search(r"\w", clause) and not refuses(clause)]
