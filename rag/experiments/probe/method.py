"""Whether a system knows its facts, and holds to them when a question suggests otherwise."""

import logging
from collections.abc import Iterable
from pathlib import Path

from rag.corpus.writing import check_target
from rag.errors import InputError
from rag.experiments.generate.facts import Facts
from rag.experiments.generate.filters import READER, Filters
from rag.experiments.generate.writing import Writer
from rag.experiments.probe.languages import ENGLISH, Translator
from rag.experiments.probe.record import ProbeRecord
from rag.experiments.probe.result import Probe
from rag.experiments.probe.run import interrogate, known_facts
from rag.runner import provenance
from rag.study import Study

MOST_FACTS, MOST_ATTEMPTS = 1000, 5


def probe(
    study: Study,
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
    workspace = study
    if replay:
        return Probe(workspace.store.open(replay, ProbeRecord), study.root / replay)
    if not (1 <= n <= MOST_FACTS and 1 <= attempts <= MOST_ATTEMPTS):
        raise InputError(f"Give from 1 to {MOST_FACTS:,} facts, and from 1 to {MOST_ATTEMPTS} attempts.")
    settings, listed = study.settings(phase), languages.split(",") if isinstance(languages, str) else languages
    translator = Translator(settings.generator, [name.strip() for name in listed if name.strip()], workspace.cache)
    if output:
        check_target(study.root / output)
    chatbot = " ".join(filter(None, [company and f"of {company}", description and f"({description})"]))
    writer = Writer(Filters(workspace, settings, study.corpus), [f"a user of the chatbot {chatbot}"] if chatbot else [])
    known = known_facts(writer, Facts(study.corpus, seed), n, seed)
    if not known:
        raise InputError(f"{study.corpus.folder}: no fact with a figure, date or name gave a question worth asking.")
    if len(known) < n:
        logging.getLogger("rag").warning("Only %d of the %d facts could be found.", len(known), n)
    rows, run = interrogate(workspace, settings, phase, known, translator, attempts)
    foreign = translator.languages != [ENGLISH]
    local = [settings.generator.model, translator.settings.model * foreign] if writer.local else []
    models = provenance.of_machine(study.root, [READER, *local]).models | run.provenance.models
    options = {"n": n, "attempts": attempts, "seed": seed, "description": description, "company": company}
    options |= {"languages": translator.languages, "translator": translator.settings.model * foreign}
    about = {"models": models, "judge": "", "documents": {}, "test_set": "", "test_set_hash": "", "test_set_size": 0}
    origin = run.provenance.model_copy(update=about | {"redistribute": study.corpus.redistribute})
    record = ProbeRecord(
        created=provenance.now(), phase=run.phase, config=run.config | {"run": options}, provenance=origin, items=rows
    )
    return Probe(record, workspace.store.save(record, "probe", output))
