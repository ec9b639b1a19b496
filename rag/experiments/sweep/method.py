"""A grid of settings, tried on the tuning questions."""

from pathlib import Path
from typing import Any

from rag.config.sweep import SweepSettings
from rag.experiments.sweep.result import Sweep, open_sweep
from rag.experiments.sweep.run import run_sweep
from rag.records.files import validated
from rag.study import Study


def sweep(
    study: Study,
    grid: dict[str, Any] | None = None,
    *,
    cells: dict[str, dict[str, Any]] | None = None,
    limit: int | None = None,
    output: Path | str | None = None,
    replay: Path | str | None = None,
    fresh: bool = False,
    **options: Any,
) -> Sweep:
    """Try each cell on the tuning questions, confirm the best on held-out ones, and save `results/sweep_DATE.json`.

    `grid` maps settings to lists of values, and `cells` names to changes. Either replaces both of those in `[sweep]`,
    and `options` are that table's other settings. `limit` caps both sets of questions. `replay` opens a record instead.
    """
    if replay:
        return open_sweep(study, replay)
    changes = {key: value for key, value in options.items() if value is not None}
    if grid or cells:
        changes |= {"grid": grid or {}, "cells": cells or {}}
    plan = validated(SweepSettings, dict(study.settings().sweep) | changes, "sweep")
    return Sweep(
        *run_sweep(
            study,
            plan,
            lambda *each: study.changed(*each).settings(plan.phase),
            "sweep",
            limit,
            output,
            fresh,
        )
    )
