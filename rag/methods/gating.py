"""Put a run to its release gates."""

from collections.abc import Mapping
from pathlib import Path

from rag.analysis.gates import decide
from rag.config.decisions import Gate
from rag.errors import InputError
from rag.methods.opening import as_run, nearest_study
from rag.records.files import validated
from rag.run import Run
from rag.study import Study
from rag.views.decision import Decision

Bars = Mapping[str, float] | None


def gate(
    run: Run | Path | str,
    baseline: Run | Path | str | None = None,
    *,
    min: Bars = None,
    max: Bars = None,
    max_drop: Bars = None,
    study: Study | None = None,
) -> Decision:
    """The study's gates, or in their place those given here as `{"metric": bar}` or `{"metric:type": bar}`.

    The result is true only for a go, so a test can `assert` it. `.require()` fails with every reason.
    """
    study = study or nearest_study()
    settings = study.settings()
    given = {"min": min, "max": max, "max_drop": max_drop}
    gates = [_gate(kind, key, bar) for kind, bars in given.items() for key, bar in (bars or {}).items()]
    if not (gates := gates or settings.gates):
        raise InputError("No gate is set. Add [[gates]] to rag.toml, or give one such as --min pass=0.8.")
    if max_drop and baseline is None:
        raise InputError("A largest fall needs a run to fall from. Give one with --baseline.")
    candidate, earlier = as_run(run, study), None if baseline is None else as_run(baseline, study)
    checks = decide(gates, candidate.record, earlier.record if earlier else None)
    return Decision(candidate, earlier, checks, settings.risks)


def _gate(kind: str, key: str, bar: float) -> Gate:
    metric, _, type = key.partition(":")
    return validated(Gate, {"metric": metric.strip(), "type": type.strip() or None, kind: bar}, f"The gate on {key}")
