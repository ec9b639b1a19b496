"""The reasons for dropping a generated question. The cheap ones are tried first."""

import itertools
import re
from collections.abc import Callable

import numpy as np

from rag.config import Settings
from rag.corpus import Corpus
from rag.experiments import words
from rag.experiments.generate.facts import explains, subject_of
from rag.experiments.generate.record import Candidate
from rag.judges.scoring import make_judge, score_items
from rag.models.encoders import embed, extracts
from rag.records.schema import Chunk, Item
from rag.runner.workspace import Workspace
from rag.systems.pipeline.system import PipelineSystem

ANSWERABILITY_MODEL = "deepset/roberta-base-squad2"
UNREADABLE = "no question and answer were written"
RAMBLES = "it asks two things, or rambles"
NEEDS_CONTEXT = "it can't stand alone"
GIVES_AWAY = "it gives its answer away"
UNSUPPORTED = "its passage doesn't support its answer"
REPEATS = "it repeats another"
ONE_PASSAGE = "it needs only one passage"
ANSWERED = "the corpus answers it"
UNJUDGED = "the judge failed on it"
SAME_QUESTION = 0.9
SURE, SURE_OF_REASON = 6.0, 3.0  # of the answerability model's margin, which is lower for a long span
LONGEST = 26
# A small model's inventions slip past the judge, so most words of its question and answer must be the passage's.
OF_QUESTION, OF_ANSWER = 0.55, 0.75
_SECOND_QUESTION = re.compile(r"\band (?:what|how|why|which|who|when|where)\b")
_POINTS = re.compile(
    r"\b(?:(?:the|that|given|provided) (?:text|passage|sentence|statement|context|excerpt|extract|paragraph|article|"
    r"document|speaker|author|writer|information|quote|following)s?\b(?! of)|here|above\W*$|mentioned|described|"
    r"referred to|discussed|this|these|those|you|your|we|our|(?-i:us))\b",
    re.IGNORECASE,
)
_BARE_NOUN = re.compile(
    r"\b[Tt]he (?:new |main |two )?(?:reform|analysis|change|[Ff]orum|nation|report|review|measure|framework|"
    r"polic(?:y|ie)|approach|proposal|plan|stud(?:y|ie)|survey|research|project|initiative|programme|process|"
    r"situation|decision|event|conference|committee|group|story|character|man|woman|company|organi[sz]ation|"
    r"countr(?:y|ie)|period|work|issue)s?\b(?! (?:(?:of|in|on|to|for|by|that|which|between)\b|[\"“A-Z]))|"
    r"\bthe (?:first|second|latest|last) set\b|\[\w+\]"
)
_VAGUE = re.compile(
    r"(?i)^what (?:is|was|are) (?:crucial|important|essential|necessary|needed|key|an example|"
    r"the (?:\w+ )?(?:focus|perspective))\b"
)
_WANTS_FIGURE = re.compile(
    r"(?i)\bhow (?:many|much|long|old)\b|^when\b|\bwhat (?:percentage|proportion|share|year|date)\b|"
    r"^what (?:is|was) the (?:\w+ ){0,3}(?:rate|percentage|number|amount|size)\b"
)
_FRACTION = re.compile(r"(?i)\b(?:half|thirds?|quarters?|fifths?|tenths?|doubled?|\w+fold)\b")
_PRONOUN = re.compile(r"\b(?:he|she|they|him|them|his|her|their|its)\b", re.IGNORECASE)


def needs_context(question: str) -> bool:
    """Whether it points at a text that the system won't see, or names nothing to look for."""
    pronoun = _PRONOUN.search(question)
    dangling = pronoun and len(words.content(question[: pronoun.start()])) < 2
    points = any(pattern.search(question) for pattern in (_POINTS, _BARE_NOUN, _VAGUE))
    return bool(points or dangling) or len(words.content(question)) < 3


def rambles(question: str) -> bool:
    return len(question.split()) > LONGEST or bool(_SECOND_QUESTION.search(question))


def gives_away(question: str, answer: str) -> bool:
    return not words.content(answer) - words.content(question) - {"no"}


def lacks_figure(question: str, answer: str) -> bool:
    """Whether it asks how much or when, and the answer adds neither."""
    given = words.figures(answer) - words.figures(question) or words.months(answer) or _FRACTION.search(answer)
    return bool(_WANTS_FIGURE.search(question)) and not given


class Filters:
    """Each method sets `dropped` on the candidates that fail, and returns the rest."""

    def __init__(self, workspace: Workspace, settings: Settings, corpus: Corpus) -> None:
        self.workspace, self.settings, self.corpus, self.cache = workspace, settings, corpus, workspace.cache
        self.judge = make_judge(settings.judge, self.cache)
        self._kept: list[np.ndarray] = []

    def embed(self, texts: list[str]) -> np.ndarray:
        return embed(self.settings.judge.embedder, texts, self.cache, query=True)

    def passages(self, row: Candidate) -> list[str]:
        return [self.corpus.documents[place.document].text[place.start : place.end] for place in row.citations]

    def by_wording(self, rows: list[Candidate]) -> list[Candidate]:
        rows = _unless(rows, UNREADABLE, lambda row: not row.question or not (row.answer or not row.citations))
        rows = _unless(rows, NEEDS_CONTEXT, lambda row: needs_context(row.question))
        return _unless(rows, GIVES_AWAY, self._gives_away)

    def by_reading(self, rows: list[Candidate]) -> list[Candidate]:
        """For single facts. Given the question alone, the answerability model must find that answer in the passage."""
        rows = _unless(rows, RAMBLES, lambda row: rambles(row.question))
        rows = _unless(rows, UNSUPPORTED, lambda row: self._strays(row) or lacks_figure(row.question, row.answer))
        read = extracts(
            ANSWERABILITY_MODEL, [(row.question, " ".join(self.passages(row))) for row in rows], self.cache, "Reading"
        )
        for row, (margin, span) in zip(rows, read, strict=True):
            new = words.content(span) - words.content(row.question)
            sure = SURE_OF_REASON if explains(" ".join(self.passages(row))) else SURE
            if margin < sure or (new and words.coverage(new, words.content(row.answer)) < 0.5):
                row.dropped = UNSUPPORTED
            elif _echoes(row.question, span) and not words.figures(span) - words.figures(row.question):
                row.dropped = GIVES_AWAY
        return _left(rows)

    def by_support(self, rows: list[Candidate]) -> list[Candidate]:
        for row, supported in zip(rows, self._supported([(row, self.passages(row)) for row in rows]), strict=True):
            row.dropped = "" if supported else UNSUPPORTED
        return _unless(rows, UNJUDGED, lambda row: bool(row.judge_error))

    def by_hops(self, rows: list[Candidate]) -> list[Candidate]:
        alone = [(row, [passage]) for row in rows for passage in self.passages(row)]
        for (row, _), supported in zip(alone, self._supported(alone), strict=True):
            row.dropped = ONE_PASSAGE if supported else row.dropped
        return _unless(rows, UNJUDGED, lambda row: bool(row.judge_error))

    def by_novelty(self, rows: list[Candidate]) -> list[Candidate]:
        """Against all that this has let through before."""
        for row, vector in zip(rows, self.embed([row.question for row in rows]), strict=True):
            if any(vector @ other >= SAME_QUESTION for other in self._kept):
                row.dropped = REPEATS
            else:
                self._kept.append(vector)
        return _left(rows)

    def by_absence(self, rows: list[Candidate]) -> list[Candidate]:
        """A doubt counts against the question: any of the nearest chunks in which an answer is found."""
        plain = self.settings.retrieval.model_copy(update={"mode": "hybrid", "top_k": 5, "route": False, "window": 0})
        settings = self.settings.model_copy(update={"retrieval": plain})
        engine = PipelineSystem(settings, self.workspace).query_engine(self.corpus, may_decline=False)

        def answered(row: Candidate) -> bool:
            pairs = ([(row.question, chunk.text)] for chunk in engine.chunks(row.question))
            return any(extracts(ANSWERABILITY_MODEL, pair, self.cache)[0].margin > 0 for pair in pairs)

        return _unless(_unless(rows, RAMBLES, lambda row: rambles(row.question)), ANSWERED, answered)

    def _subject(self, row: Candidate) -> str:
        return subject_of(self.corpus.documents[row.citations[0].document])

    def _gives_away(self, row: Candidate) -> bool:
        """The subject counts as part of the question, since it may be put in front."""
        return bool(row.citations) and gives_away(f"{self._subject(row)} {row.question}", row.answer)

    def _strays(self, row: Candidate) -> bool:
        source, written = " ".join([self._subject(row), *self.passages(row)]), f"{row.question} {row.answer}"
        known, asked = words.content(source), words.content(row.question)
        if words.names(written) - known - words.initials(source) or words.figures(written) - words.figures(source):
            return True
        said = words.content(row.answer) - asked
        return words.coverage(asked, known) < OF_QUESTION or words.coverage(said, known) < OF_ANSWER

    def _supported(self, cases: list[tuple[Candidate, list[str]]]) -> list[bool]:
        items = [
            Item(
                id="draft",
                question=row.question,
                answer=row.answer,
                chunks=[Chunk(document="", text=text) for text in texts],
            )
            for row, texts in cases
        ]
        score_items(items, self.judge, ["faithfulness"], label=False)
        for (row, _), item in zip(cases, items, strict=True):
            row.judge_error = row.judge_error or item.judge_error
        return [item.scores["faithfulness"] == 1 for item in items]


def _echoes(question: str, span: str) -> bool:
    """Whether half of the span is the question's own words, or a phrase in it is."""
    asked, said = (set(itertools.pairwise(words.tokens(text))) for text in (question, span))
    phrase = any(words.FUNCTION_WORDS.isdisjoint(pair) for pair in asked & said)
    return phrase or words.coverage(words.content(span), words.content(question)) >= 0.5


def _unless(rows: list[Candidate], reason: str, fails: Callable[[Candidate], bool]) -> list[Candidate]:
    for row in filter(fails, rows):
        row.dropped = reason
    return _left(rows)


def _left(rows: list[Candidate]) -> list[Candidate]:
    return [row for row in rows if not row.dropped]
