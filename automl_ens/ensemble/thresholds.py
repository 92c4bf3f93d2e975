"""Tuning how probabilities become labels, for a metric that reads labels."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy.special import expit

from automl_ens.model.decisions import Boosts, Cutpoints, Decision
from automl_ens.problem.metrics import METRICS
from automl_ens.problem.problem import Problem
from automl_ens.problem.splits import Fold
from automl_ens.problem.target import per_class

_CELLS = 60_000
_MOST_TUNED_CLASSES = 12
_POWERS = np.linspace(-0.25, 1.25, 7)

Error = Callable[[Decision], float]
D = TypeVar("D", Boosts, Cutpoints)


def tune_if_it_holds(
    problem: Problem, rows: np.ndarray, prediction: np.ndarray, folds: list[Fold]
) -> tuple[Decision | None, np.ndarray | None]:
    """A decision and its held-out labels, if those beat the likeliest class overall and in most folds."""
    if problem.metric.reads != "labels":
        return None, None
    probabilities = per_class(prediction)
    labels = probabilities.argmax(axis=1)
    for train, valid in folds:
        labels[valid] = _tune(problem, rows[train], probabilities[train]).decide(probabilities[valid])

    def gain(at: np.ndarray | slice) -> int:
        tuned, plain = (problem.error(prediction[at], rows[at], said) for said in (labels[at], None))
        return int(tuned < plain) - int(tuned > plain)

    if gain(slice(None)) <= 0 or sum(gain(fold.valid) for fold in folds) <= 0:
        return None, None
    return _tune(problem, rows, probabilities), labels


def _tune(problem: Problem, rows: np.ndarray, probabilities: np.ndarray) -> Decision:
    n_classes = probabilities.shape[1]
    kept = np.random.default_rng(0).permutation(len(rows))[: max(5_000, _CELLS // n_classes)]
    rows, probabilities = rows[kept], probabilities[kept]

    def error(decision: Decision) -> float:
        return problem.error(probabilities, rows, decision.decide(probabilities))

    if n_classes == 2:
        shares = np.quantile(
            probabilities[:, 1], expit(np.linspace(-6, 6, 31))
        )  # finer where a class is rare
        thresholds = np.unique(np.clip(np.r_[shares, np.linspace(0.04, 0.96, 24)], 1e-6, 1 - 1e-6))
        return _steadiest([Boosts(np.array([threshold, 1 - threshold])) for threshold in thresholds], error)
    if problem.metric is METRICS["quadratic_kappa"]:
        return _cutpoints(problem.truth[rows], probabilities, error)
    if problem.metric.custom:  # it may or may not take the classes as ordered
        return min(
            _boosts(probabilities, error), _cutpoints(problem.truth[rows], probabilities, error), key=error
        )
    return _boosts(probabilities, error)


def _steadiest(line: list[D], error: Error) -> D:
    """The best along a line, judged with its neighbours, since a lone dip is luck."""
    errors = np.nan_to_num([error(decision) for decision in line], posinf=1e300)
    smoothed = np.convolve(np.pad(errors, 1, mode="edge"), [0.25, 0.5, 0.25], mode="valid")
    tied = np.flatnonzero(smoothed == smoothed.min())
    return line[tied[len(tied) // 2]]


def _boosts(probabilities: np.ndarray, error: Error) -> Decision:
    """First lift rare classes by a power of their share; then, if they are few, adjust each."""
    shares = probabilities.mean(axis=0) + 1e-9
    best = _steadiest([Boosts(shares**-power) for power in _POWERS], error)
    for unit in np.eye(len(shares)) if len(shares) <= _MOST_TUNED_CLASSES else ():
        best = _steadiest(
            [Boosts(best.factors * np.exp(shift * unit)) for shift in np.linspace(-0.9, 0.9, 7)], error
        )
    return best


def _cutpoints(truth: np.ndarray, probabilities: np.ndarray, error: Error) -> Decision:
    """Between rounding the expected class, and cuts that give each class its true share of the rows."""
    positions = np.arange(probabilities.shape[1])
    shares = np.bincount(truth, minlength=len(positions)).cumsum()[:-1] / len(truth)
    matching, rounding = np.quantile(probabilities @ positions, shares), positions[:-1] + 0.5
    return _steadiest(
        [Cutpoints(np.sort(rounding + step * (matching - rounding))) for step in np.linspace(0, 1.4, 15)],
        error,
    )
