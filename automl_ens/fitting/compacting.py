"""`compact`: the quickest few members that do nearly as well as all, refitted."""

import math
from dataclasses import replace
from functools import partial
from numbers import Real

import numpy as np
import pandas as pd

from automl_ens.base.machine import blas_threads
from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.judging import Ensemble, cross_validate
from automl_ens.ensemble.slimming import slim
from automl_ens.ensemble.stacking import stack
from automl_ens.ensemble.thresholds import tune_if_it_holds
from automl_ens.fitting.assembling import fold_scores
from automl_ens.fitting.preparing import Inputs
from automl_ens.fitting.refitting import refit
from automl_ens.fitting.settings import Settings
from automl_ens.model.file import Fitted
from automl_ens.model.findings import Validation
from automl_ens.model.intervals import Intervals
from automl_ens.problem.metrics import Metric, builtin_metric
from automl_ens.problem.problem import make_problem
from automl_ens.problem.scorers import Scorer, find_metric
from automl_ens.problem.splits import Fold, Splits

_NANOSECONDS_PER_VIEW = 300


def compact(fitted: Fitted, inputs: Inputs, settings: Settings, max_loss: float) -> Fitted:
    if not isinstance(max_loss, Real) or not 0 <= max_loss < math.inf:
        raise ValueError(f"max_loss={max_loss!r} is not a share of the error. For 1%, pass 0.01.")
    if (validation := fitted.findings.validation) is None:
        raise ValueError(
            "compact needs out-of-fold rows, which a refitted model lacks. Call it on the original."
        )
    evidence = _evidence(fitted, validation, settings)
    problem, rows = evidence.problem, evidence.rows
    with blas_threads(1):
        few = _fewest(evidence, max_loss)
    members = [fitted.model.members[at] for at in few.chosen]
    intervals = _widened(fitted.model.intervals, evidence, validation.prediction, few.held_out)
    model = replace(
        fitted.model, members=members, combiner=few.combiner, decision=few.decision, intervals=intervals
    )
    findings = replace(
        fitted.findings,
        cv_score=problem.score(few.held_out, rows, few.labels),
        fold_scores=fold_scores(problem, few, rows),
        method=few.method,
        trials=[trial for trial in fitted.findings.trials if any(trial.number == m.trial for m in members)],
    )
    return refit(replace(fitted, model=model, findings=findings), inputs, settings)


def _fewest(evidence: Evidence, max_loss: float) -> Ensemble:
    chosen, blend = slim(evidence, max_loss)
    folds = evidence.problem.goal.splits.meta_folds(evidence.rows)
    held_out = cross_validate(evidence.of(chosen), folds, "stack", partial(stack, choose=False)).held_out
    decision, labels = tune_if_it_holds(evidence.problem, evidence.rows, held_out, folds)
    return Ensemble("stack", chosen, blend, held_out, decision, labels)


def _widened(
    intervals: Intervals | None, evidence: Evidence, before: np.ndarray, after: np.ndarray
) -> Intervals | None:
    """By as much as the errors grew."""
    if intervals is None:
        return None
    old, new = (np.abs(evidence.y - said[:, 0]) @ evidence.weights for said in (before, after))
    return intervals.widened(float(new / old)) if new > old > 0 else intervals


def _evidence(fitted: Fitted, validation: Validation, settings: Settings) -> Evidence:
    """The members' out-of-fold predictions. Rows that have none get any target, and no weight."""
    target = fitted.model.target
    truth, weights = np.full(validation.n_rows, validation.truth[0]), np.zeros(validation.n_rows)
    truth[validation.rows], weights[validation.rows] = validation.truth, validation.weights
    y = pd.Series(truth if target.classes is None else target.classes[truth])
    folds = tuple(Fold(*fold) for fold in validation.folds)
    splits = Splits(np.zeros(len(y), int), None, None, settings.seed, folds)
    problem = make_problem(y, weights, target, _metric(fitted, validation, settings), splits)
    work = [member.work() / len(member.folds) + _NANOSECONDS_PER_VIEW for member in fitted.model.members]
    return Evidence(problem, validation.rows, validation.members, np.array(work))


def _metric(fitted: Fitted, validation: Validation, settings: Settings) -> Metric:
    name, given = fitted.findings.metric, find_metric(settings.metric)
    if isinstance(given, Scorer) and given.name == name:
        return given.as_metric(fitted.model.target, validation.truth, validation.weights)
    if metric := builtin_metric(name):
        return metric
    raise ValueError(
        f"compact needs metric {name}, which a file does not hold. Pass it: set_params(metric=...)."
    )
