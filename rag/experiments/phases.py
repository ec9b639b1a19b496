"""Run one phase: ask, score, annotate."""

from rag.config import PHASES, Settings
from rag.corpus import Corpus
from rag.errors import InputError
from rag.experiments import provenance
from rag.experiments.workspace import Workspace
from rag.records.questions import QuestionSet, cite, problems, stratified
from rag.records.schema import CITATION_METRICS, METRICS, Item, Record
from rag.scoring.annotation import carry_over
from rag.scoring.judges import make_judge, score_items


def knowledge_base(workspace: Workspace, phase: int) -> Corpus:
    if phase not in PHASES:
        raise InputError(f"There is no phase {phase}. The phases are 0, 1, 2 and 3.")
    corpus = workspace.corpus
    return corpus if phase > 1 else corpus.subset([workspace.first_document()] if phase else [])


def blank_items(workspace: Workspace, test_set: QuestionSet, indexed: Corpus, limit: int | None = None) -> list[Item]:
    if found := problems(test_set, workspace.corpus):
        more = [f"… and {len(found) - 5} more. Are these the questions for this corpus?"] if len(found) > 5 else []
        raise InputError("\n".join(found[:5] + more))
    return [
        Item(
            **question.model_dump(),
            citations=cite(question, workspace.corpus),
            in_knowledge_base=set(question.documents) <= set(indexed.documents) if question.documents else None,
        )
        for question in stratified(test_set.questions, limit, workspace.settings.corpus.first_document)
    ]


def run_phase(
    workspace: Workspace,
    settings: Settings,
    phase: int,
    test_set: QuestionSet,
    *,
    earlier: list[Record],
    limit: int | None = None,
    metrics: tuple[str, ...] = METRICS,
    retrieval_only: bool = False,
    oracle: bool = False,
) -> Record:
    """With `oracle` the generator is handed the cited passages, which shows its ceiling."""
    from rag.systems.pipeline import TEMPLATE, Pipeline

    indexed = knowledge_base(workspace, phase)
    items = blank_items(workspace, test_set, indexed, limit)
    pipeline = Pipeline(indexed, settings, workspace.cache, workspace.cache_folder / "chroma")
    if oracle:
        pipeline.hand_over_citations(items)
    else:
        pipeline.retrieve(items)
    if not retrieval_only:
        pipeline.generate(items, may_decline=not oracle)
    judge = make_judge(settings.judge, workspace.cache)
    score_items(items, judge, CITATION_METRICS if retrieval_only else metrics)
    carry_over(items, earlier)
    origin = provenance.of_machine(workspace.root, [*pipeline.used, *judge.used])
    origin = provenance.with_data(origin, workspace.corpus, indexed, test_set)
    origin.prompt_hash = provenance.digest(TEMPLATE + settings.prompt.model_dump_json())
    origin.judge = "" if retrieval_only else judge.name
    mode = {"limit": limit, "retrieval_only": retrieval_only, "oracle": oracle}
    config = settings.model_dump(exclude={"report"})
    config["run"] = mode
    config["prompt"]["template"] = TEMPLATE
    return Record(phase=phase, created=provenance.now(), config=config, provenance=origin, items=items)
