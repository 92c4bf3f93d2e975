"""`fit`, as a list of stages."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from automl_ens.base.clock import Clock
from automl_ens.base.machine import blas_threads
from automl_ens.base.scratch import scratch_folder
from automl_ens.base.signals import Stop
from automl_ens.fitting.assembling import Assembler
from automl_ens.fitting.identity import run_state
from automl_ens.fitting.place import Place
from automl_ens.fitting.preparing import Inputs, Prepared, prepare
from automl_ens.fitting.run import Run, with_warnings
from automl_ens.fitting.settings import Settings
from automl_ens.fitting.sizing import affordable_folds, is_brief, start_workers, with_folds
from automl_ens.model.file import Fitted
from automl_ens.problem.problem import settle_task
from automl_ens.report.progress import Progress
from automl_ens.search.ledger import Ledger
from automl_ens.search.run_folder import RunFolder, open_run
from automl_ens.search.spaces import check_estimator_kind, resolve


@dataclass(frozen=True)
class Outcome:
    fitted: Fitted
    warnings: list[str]
    run_dir: Path | None  # if the folder was kept


def fit(inputs: Inputs, settings: Settings, clock: Clock, stop: Stop) -> Outcome:
    target, metric = settle_task(inputs.y, inputs.weights, settings.task, settings.metric)
    spaces = resolve(settings.families, bool(target.n_classes))
    if not isinstance(settings.ensemble, str):
        check_estimator_kind(settings.ensemble, bool(target.n_classes), "ensemble")
    budget, cells = settings.budget_for(*inputs.frame.shape), inputs.frame.size
    brief = is_brief(budget, settings.max_trials, cells) and not any(s.runs_users_code for s in spaces)
    raw = any(space.fixed.get("view") == "raw" for space in spaces)
    with (
        scratch_folder() as scratch,
        blas_threads(1),
        start_workers(settings, {space.learner for space in spaces}, cells, scratch, brief=brief) as workers,
        Progress(settings.verbose, metric.name, budget, settings.max_trials) as progress,
    ):
        prepared = prepare(inputs, target, metric, settings, raw=raw)
        state = run_state(inputs, prepared, settings, spaces, budget)
        n_folds = affordable_folds(prepared, settings, budget)
        place = Place.choose(settings.run_dir, state, scratch)
        with place.kept_on_error(), open_run(place.path, state, durable=place.lasting) as folder:
            assembler = Assembler(_with_folds(prepared, folder, n_folds), settings, spaces)
            run = Run(assembler, Ledger(assembler.prepared.problem, folder, clock), progress, budget, stop)
            progress.begin(target, prepared.schema, len(prepared.table), len(folder.trials), place.kept)
            if (fitted := run.earlier_result()) is None:
                fitted = run.result(workers)
                if not stop:
                    fitted = with_warnings(fitted, _shortfalls(folder, assembler, prepared, n_folds))
                if place.lasting or stop:
                    run.save(fitted)
        if stop:
            place.keep()
        progress.end(fitted, place.kept, stopped=bool(stop))
    return Outcome(
        fitted, [text for text in fitted.findings.warnings if text not in prepared.notes], place.kept
    )


def _with_folds(prepared: Prepared, folder: RunFolder, count: int) -> Prepared:
    """All trials share their folds, so a resumed search keeps those that it began with."""
    splits, earlier = prepared.problem.goal.splits, folder.folds()
    splits = replace(splits, folds=earlier) if earlier else with_folds(splits, count)
    return replace(prepared, problem=prepared.problem.with_splits(splits))


def _shortfalls(
    folder: RunFolder, assembler: Assembler, prepared: Prepared, affordable: int
) -> Iterator[str]:
    """Where the search gave less than this call asked for."""
    used, asked = (len(each.problem.goal.splits.folds) for each in (assembler.prepared, prepared))
    if used < min(asked, affordable):
        yield (
            f"The search goes on with the {used} of {asked} folds that its first budget could afford. "
            "To use more, start in a new run_dir."
        )
    tried = Counter(trial.family for trial in folder.trials)
    if untried := sorted({*folder.added_families} - tried.keys()):
        yield f"No trial of {', '.join(untried)} has run: earlier calls count too. Raise the budget."
    elif tried and assembler.settings.families is not None and assembler.settings.max_trials is None:
        wanted = {space.name: len(space.points or []) if space.is_grid else 1 for space in assembler.spaces}
        if short := [name for name in wanted if tried[name] < wanted[name]]:
            yield f"The search ended before {', '.join(short)} had run in full. Raise the budget."
