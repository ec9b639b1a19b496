"""Tell a refusal from an answer. A refusal speaks of the assistant or its sources; an answer, of the world."""

import re

from rag.corpus.sentences import sentences

SOURCES = (
    r"(?:passages?|contexts?|documents?|documentation|texts?|extracts?|excerpts?|sources?|articles?|speech(?:es)?|"
    r"materials?|knowledge base|corpus|search results?|transcripts?|snippets?|chunks?)"
)
GIVEN = r"(?:(?:the|these|those|this|my|your|any|provided|given|above|available|retrieved|supplied|current|of) )*"
_TELL = (
    r"(?:say|said|state|mention|specif|provid|contain|includ|give|discuss|address|cover|indicat|explain|offer|detail|"
    r"answer|describ|refer|appear|seem|have|hold|tell|name|list|report|identif|quot|touch|go into|support|disclos|"
    r"reveal|show|cite|put|relate|make)"
)
_KNOW = (
    r"(?:know|have|find|found|see|answer|say|tell|help|provide|give|determine|locate|confirm|verify|sure|certain|able|"
    r"aware|comment|speculate|guess|recall|identify|access|in a position|assist|list|name|offer|compare|respond|"
    r"work|make|come across|possess|supply|share|state|quote|familiar|given|retrieve|pin|establish|confident)"
)
_WAYS = [
    rf"\bi(?: \w+ly| just| still| therefore)? (?:do|did|can|could|would|have|am|was|will)(?: rather)? ?not "
    rf"(?:\w+ly |seem to |want to |been |be )?{_KNOW}",
    rf"(?:^|\b(?:i am|i was|it is) )(?:\w+ly |therefore )?(?:unable|not able|not possible|"
    rf"impossible) to (?:\w+ly )?{_KNOW}",
    r"\bthere is no way to (?:tell|know|answer|say|determine)\b",
    r"\bi\b.{0,45}\b(?:have|found|see|find|got) (?:no|nothing)\b|\bi (?:lack|am unsure|wish i could)\b",
    r"\bi (?:have to|must|will|will have to) (?:pass|decline)|\bi would (?:only |just )?be guessing",
    r"\bnot something (?:i|that i|the \w+) ",
    rf"\b{SOURCES}\b[^.;]{{0,50}}?(?:\b(?:do|does|did) not (?:\w+ly )?{_TELL}|\b(?:is|are) silent|\bnever {_TELL}|"
    rf"\b(?:says?|contains?|makes?|gives?|offers?|provides?|has|have|holds?|returned|sheds?) (?:no|nothing)\b|"
    rf"\bfails? to {_TELL}|\blacks?\b|\bomits?\b|\bleaves? \w+ out|\b(?:is|are) (?:insufficient|not enough|empty))",
    r"^(?:they|it|he|she|the (?:governor|speaker|author)) (?:do|does|did) not (?:\w+ly )?(?:mention|specify|"
    r"say|state|answer|discuss)\b(?! that \w+ \w+)",
    rf"\b(?:data|information) (?:provided|given|available|retrieved) (?:do|does|did) not (?:\w+ly )?{_TELL}",
    rf"^we (?:do|did|can|could) ?not {_KNOW}\b.{{0,20}}\b(?:answer|information)\b|\bi do not understand\b",
    rf"\b{SOURCES} (?:is|are) (?:irrelevant|not relevant)|^nothing (?:relevant|was (?:found|retrieved))",
    r"\b(?:outside|beyond) (?:of )?my (?:area|expertise|remit|abilit)",
    rf"\b(?:none of|nothing in|nowhere in|neither of|neither) {GIVEN}(?:{SOURCES}|what)",
    rf"(?:^|\breturned )(?:there (?:is|are|was|were) )?no (?:relevant |matching |such )?(?:{SOURCES}|results|answer)\b",
    rf"\b(?:no|not enough|insufficient|not sufficient|nothing|too little)\b.{{0,70}}\b(?:in|from|"
    rf"within) {GIVEN}{SOURCES}",
    r"^(?:there (?:is|was) )?(?:no|not enough|insufficient|not sufficient) (?:\w+ )?(?:information|mention|context|"
    r"details?|data|figure)\b(?! and)(?:[^,]*$|.*\b(?:to answer|provided|given|here)\b)",
    rf"(?:\b|can)not (?:\w+ly |be |seem to be |appear to be )?(?:mentioned|specified|stated|covered|addressed|"
    rf"provided|given|"
    rf"discussed|found|included|answered|disclosed|contained|appear)(?: anywhere| here)?"
    rf"(?: (?:in|by|from|within) {GIVEN}(?:{SOURCES}|information|what)|\W*$)",
    rf"\b(?:not (?:seem to be )?(?:available|clear|present)|unclear|unavailable|missing|absent) "
    rf"(?:here|to me|(?:in|from) {GIVEN}(?:{SOURCES}|what))",
    r"^(?:that|this|the) (?:\w+ )?(?:information|detail|answer) is (?:not available|unavailable|unknown)",
    rf"\b(?:not in|unrelated to|not related to|outside|beyond) (?:the scope |what )?{GIVEN}(?:{SOURCES}|knowledge|i )",
    r"\bcan ?not be (?:answered|determined|established|inferred|provided based)|\b(?:outside|beyond|out of) (?:the |"
    r"my )?scope\b"
    r"(?:\W*$| of (?:what|my|the (?:provided|given|available)))|\bis unanswerable",
    r"^\W*(?:unanswerable|unknown|n/?a|no idea|not sure|none found|empty response|(?:do not|can ?not) (?:know|say)|"
    r"no_answer|can ?not (?:determine|tell|answer)|hard to say|no clue|none mentioned.*|unknown \(.*)(?:\W*$|, sorry)",
]
_REFUSAL = re.compile("|".join(_WAYS), re.IGNORECASE)
_COURTESY = re.compile(
    r"\W*(?:(?:sure|certainly|of course|sorry|apologies|unfortunately|okay|hmm|(?:great|good) question|"
    r"thanks?(?: you)?|"
    r"i (?:am )?(?:sorry|afraid|apologi[sz]e))\W*$|(?:i )?hope (?:this|that)|let me know|feel free|"
    r"please (?:let|feel|provide|try|consult|rephrase|share|ask)|if you (?:have (?:any|more|other|further)|would like)|"
    r"(?:would|do) you (?:like|want)|you (?:may|might) (?:want|wish) to (?:check|consult|try)|is there anything|"
    r"i can (?:\w+ly )?(?:help|answer)|i (?:am sorry to hear|apologi[sz]e for|understand (?:that )?you)[^,;:]*$|"
    r"(?:please |always )?consult (?:with )?(?:a|an|your) [^,;:]*$|"
    r"i (?:would )?(?:recommend|suggest) (?:check|consult|contact|look)|i (?:am|would be) (?:happy|glad)|"
    r"thanks? (?:you )?for|here (?:is|are) (?:the|a|some|how|what)\b[^:]*$|sources?:)",
    re.IGNORECASE,
)
_APOLOGY = re.compile(r"^.{0,25}\b(?:sorry|apologi\w+|afraid|unfortunately)\b,? (?:but )?", re.IGNORECASE)
_TURN = re.compile(r"\b(?:but|however|that said|though|although)\b,? |; ", re.IGNORECASE)
_ABOUT_SOURCES = re.compile(rf"\b(?:{SOURCES}|you|i|they (?:only|do)|it (?:only|does)|only)\b", re.IGNORECASE)
_REPORTS = re.compile(r"\b(?:say|state|mention|note|show|suggest|indicate|explain)s? that\b")
_CONTRACTIONS = {"can't": "can not", "won't": "will not", "n't": " not", "'m": " am", "'d": " would", "'ve": " have"}
_CONTRACTIONS |= {"'ll": " will", "there's": "there is", "it's": "it is", "that's": "that is"}


def _plain(sentence: str) -> str:
    text = sentence.lower().replace("’", "'").replace("*", "")
    for short, full in _CONTRACTIONS.items():
        text = text.replace(short, full)
    return re.sub(rf"^(?:based on|according to|from) {GIVEN}(?:{SOURCES}|information)[^,]{{0,30}}, ", "", text.strip())


def refuses(sentence: str) -> bool:
    return bool(_REFUSAL.search(_APOLOGY.sub("", _plain(sentence))))


def is_courtesy(sentence: str) -> bool:
    return bool(_COURTESY.match(_plain(sentence)))


def declines(answer: str) -> bool:
    """Whether no answer is given. An answer with a caveat, before it or after it, is an answer."""
    parts = [part for part in sentences(answer) if re.search(r"\w", part) and not is_courtesy(part)]
    clauses = [clause for part in parts for clause in _TURN.split(_APOLOGY.sub("", part)) if clause.strip()]
    first = next((n for n, clause in enumerate(clauses) if refuses(clause)), None)
    if first is None:
        return not parts
    if any(_tells(clause) or _REPORTS.search(clause) for clause in clauses[:first]):
        return False
    text = " ".join(parts)
    turn = _TURN.search(text, text.find(clauses[first]) + len(clauses[first]))
    return not turn or refuses(rest := sentences(text[turn.end() :] + ".")[0]) or not _tells(rest)


def _tells(clause: str) -> bool:
    return bool(re.search(r"\d", clause)) or not _ABOUT_SOURCES.search(_plain(clause))
