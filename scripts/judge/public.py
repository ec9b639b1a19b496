"""Training examples from the public labelled sets."""

import json
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer

from rag.judges.local import pairs
from rag.judges.local.evidence import window
from rag.judges.local.text import overlap, sentences, terms

Row = dict[str, Any]
Span = tuple[int, int]
# Whole sources that the network never sees. They show whether it fits the others too closely.
SET_ASIDE = ("correct_nq301", "grounded_wice")
CITATION = re.compile(r"\[\^?\d+\^?\]")


@dataclass
class Example:
    """A pair of texts, the right value of some outputs, and for a token output the stretches where it is true."""

    pair: pairs.Pair
    labels: dict[str, float]
    marks: dict[str, list[Span]] = field(default_factory=dict)
    start: int = 0  # where the marked part of the second text begins


def part(row: Row) -> str:
    """A group's part: 80% train the network, 10% calibrate it, and 10% are for published figures."""
    return {0: "tune", 1: "tune", 10: "test", 11: "test"}.get(int(row["group"], 16) % 20, "train")


def read(folder: Path, name: str) -> list[Row]:
    with (folder / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if row.get("task") != "qa"]


def question_answering(folder: Path) -> list[Row]:
    """RAGTruth's answers to questions, which `read` leaves out."""
    with (folder / "grounded_ragtruth.jsonl").open(encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if row["task"] == "qa"]


def trains_on_answer(row: Row) -> bool:
    """They are few, so half of their groups train the network, and the other half are for published figures."""
    return int(row["group"], 16) % 4 == 2


def training_rows(folder: Path, name: str) -> list[Row]:
    aside = {row["group"] for source in SET_ASIDE for row in read(folder, source)}
    return [row for row in read(folder, name) if part(row) == "train" and row["group"] not in aside]


def nearest_reference(row: Row) -> str:
    return max(row["references"], key=lambda reference: (overlap(reference, row["answer"]), len(reference) < 40))


def asked(row: Row) -> str:
    """Natural Questions have no capital and no question mark. Half are given them, so that neither matters."""
    question = row["question"].strip()
    return question if question.endswith("?") or len(row["answer"]) % 2 else f"{question[0].upper()}{question[1:]}?"


def said(row: Row) -> str:
    return CITATION.sub("", row["answer"])


def support(question: str, claim: str, evidence: str, supported: bool, wrong: list[Span] | None = None) -> Example:
    """`wrong` holds the claim's unsupported stretches, where they are known."""
    pair = pairs.support(question, claim, evidence)
    example = Example(pair, {"supported": supported})
    if (supported or wrong) and pair[1].endswith(claim):
        example.start = len(pair[1]) - len(claim)
        example.marks["unsupported"] = wrong or []
    return example


def some(rng: random.Random, found: list[Any], count: int) -> list[Any]:
    return rng.sample(found, min(count, len(found)))


def correctness(folder: Path, rng: random.Random) -> list[Example]:
    """Rows where word overlap misleads are few and teach most, so each kind has a quota."""
    found = []
    for name, quotas in (("correct_evouna", (1250, 450, 1000, 900)), ("correct_diverqa", (230, 170, 250, 170))):
        kinds = defaultdict(list)
        for row in training_rows(folder, name):
            kinds[row["correct"], overlap(nearest_reference(row), row["answer"]) > 0.6].append(row)
        for kind, quota in zip([(False, False), (False, True), (True, True), (True, False)], quotas, strict=True):
            for row in some(rng, kinds[kind], quota):
                pair = pairs.reply(asked(row), said(row), nearest_reference(row))
                found.append(Example(pair, {"correct": row["correct"]}))
    return found


def relevancy(folder: Path, rng: random.Random) -> list[Example]:
    return own_and_other(training_rows(folder, "correct_evouna") + training_rows(folder, "correct_diverqa"), rng, 750)


def own_and_other(rows: list[Row], rng: random.Random, count: int) -> list[Example]:
    """A question's own answer or reference, against the nearest other question's answer or a remark in passing."""
    rows = [row for row in rows if row["correct"] and 25 < len(row["answer"]) < 400 and len(row["question"]) < 200]
    rng.shuffle(rows)
    rows = list({row["group"]: row for row in rows}.values())
    vectors = TfidfVectorizer(stop_words="english").fit_transform(row["question"] for row in rows)
    closeness = (vectors @ vectors.T).toarray()
    found = []
    for n in some(rng, list(range(len(rows))), count):
        row, reference = rows[n], nearest_reference(rows[n])
        others = (rows[m] for m in (-closeness[n]).argsort(kind="stable"))
        wrong = said(next(other for other in others if overlap(reference, other["answer"]) < 0.3 and other is not row))
        asides = [text for text in sentences(said(row))[1:] if overlap(reference, text) == 0 and len(text) > 50]
        if asides and overlap(reference, sentences(said(row))[0]) == 1 and rng.random() < 0.6:
            wrong = rng.choice(asides)
        found.append(Example(pairs.reply(asked(row), reference if rng.random() < 0.3 else said(row)), {"relevant": 1}))
        found.append(Example(pairs.reply(asked(row), wrong), {"relevant": 0}))
    return found


def answers_as_evidence(folder: Path, rng: random.Random) -> list[Example]:
    """One system's right answer is the passage, and the reference or another system's wrong answer the claim."""
    groups = defaultdict(list)
    for row in training_rows(folder, "correct_evouna"):
        groups[row["group"]].append(row)
    found = []
    for rows in groups.values():
        right = [r for r in rows if r["correct"] and len(said(r)) > 80 and overlap(nearest_reference(r), said(r)) == 1]
        wrong = [r for r in rows if not r["correct"] and len(said(r)) < 130]
        if right and wrong and overlap(said(bad := rng.choice(wrong)), said(good := right[-1]), asked(bad)) < 0.5:
            evidence = window(nearest_reference(good), asked(good), [said(good)], 400)
            short = [said(r) for r in rows if r["correct"] and r is not good and overlap(said(r), evidence) > 0.9]
            claim = short[-1] if short and len(said(bad)) > 40 else nearest_reference(good)
            found.append([support(asked(good), claim, evidence, True), support(asked(bad), said(bad), evidence, False)])
    return [example for both in some(rng, found, 250) for example in both]


def ragtruth_sentences(row: Row) -> list[tuple[str, list[Span]]]:
    """Each sentence of the answer, with the stretches of it that people marked."""
    found, at = [], 0
    for text in sentences(row["answer"]):
        at = row["answer"].index(text, at)
        spans = [(max(a - at, 0), b - at) for a, b in row["unsupported_spans"] if a < at + len(text) and b > at]
        if len(text) > 25 and not text.endswith(":"):
            found.append((text, spans))
    return found


def ragtruth(folder: Path, rng: random.Random) -> list[Example]:
    kinds = defaultdict(list)
    for row in training_rows(folder, "grounded_ragtruth"):
        for text, spans in ragtruth_sentences(row):
            kinds[row["task"], not spans].append((text, spans, row["contexts"]))
    quotas = {("summary", True): 800, ("summary", False): 400, ("data2txt", True): 450, ("data2txt", False): 330}
    questions = ["", "", "What happened?", "Tell me about it.", "What do we know about this?", "Give an overview"]
    return [
        support(rng.choice(questions), text, window(text, "", contexts), not spans, spans)
        for kind, quota in quotas.items()
        for text, spans, contexts in some(rng, kinds[kind], quota)
    ]


def whole_claims(folder: Path, rng: random.Random) -> list[Example]:
    """The sets that label a short text as a whole. A row is left out if its evidence doesn't fit the window."""
    found = []
    for name, quota in (("factcg_synthetic", 330), ("factcheck", 200), ("begin", 300), ("summedits", 200)):
        rows = [row for row in training_rows(folder, f"grounded_{name}") if len(row["answer"]) < 230]
        usual = Counter((row["group"], term) for row in rows for term in terms(row["answer"]))
        sizes = Counter(row["group"] for row in rows)
        kinds = defaultdict(list)
        for row in rows:
            claim, question = " ".join(row["answer"].split()), row["question"]
            evidence = window(claim, question, row["contexts"])
            lost = overlap(claim, " ".join(row["contexts"])) - overlap(claim, evidence)
            if lost > 0.05 or "-mus-" in row["id"]:  # that part of FactCG has no supported claim
                continue
            edits = None
            if name == "summedits" and not row["supported"]:  # the edit is what the summary's other versions lack
                rare = {term for term in terms(claim) if usual[row["group"], term] < sizes[row["group"]] / 4}
                edits = [word.span() for word in re.finditer(r"\w+", claim) if terms(word[0]) & rare]
            kinds[row["supported"]].append(support(question, claim, evidence, row["supported"], edits))
        found += some(rng, kinds[True], quota) + some(rng, kinds[False], quota)
    return found


def examples(folder: Path, seed: int) -> list[Example]:
    rng = random.Random(seed)
    makers = (correctness, relevancy, answers_as_evidence, ragtruth, whole_claims)
    return [example for make in makers for example in make(folder, rng)]
