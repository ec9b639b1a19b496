"""Training examples that are right in part: half a claim's evidence, half an answer, a method with no result."""

import re
import tomllib
from pathlib import Path
from random import Random

import invented
import public
from draws import name
from invented import ENGLISH, Examples, asserting, cells, facts, reply
from public import Example, Row, asked, nearest_reference, said, some, support, training_rows

from rag.judges.local.claims import without_citations
from rag.judges.local.evidence import pieces, window
from rag.judges.local.text import overlap, terms, weight

PHRASES = tomllib.loads((invented.FOLDER / "long.toml").read_text(encoding="utf-8"))
OF_THE_SOURCES = re.compile(
    r"(?i)^(?:\w+, )?(?:the (?:given |provided )?passages?|they|passage \d) (?:do|does)(?: not|n't) |"
    r"^unable to answer|^for more (?:information|details)|^(?:sure|I hope|let me know)\b"
)


def claims_of(row: Row) -> list[tuple[str, list[public.Span]]]:
    """The answer's sentences as the judge would check them. Marked words keep their places only in unchanged ones."""
    found = []
    for text, spans in public.ragtruth_sentences(row):
        plain = re.sub(r"^(?:[-*•]|\d{1,2}\.) +", "", without_citations(text))
        marked = [text[a:b].strip() for a, b in spans]
        places = [(at, at + len(part)) if (at := plain.find(part)) >= 0 else (0, len(plain)) for part in marked]
        found.append((plain, places))
    return found


def answers_to_questions(rows: list[Row], rng: Random) -> Examples:
    """Real answers over retrieved passages. The few unsupported sentences are shown twice."""
    claims = [(row, text, spans) for row in rows for text, spans in claims_of(row) if not OF_THE_SOURCES.search(text)]
    right = sorted((c for c in claims if not c[2]), key=lambda c: overlap(c[1], " ".join(c[0]["contexts"])))
    chosen = [claim for claim in claims if claim[2]] * 2 + right[:240] + some(rng, right[240:], 120)
    for row, text, spans in chosen:
        yield support(row["question"], text, window(text, row["question"], row["contexts"]), not spans, spans)
    for _, text, _ in some(rng, [claim for claim in claims if not re.search(r"(?i)passage", claim[1])], 200):
        yield asserting(text, text)
    for text in sorted({text for row in rows for text, _ in claims_of(row) if OF_THE_SOURCES.search(text)}):
        if not re.search(r"(?i)\bbut\b|however,.*however", text):
            yield asserting(text)


def half_the_evidence(rows: list[Row], rng: Random, count: int) -> Examples:
    """A supported claim, with and without the one sentence that bears out a part of it."""
    found = []
    for row in rows:
        question = row["question"] if row["task"] == "qa" else ""
        for text, spans in claims_of(row):
            evidence = window(text, question, row["contexts"])
            if spans or len(text) > 260 or overlap(text, evidence) < 0.7:
                continue
            parts = [piece for passage in row["contexts"] for piece in pieces(passage)]
            for needed in some(rng, [piece for piece in parts if piece in evidence], 3):
                rest = window(text, question, ["\n".join(piece for piece in parts if piece != needed)])
                lost = {term for term in terms(text) & terms(needed) - terms(f"{rest} {question}") if len(term) > 3}
                if weight(frozenset(lost)) >= 3 and overlap(text, rest) >= 0.5:
                    words = [word.span() for word in re.finditer(r"\w+", text) if terms(word[0]) & lost]
                    found.append([support(question, text, evidence, True), support(question, text, rest, False, words)])
                    break
    for both in some(rng, found, count):
        yield from both


def half_an_answer(rows: list[Row], rng: Random) -> Examples:
    """Two real questions asked as one. An answer to one of them is wrong, unless only that one was asked."""
    rows = [row for row in rows if row["correct"] and 25 < len(said(row)) < 150 and len(row["question"]) < 90]
    rows = [row for row in rows if overlap(nearest_reference(row), said(row)) == 1]
    for one, other in (rng.sample(rows, 2) for _ in range(110)):
        question = f"{asked(one).rstrip('?')}{rng.choice([', and ', ' and ', '? '])}{other['question'].rstrip('?')}?"
        short = f"{nearest_reference(one)}; {nearest_reference(other)}"
        reference, half = rng.choice([short, f"{said(one)} {said(other)}"]), rng.choice([one, other])
        yield reply(question, said(half), reference, False)
        yield reply(*rng.choice([(question, f"{said(one)} {said(other)}"), (asked(half), said(half))]), reference, True)


def long_replies(rng: Random) -> Examples:
    """A reply that explains how one would find the answer declines. The same reply with the answer does not."""
    if rng.random() < 0.3:
        question, *wordings, topic = cells(rng.choice(ENGLISH["more"]["polar"]).replace("{x}", name(rng)))
        stated, right = rng.choice([wordings[:2], wordings[2:]])
        aside = rng.choice(ENGLISH["more"]["neutral"])
        yield reply(question, invented.refusal(rng, ENGLISH, question, topic), rng.choice([stated, ""]), False, True)
    else:
        fact, other, *_ = facts(rng, ENGLISH)
        question, stated, right, topic, aside = fact.question, fact.stated, fact.right, fact.topic, other.stated
    opening, method, closing, turn = (rng.choice(PHRASES[part]).format(t=topic) for part in PHRASES)
    middle = rng.choice([method, method, f"It does say this: {aside}", f"{aside} {method}"])
    reference, gap = rng.choice([stated, stated, ""]), rng.choice([" ", "\n\n"])
    yield reply(question, gap.join([opening, middle, closing]), reference, False, True)
    if rng.random() < 0.6:
        yield reply(question, gap.join([opening, middle, f"{turn} {right}"]), reference, True)


def examples(folder: Path, seed: int) -> list[Example]:
    rng = Random(seed)
    answers = [row for row in public.question_answering(folder) if public.trains_on_answer(row)]
    summaries = [row for row in training_rows(folder, "grounded_ragtruth") if row["task"] == "summary"]
    return [
        *answers_to_questions(answers, rng),
        *half_the_evidence(answers, rng, 150),
        *half_the_evidence(summaries, rng, 250),
        *half_an_answer(training_rows(folder, "correct_evouna"), rng),
        *(example for _ in range(220) for example in long_replies(rng)),
        *(example for make in (invented.lists, invented.two_parts) for _ in range(60) for example in make(rng)),
    ]
