"""Split a text into claims that can each be checked alone."""

import re

from rag.corpus.sentences import sentences
from rag.judges.local.clauses import clauses, subject_of
from rag.judges.local.refusals import GIVEN, SOURCES, is_courtesy, refuses
from rag.judges.local.words import content
from rag.metrics.text import without_sources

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
    r"^(?:(?:please )?(?:note|keep in mind|bear in mind|remember) that|note:|on the other hand,) |"
    r"^it is also mentioned that |"
    r"^it(?: is|'s) (?:also )?(?:important|worth) (?:to note|noting) that ",
    re.IGNORECASE,
)
_REPORTING = re.compile(
    r"\b(?:he|she|the governor|the speaker|the author) (?:also |further )?(?:(?:said|says|thought|thinks|believe[sd]|"
    r"argue[sd]|warn(?:ed|s))(?: that)?|"
    r"(?:state|mention|note|report|explain|add|suggest|emphasi[sz]e|highlight|stress|indicate)(?:e?d|e?s) that) ",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"^(?:It|They|He|She)\b(?!['’]| (?:is|was) (?:\w+ ){1,2}(?:to|that)\b)", re.IGNORECASE)
_OF_SOURCES = re.compile(r"(?i)^passages? \d.{0,30}\b(?:is|are|does|do) not\b|\brefer to the passages\b")
SHORT = 4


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
                if noun := subject_of(clause):
                    subject = "" if _PRONOUN.match(noun) or not content(noun) else noun
                claims.append(clause[0].upper() + clause[1:])
    claims = claims or ([lead] if content(lead) and not is_courtesy(lead) and not refuses(lead) else [])
    # "No. Rates fell." has one claim; a bare "No." has one too.
    return list(dict.fromkeys([claim for claim in claims if content(claim) - {"no"}] or claims[:1]))


def _plain(sentence: str) -> str:
    sentence = _FRAME.sub("", _FRAME.sub("", sentence).strip())
    return re.sub(r"\s+", " ", re.sub(r"\s+([.,])", r"\1", _REPORTING.sub("", sentence))).strip()


def _clauses(sentence: str) -> list[str]:
    if is_courtesy(sentence) or _OF_SOURCES.search(sentence) or sentence.endswith("?"):
        return []
    parts = [_plain(re.sub(r"^that ", "", clause)) for clause in clauses(sentence)]
    return [part for part in parts if re.search(r"\w", part) and not refuses(part)]
