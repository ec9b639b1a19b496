from rag.cli.shared import open_study
from rag.flags import Config, Overrides


def prepare(config: Config = None, overrides: Overrides = None) -> None:
    """Download the corpus and every local model that the four phases use, ahead of a run."""
    from rag.models import hub
    from rag.runner.planning import study_needs

    study = open_study(config, overrides)
    print(f"Corpus: {study.corpus.name}, {len(study.corpus.documents)} documents", flush=True)
    for name in study_needs(study).models:
        hub.fetch(name)
        print(f"Model: {name}", flush=True)
