"""The effect of each retrieval choice: from phase 2's settings to phase 3's, one step at a time."""

import statistics

from tqdm import tqdm

from rag.config import Settings, flatten
from rag.errors import InputError
from rag.experiments import provenance
from rag.experiments.phases import blank_items
from rag.experiments.workspace import Workspace
from rag.records.tuning import Step, Tuning
from rag.scoring.citations import citation_scores

LADDER = {
    "plain retrieval": [],
    "another embedder": ["retrieval.embedder"],
    "date and title on each chunk": ["chunking.headers"],
    "small chunks, widened": ["chunking.size", "chunking.overlap", "chunking.separator", "retrieval.window"],
    "keyword search": ["retrieval.mode"],
    "routing by date and occasion": ["retrieval.route"],
    "reranker": ["retrieval.reranker", "retrieval.candidates"],
    "number of chunks": ["retrieval.top_k"],
}


def climb(workspace: Workspace, plain: Settings, tuned: Settings) -> Tuning:
    from rag.systems.pipeline import Pipeline

    if not plain.questions.tuning:
        raise InputError("Name a tuning set in rag.toml, as questions.tuning. The test set is never tuned on.")
    corpus = workspace.corpus
    questions = workspace.questions(plain.questions.tuning, corpus)
    settings, start, goal = plain.model_copy(deep=True), flatten(plain.model_dump()), flatten(tuned.model_dump())
    steps, models = [], set()
    for name, keys in tqdm(LADDER.items(), desc="Tuning"):
        changes = {key: goal[key] for key in keys if goal[key] != start[key]}
        if keys and not changes:
            continue
        for key, value in changes.items():
            section, field = key.split(".")
            setattr(getattr(settings, section), field, value)
        items = [item for item in blank_items(workspace, questions, corpus) if item.citations]
        if not items:
            raise InputError(f"{questions.path.name}: no question cites a passage, so retrieval can't be scored.")
        pipeline = Pipeline(corpus, settings, workspace.cache, workspace.cache_folder / "chroma")
        pipeline.retrieve(items)
        models |= pipeline.used
        scores = {
            item.id: {
                metric: None if isinstance(score, str) else score for metric, score in citation_scores(item).items()
            }
            for item in items
        }
        words = statistics.mean(sum(len(chunk.text.split()) for chunk in item.chunks or []) for item in items)
        steps.append(Step(name=name, changes=changes, scores=scores, words=words))
    origin = provenance.with_data(provenance.of_machine(workspace.root, models), corpus, corpus, questions)
    return Tuning(created=provenance.now(), provenance=origin, steps=steps)
