"""Training examples that join the public sets' real questions and answers in new ways."""

import re
from collections import defaultdict
from pathlib import Path
from random import Random

import invented
from invented import ENGLISH, Examples, asserting, reply
from public import Example, Row, asked, nearest_reference, said, some, training_rows

from rag.judges.local.text import overlap, sentences

# The sets don't label refusals, so the plainest are found by their wording, and doubtful rows are left out.
DECLINING = re.compile(
    r"(?i)(couldn.t|could not|unable to|cannot) (find|provide|answer|determine)|not possible to determine|"
    r"(not|n.t) (have|provide|mention|contain|specify) (any |enough |specific )*(information|access|the|a\b)|"
    r"no information"
)
GOES_ON = re.compile(r"(?i)however|\bbut (?!I)|although")
OF_ITSELF = re.compile(
    r"(?i)\b(I|me|sorry|hope|please|sure|here|text|context|passages?|article|information|data|question|summary)\b|[?:]"
)


def real_refusals(rows: list[Row], rng: Random) -> Examples:
    for row in rows:
        if not DECLINING.search(said(row)[:220]):
            continue
        reference = rng.choice(["", nearest_reference(row)])
        if row["correct"] and overlap(nearest_reference(row), said(row), row["question"]) > 0.6:
            yield reply(asked(row), said(row), reference, True)
        elif not row["correct"] and not GOES_ON.search(said(row)):
            yield reply(asked(row), said(row), reference, False, True)


def real_answers(rows: list[Row], rng: Random) -> Examples:
    """Right and wrong answers, some beside a caveat, and refusals of the same questions."""
    plain = [row for row in rows if not OF_ITSELF.search(row["answer"]) and not DECLINING.search(row["answer"])]
    for correct in (True, False):
        for row in some(rng, [row for row in plain if row["correct"] == correct and said(row).strip()], 260):
            question, answer, reference = asked(row), said(row), rng.choice(["", *[nearest_reference(row)] * 2])
            topic = rng.choice(["this", "that", row["question"].rstrip("?")[:90]])
            if rng.random() < 0.3:
                answer = invented.hedged(rng, ENGLISH, question, topic, answer)
            if reference or correct:
                yield reply(question, answer, reference, correct)
            if rng.random() < 0.25:
                yield reply(question, invented.refusal(rng, ENGLISH, question, topic), reference, False, True)


def long_references(rows: list[Row], rng: Random) -> Examples:
    """One system's right answer, with all that it adds, is the reference for the others'."""
    groups = defaultdict(list)
    for row in rows:
        groups[row["group"]].append(row)
    found = []
    for group in groups.values():
        right = [row for row in group if row["correct"] and overlap(nearest_reference(row), said(row)) == 1]
        full = [row for row in right if 60 < len(said(row)) < 380 and not OF_ITSELF.search(said(row))]
        if not full:
            continue
        model = rng.choice(full)
        same = [row for row in right if row is not model and overlap(nearest_reference(model), said(row)) == 1]
        wrong = [row for row in group if not row["correct"] and overlap(nearest_reference(model), said(row)) < 1]
        wrong = [row for row in wrong if not DECLINING.search(said(row))]
        if same and wrong:
            chosen = (rng.choice(same), rng.choice(wrong))
            found.append([reply(asked(row), said(row), said(model), row["correct"]) for row in chosen])
    for both in some(rng, found, 330):
        yield from both


def real_claims(rows: list[Row], rng: Random) -> Examples:
    texts = [text for row in some(rng, rows, 1500) for text in sentences(said(row))]
    for text in some(rng, [text for text in texts if 3 < len(text) < 200 and not OF_ITSELF.search(text)], 600):
        opening = rng.choice(ENGLISH["frames"] + ENGLISH["caveats"]).format(t="this") if rng.random() < 0.15 else ""
        yield asserting(invented.after(opening, text), text)


def examples(folder: Path, seed: int) -> list[Example]:
    rng = Random(seed)
    rows = training_rows(folder, "correct_evouna") + training_rows(folder, "correct_diverqa")
    found = [example for make in (real_refusals, real_answers, long_references) for example in make(rows, rng)]
    prose = (
        training_rows(folder, "grounded_ragtruth") + training_rows(folder, "correct_diverqa") + some(rng, rows, 1500)
    )
    return [*found, *real_claims(prose, rng)]
