"""A grid of settings, tried on the tuning questions."""

from pathlib import Path
from typing import Any

from rag.config.sweep import SweepSettings
from rag.errors import InputError
from rag.experiments.grid import expand, ladder_cells
from rag.experiments.sweeping import run_sweep, save_sweep
from rag.records.files import read_json, validated
from rag.records.sweep import SweepRecord
from rag.study import Study
from rag.views.sweep.result import Sweep, restored


def sweep(
    study: Study,
    grid: dict[str, Any] | None = None,
    *,
    cells: dict[str, dict[str, Any]] | None = None,
    ladder: bool = False,
    limit: int | None = None,
    output: Path | str | None = None,
    replay: Path | str | None = None,
    fresh: bool = False,
    **options: Any,
) -> Sweep:
    """Try each cell on the tuning questions, confirm the best on held-out ones, and save `results/sweep_DATE.json`.

    `grid` maps settings to lists of values, and `cells` names to changes. Either replaces both of those in `[sweep]`,
    and `options` are that table's other settings. `limit` caps both sets of questions. `replay` opens a record instead.

    `ladder=True` goes from phase 2's retrieval to phase 3's, a choice at a time, and saves `results/tuning_DATE.json`.
    `rag.views.sweep` shows that with `ladder_table` and `ladder_figure`, and finds it with `saved_sweep`.
    """
    if replay:
        path = study.root / replay
        return Sweep(restored(validated(SweepRecord, read_json(path), path.name), study.workspace), path)
    if limit is not None and limit < 1:
        raise InputError("The limit must be at least 1.")
    plan = _plan(study, grid, cells, ladder, options)
    possible, skipped = expand(plan.grid, plan.cells, lambda *changes: study.changed(*changes).settings(plan.phase))
    start = study.settings(plan.phase).model_copy(update={"sweep": plan})
    with run_sweep(study.workspace, start, possible, limit, fresh) as record:
        record.skipped = skipped
        target = study.root / output if output else None
        return Sweep(record, save_sweep(record, study.workspace, "tuning" if ladder else "sweep", target))


def _plan(study: Study, grid: Any, cells: Any, ladder: bool, options: dict[str, Any]) -> SweepSettings:
    plan = dict(study.settings().sweep)
    if ladder:
        if grid or cells:
            raise InputError("The ladder has cells of its own, so it takes no grid.")
        plan = {
            "cells": ladder_cells(study.settings(2), study.settings(3)),
            "retrieval_only": True,
            "seed": plan["seed"],
        }
    elif grid or cells:
        plan |= {"grid": grid or {}, "cells": cells or {}}
    return validated(SweepSettings, plan | {key: value for key, value in options.items() if value is not None}, "sweep")
