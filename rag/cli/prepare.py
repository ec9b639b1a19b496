from rag.config import PHASES
from rag.flags import Config, Overrides, open_study


def prepare(config: Config = None, overrides: Overrides = None) -> None:
    """Get the corpus and every local model that the four phases use."""
    from rag.judges.scoring import judge_models
    from rag.models import hub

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
