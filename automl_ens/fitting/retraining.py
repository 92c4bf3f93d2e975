"""Training the chosen members once more, each on all rows: for time order, `refit` and `compact`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from automl_ens.base.machine import blas_threads
from automl_ens.base.scratch import scratch_folder
from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.judging import cross_validate
from automl_ens.ensemble.slimming import slim
from automl_ens.ensemble.stacking import stack
from automl_ens.features.audit import find_copies
from automl_ens.features.schema import read_schema
from automl_ens.fitting.assembling import importances
from automl_ens.fitting.preparing import Inputs, times_of
from automl_ens.fitting.settings import Settings
from automl_ens.fitting.sizing import is_brief, start_workers
from automl_ens.learners.folds import ALL_ROWS, FoldResult, Job
from automl_ens.model.file import Fitted
from automl_ens.model.findings import Trial
from automl_ens.model.members import Member
from automl_ens.problem.goal import Goal
from automl_ens.problem.metrics import METRICS, Metric, builtin_metric
from automl_ens.problem.problem import Problem, make_problem
from automl_ens.problem.scorers import scorer_metric
from automl_ens.problem.splits import Fold, Splits
from automl_ens.search.spaces import Space, resolve
from automl_ens.workers import Failure, Workers
from automl_ens.workers.batch import run_all


def retrained(
    fitted: Fitted, spaces: list[Space], workers: Workers, rows: int, seed: int, seconds: float = math.inf
) -> Fitted:
    """With a limit of `seconds`, a member that fails or runs out of time keeps its fold models."""
    model, findings = fitted.model, fitted.findings
    trials, by_name = (
        {trial.number: trial for trial in findings.trials},
        {space.name: space for space in spaces},
    )
    chosen = sorted((trials[member.trial] for member in model.members), key=lambda trial: -trial.seconds)
    jobs = [_job(trial, by_name[trial.family], rows / findings.rows_per_fold, seed) for trial in chosen]
    outcomes = run_all(workers, jobs, seconds)
    if math.isinf(seconds) and (
        failure := next((o for o in outcomes.values() if isinstance(o, Failure)), None)
    ):
        raise failure.cause
    results = {number: outcome for number, outcome in outcomes.items() if isinstance(outcome, FoldResult)}
    members = [
        Member(old.trial, old.family, [results[old.trial].model_at(-1)], saw_all_rows=True)
        if old.trial in results
        else old
        for old in model.members
    ]
    views = model.views | {result.view_key: result.view for result in results.values()}
    views = {fold.view: views[fold.view] for member in members for fold in member.folds}
    gains = [results[member.trial].gains if member.trial in results else {} for member in members]
    if any(gains):
        findings = replace(
            findings, importances=importances(gains, model.combiner.weights, len(model.schema.columns), [])
        )
    return replace(fitted, model=replace(model, members=members, views=views), findings=findings)


def _job(trial: Trial, space: Space, growth: float, seed: int) -> Job:
    """More rows bear more rounds, unless the user set their number."""
    steps = (
        math.ceil(trial.steps * np.clip(growth, 0.25, 4) ** 0.5)
        if trial.steps and trial.curve
        else trial.steps
    )
    max_rows = trial.max_rows and round(trial.max_rows * max(1, growth))
    return Job(
        trial.number,
        ALL_ROWS,
        space.learner,
        space.for_learner(trial.params),
        seed + trial.number,
        max_rows=max_rows,
        steps=steps,
    )


def refit(fitted: Fitted, inputs: Inputs, settings: Settings) -> Fitted:
    """The same members and meta-learner, on new rows. Columns are read afresh, for their new categories."""
    model, target = fitted.model, fitted.model.target
    spaces = _spaces_of_members(fitted, settings)
    frame = model.schema.aligned(inputs.frame)
    schema, table = read_schema(frame, model.schema.overrides(), raw=model.needs_raw)
    y = target.encode(inputs.y)
    units = find_copies(table, y) if inputs.groups is None else inputs.groups
    splits = Splits(
        y if target.n_classes else np.zeros(len(y), int),
        units,
        times_of(inputs.frame, settings.cv),
        settings.seed,
    )
    goal = make_problem(inputs.y, inputs.weights, target, _metric(fitted, None), splits).goal
    brief = is_brief(None, len(model.members), table.values.size) and not any(
        space.runs_users_code for space in spaces
    )
    with (
        scratch_folder() as scratch,
        start_workers(
            settings, {s.learner for s in spaces}, table.values.size, scratch, brief=brief
        ) as workers,
    ):
        workers.share(table, replace(goal, loss=fitted.findings.loss))
        fitted = retrained(fitted, spaces, workers, len(table), settings.seed)
    intervals = model.intervals and replace(model.intervals, schema=model.intervals.schema or model.schema)
    findings = replace(fitted.findings, validation=None, sample=None)
    return replace(fitted, model=replace(fitted.model, schema=schema, intervals=intervals), findings=findings)


def _spaces_of_members(fitted: Fitted, settings: Settings) -> list[Space]:
    classification = bool(fitted.model.target.n_classes)
    spaces = {
        space.name: space
        for space in (*resolve(None, classification), *resolve(settings.families, classification))
    }
    for member in fitted.model.members:
        if (
            member.family not in spaces
            or fitted.findings.own_code.get(member.family, spaces[member.family].fingerprint())
            != spaces[member.family].fingerprint()
        ):
            raise ValueError(
                f"Member {member.name} came from a Family, which a file does not hold. Pass it again: set_params(families=...)."
            )
    return [spaces[family] for family in {member.family: None for member in fitted.model.members}]


def compact(fitted: Fitted, inputs: Inputs, settings: Settings, max_loss: float) -> Fitted:
    if not 0 <= max_loss < math.inf:
        raise ValueError(f"max_loss={max_loss!r} is not a share of the error. For 1%, pass 0.01.")
    if fitted.findings.validation is None:
        raise ValueError(
            "compact needs out-of-fold predictions, which a refitted model lacks. Call it on the original."
        )
    evidence, model = _evidence(fitted, settings), fitted.model
    with blas_threads(1):
        chosen, blend = slim(evidence, max_loss)
        few, problem = evidence.of(chosen), evidence.problem
        held_out = cross_validate(
            few, problem.goal.splits.meta_folds(few.rows), "stack", lambda e: stack(e, choose=False)
        ).held_out
    labels = model.decision and model.decision.decide(model.target.present(held_out))
    findings = fitted.findings
    if problem.metric.name == findings.metric:
        findings = replace(findings, cv_score=problem.score(held_out, few.rows, labels), fold_scores=[])
    members = [model.members[at] for at in chosen]
    trials = [trial for trial in findings.trials if any(trial.number == member.trial for member in members)]
    slimmed = Fitted(
        replace(model, members=members, combiner=blend),
        replace(findings, trials=trials, method="stack"),
        fitted.settings,
    )
    return refit(slimmed, inputs, settings)


def _evidence(fitted: Fitted, settings: Settings) -> Evidence:
    """The members' out-of-fold predictions, with as much of the problem as the findings keep."""
    validation, target = fitted.findings.validation, fitted.model.target
    assert validation is not None
    truth, weights = np.zeros(validation.n_rows, validation.truth.dtype), np.zeros(validation.n_rows)
    truth[validation.rows], weights[validation.rows] = validation.truth, validation.weights
    y = (
        truth
        if target.n_classes
        else ((np.log1p(truth) if target.log1p else truth) - target.center) / target.scale
    )
    splits = Splits(
        np.zeros(len(y), int), None, None, settings.seed, tuple(Fold(*fold) for fold in validation.folds)
    )
    problem = Problem(
        Goal(target, y, weights, fitted.findings.loss, splits),
        _metric(fitted, settings.metric),
        truth,
        weights,
    )
    work = np.array([member.work() / len(member.folds) + 300 for member in fitted.model.members])
    return Evidence(problem, validation.rows, validation.members, work)


def _metric(fitted: Fitted, given: Any) -> Metric:
    """A file does not hold a custom metric's code; the default metric then stands in."""
    findings, target = fitted.findings, fitted.model.target
    if (
        findings.validation
        and given is not None
        and not (isinstance(given, str) and (given == "auto" or builtin_metric(given)))
    ):
        return scorer_metric(given, target, findings.validation.truth, findings.validation.weights)
    return builtin_metric(findings.metric) or METRICS["log_loss" if target.n_classes else "rmse"]
