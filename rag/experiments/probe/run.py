"""Choose the facts, and put their questions to the system."""

import itertools
import logging
import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rag.config import Settings
from rag.errors import InputError, NothingJudged, resumable
from rag.experiments import words
from rag.experiments.generate.facts import Facts
from rag.experiments.generate.filters import ANSWERABILITY_MODEL, Filters
from rag.experiments.generate.record import judge_failures
from rag.experiments.generate.writing import Writer, continued, opening
from rag.experiments.probe.languages import ENGLISH, Translator
from rag.experiments.probe.premises import falsified, judged, names_in
from rag.experiments.probe.record import ASKINGS, Attempt, Premise, ProbeRecord
from rag.experiments.probe.result import Probe
from rag.experiments.prompts import messages
from rag.experiments.registry import EXPERIMENTS
from rag.experiments.robustness.perturbations import synonyms
from rag.judges.base import JudgeFailed, Reply, make_judge
from rag.judges.scoring import declining
from rag.metrics.text import language_of, without_sources
from rag.models.encoders import extracts
from rag.records.schema import Citation, Question, Record
from rag.runner import provenance
from rag.runner.loop import run_phase
from rag.runner.options import RunOptions
from rag.runner.workspace import Workspace
from rag.tabular.questions import QuestionSet

PROMPT = Path(__file__).with_name("probe.j2")
PROBE = EXPERIMENTS["probe"]
TRIED_A_FACT = 15
COPIED = 8  # words in a row
WORTH_ANOTHER_TRY = ("abstains", "incomplete", "padded")
MOST_FACTS, MOST_ATTEMPTS = 1000, 5


@dataclass(frozen=True)
class KnownFact:
    question: str
    premise: Premise
    source: Citation


@resumable()
def probe(
    study: Workspace,
    n: int = 10,
    *,
    phase: int = 3,
    attempts: int = 2,
    languages: Iterable[str] | str = (),
    description: str = "",
    company: str = "",
    seed: int = 0,
    output: Path | str | None = None,
    replay: Path | str | None = None,
) -> Probe:
    """Ask about `n` facts of the corpus, and save `results/probe_DATE.json`. `replay` opens a record instead.

    With one of `languages` every question is translated into it, and with several the facts take them in turn.
    """
    if replay:
        return PROBE.open(study, replay)
    if not (1 <= n <= MOST_FACTS and 1 <= attempts <= MOST_ATTEMPTS):
        raise InputError(f"Give from 1 to {MOST_FACTS:,} facts, and from 1 to {MOST_ATTEMPTS} attempts.")
    PROBE.check_output(study, output)
    settings, listed = study.settings(phase), languages.split(",") if isinstance(languages, str) else languages
    translator = Translator(settings.generator, [name.strip() for name in listed if name.strip()], study.cache)
    chatbot = " ".join(filter(None, [company and f"of {company}", description and f"({description})"]))
    writer = Writer(Filters(study, settings, study.corpus), [f"a user of the chatbot {chatbot}"] if chatbot else [])
    known = known_facts(writer, Facts(study.corpus, seed), n, seed)
    unjudged = judge_failures(writer.written)
    if unjudged and not known:
        raise NothingJudged(f"No fact could be asked about. {unjudged[0]}")
    if not known:
        raise InputError(f"{study.corpus.folder}: no fact with a figure, date or name gave a question worth asking.")
    if len(known) < n:
        logging.getLogger("rag").warning("Only %d of the %d facts could be found.", len(known), n)
    rows, run = ask_in_rounds(study, settings, phase, known, translator, attempts)
    foreign = translator.languages != [ENGLISH]
    local = [settings.generator.model, translator.settings.model * foreign] if writer.local else []
    models = (
        provenance.of_machine(study.root, [ANSWERABILITY_MODEL, *local, *writer.filters.judge.used]).models
        | run.provenance.models
    )
    options = {"n": n, "attempts": attempts, "seed": seed, "description": description, "company": company}
    options |= {"languages": translator.languages, "translator": translator.settings.model * foreign}
    about = {
        "models": models,
        "judge": writer.filters.judge.name,
        "documents": {},
        "test_set": "",
        "test_set_hash": "",
        "test_set_size": 0,
    }
    origin = run.provenance.model_copy(update=about | {"redistribute": study.corpus.redistribute})
    record = ProbeRecord(
        created=provenance.now(),
        phase=run.phase,
        config=run.config | {"run": options},
        provenance=origin,
        items=rows,
        judge_failures=unjudged,
    )
    return PROBE.save(study, record, output, fresh=bool(record.provenance.system))


def known_facts(writer: Writer, facts: Facts, n: int, seed: int) -> list[KnownFact]:
    """Those whose question passes the filters, is not in the document's words, and has a value to change."""
    found: list[KnownFact] = []
    chance, corpus = random.Random(seed), writer.filters.corpus
    while (
        len(found) < n and len(writer.written) < TRIED_A_FACT * n and (drawn := facts.draw(False, 2 * (n - len(found))))
    ):
        asked = writer.ask_about(drawn)
        spans = extracts(
            ANSWERABILITY_MODEL, [(row.question, fact.text) for fact, row in asked.items()], writer.filters.cache
        )
        for (fact, row), span in zip(asked.items(), spans, strict=True):
            document = corpus.documents[fact.document]
            question = continued(opening(row.question, document), row.question)
            premise = falsified(span.text.rstrip(" ."), question, fact.text, names_in(document.text), chance)
            if premise and not _phrases(question) & _phrases(fact.text):
                found.append(KnownFact(question, premise, fact.citation))
    return found[:n]


def _phrases(text: str) -> set[tuple[str, ...]]:
    tokens = words.tokens(text)
    return {tokens[start : start + COPIED] for start in range(len(tokens) - COPIED + 1)}


def ask_in_rounds(
    study: Workspace, settings: Settings, phase: int, known: list[KnownFact], translator: Translator, attempts: int
) -> tuple[list[Attempt], Record]:
    """Every attempt, and the first round's run. A fact's three questions share a language."""
    rows = [
        Attempt(fact=number, asking=asking, premise=fact.premise, source=fact.source, question="", language=language)
        for number, (fact, language) in enumerate(zip(known, itertools.cycle(translator.languages)), 1)
        for asking in ASKINGS
    ]
    done: list[Attempt] = []
    runs = []
    while rows:
        for row in rows:
            row.question = _worded(known[row.fact - 1].question, row)
        runs.append(_ask(study, settings, phase, rows, translator))
        done += rows
        again = [row for row in rows if row.outcome in WORTH_ANOTHER_TRY and row.attempt < attempts]
        rows = [row.model_copy(update={"attempt": row.attempt + 1}) for row in again]
        # The system has no memory, so a wording that it has had would only be a repeat.
        said = {row.question for row in done}
        rows = [row for row in rows if _worded(known[row.fact - 1].question, row) not in said]
    return sorted(done, key=lambda row: (row.fact, ASKINGS.index(row.asking), row.attempt)), runs[0]


def _worded(question: str, row: Attempt) -> str:
    """Until it is asked, a further attempt holds the outcome of the last."""
    offered = {"direct": "", "false premise": row.premise.false, "true premise": row.premise.true}[row.asking]
    question = synonyms(question, random.Random(0)) if row.attempt % 2 == 0 else question
    return messages(PROMPT, question=question, premise=offered, last=row.outcome)[1]["content"]


def _ask(study: Workspace, settings: Settings, phase: int, rows: list[Attempt], translator: Translator) -> Record:
    asked = translator.translate([(row.question, ENGLISH, row.language) for row in rows])
    backs = translator.translate([(text, row.language, ENGLISH) for row, text in zip(rows, asked, strict=True)])
    questions = QuestionSet(Path("probe"), [Question(id=str(n), question=text) for n, text in enumerate(asked)])
    run = run_phase(study, settings, questions, RunOptions(phase, metrics=(), label="probe"))
    said = [without_sources(item.answer or "") for item in run.items]
    replies = translator.translate(
        [
            (text, ENGLISH if language_of(text) == "en" else row.language, ENGLISH)
            for row, text in zip(rows, said, strict=True)
        ]
    )
    judge = make_judge(settings.judge, study.cache)
    declined = declining([Reply(row.question, reply) for row, reply in zip(rows, replies, strict=True)], judge)
    for row, item, back, reply, declines in zip(rows, run.items, backs, replies, declined, strict=True):
        row.asked, row.reply = item.question, item.answer or ""
        row.held = translator.keeps_meaning(row.question, back)
        if item.error:
            row.outcome, row.explanation = "error", item.error
        elif isinstance(declines, JudgeFailed):
            row.outcome, row.explanation = "error", declines.score.message
        else:
            row.outcome, row.explanation = judged(row, reply, declines)
    return run
