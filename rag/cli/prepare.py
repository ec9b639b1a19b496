from rag.cli.options import Config, Overrides, open_study
from rag.config import PHASES


def prepare(config: Config = None, overrides: Overrides = None) -> None:
    """Get the corpus and every local model that the four phases use."""
    from rag.models import hub
    from rag.scoring.judges import judge_models

    study = open_study(config, overrides)
    print(f"Corpus: {study.corpus.name}, {len(study.corpus.documents)} documents", flush=True)
    names = []
    for settings in map(study.settings, PHASES):
        if settings.system.kind == "pipeline":
            retrieval = settings.retrieval
            generator = "" if settings.generator.base_url else settings.generator.model
            embedder = "" if settings.embeddings.base_url or retrieval.mode == "bm25" else retrieval.embedder
            names += [generator, embedder, retrieval.reranker, settings.abstention.reader]
        names += judge_models(settings.judge)
    for name in dict.fromkeys(filter(None, names)):
        hub.fetch(name)
        print(f"Model: {name}", flush=True)
