"""Offer a study's own pipeline over HTTP."""

from contextlib import AbstractContextManager

from rag.study import Study


def serve(study: Study, phase: int | None = None, port: int = 0) -> AbstractContextManager[str]:
    """`with serve(study) as url:` serves on loopback until the block ends. With no phase, the whole corpus."""
    from rag.runner.planning import knowledge_base
    from rag.systems.pipeline.system import Pipeline
    from rag.systems.server import serving

    workspace = study.workspace
    corpus = knowledge_base(workspace, phase)
    return serving(Pipeline(corpus, study.settings(phase), workspace.cache, workspace.cache_folder / "chroma"), port)
