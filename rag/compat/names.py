"""Where the modules and names of release 1eba50f are today. The old module may still exist, or not."""

# Each old module, and the modules that hold its names.
MOVED = {
    "rag.methods": [],
    "rag.records.questions": ["rag.tabular.questions"],
    "rag.scoring": [],
    "rag.scoring.judges": ["rag.judges.scoring"],
    "rag.scoring.ragas_metrics": ["rag.judges.ragas_metrics"],
    "rag.views.drift": ["rag.experiments.drift.result"],
    "rag.views.release": ["rag.site.release"],
    "rag.views.site": ["rag.site"],
    "rag.views.site.blocks": ["rag.site.blocks"],
    "rag.views.site.checks": ["rag.site.checks"],
    "rag.views.site.freezing": ["rag.compat.rendering"],
    "rag.views.site.kernel": ["rag.compat.rendering"],
    "rag.views.site.local": ["rag.compat.rendering"],
    "rag.views.site.paging": ["rag.site.build"],
    "rag.views.site.prose": ["rag.site.prose"],
    "rag.views.site.replay": ["rag.site.replay"],
    "rag.views.sweep": ["rag.experiments.sweep.result", "rag.experiments.sweep.ladder"],
    "rag.views.validation": ["rag.experiments.validation.result"],
}

# Each old name, and what it is called, as `module:name`.
RENAMED = {
    "rag.methods.comparing.compare": "rag:compare",
    "rag.methods.drifting.drift": "rag:drift",
    "rag.methods.gating.gate": "rag:gate",
    "rag.methods.generating.generate": "rag:generate",
    "rag.methods.growing.interference": "rag:interference",
    "rag.methods.history.history": "rag:history",
    "rag.methods.perturbing.robustness": "rag:robustness",
    "rag.methods.probing.probe": "rag:probe",
    "rag.methods.reviewing.review_questions": "rag:review_questions",
    "rag.methods.scoring.score": "rag:score",
    "rag.methods.sweeping.sweep": "rag:sweep",
    "rag.records.schema.CITATION_METRICS": "rag.metrics.registry:RETRIEVAL_METRICS",
    "rag.records.schema.Dated": "rag.records.schema:RecordBase",
    "rag.records.schema.Part": "rag.records.schema:StrictModel",
    "rag.views.site.replay.replay_notebooks": "rag.compat.rendering:replay_notebooks",
}
