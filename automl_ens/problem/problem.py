"""The question put to the search, checked and in one piece."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from automl_ens.problem.goal import Goal
from automl_ens.problem.metrics import METRICS, ON_LOGS, Metric
from automl_ens.problem.scorers import Scorer, find_metric
from automl_ens.problem.splits import Splits
from automl_ens.problem.target import Target, per_class, read_target


@dataclass(frozen=True)
class Problem:
    goal: Goal
    metric: Metric
    truth: np.ndarray  # class positions, or values in the user's units
    weights: np.ndarray  # the user's; the goal's also carry the metric's own emphasis

    def score(self, prediction: np.ndarray, rows: np.ndarray, labels: np.ndarray | None = None) -> float:
        """The metric, in its natural sign, of a prediction for `rows`."""
        if not self.weights[rows].any():
            return np.nan
        if self.metric.reads == "labels":
            said = per_class(prediction).argmax(axis=1) if labels is None else labels
        else:
            said = self.goal.target.present(prediction)
        return self.metric.formula(self.truth[rows], said, self.weights[rows])

    def error(self, prediction: np.ndarray, rows: np.ndarray, labels: np.ndarray | None = None) -> float:
        return self.metric.error(self.score(prediction, rows, labels))

    def loss(self, prediction: np.ndarray, rows: np.ndarray) -> float:
        return self.goal.loss(self.goal.y[rows], prediction, self.goal.weights[rows])

    def with_splits(self, splits: Splits) -> "Problem":
        return replace(self, goal=replace(self.goal, splits=splits))


def settle_task(y: pd.Series, weights: np.ndarray, task: str, metric: Any) -> tuple[Target, Metric]:
    """The task from `task`, else from the metric, else from y; then the metric for that task."""
    found = find_metric(metric)
    implied = found.kind_of_task if found else "auto"
    if "auto" not in (task, implied) and (task == "regression") != (implied == "regression"):
        raise ValueError(f"metric={metric!r} is for {implied}, but the task is {task}. Change one of them.")
    task, reason = (implied, "from the metric") if task == "auto" else (task, "as given")
    target = read_target(y, task, reason, weights, log1p=found in ON_LOGS)
    if isinstance(found, Scorer):
        truth = truth_of(y, target)
        if found.needs_positive_predictions and truth.max() > 0:
            target = replace(target, lowest=float(min(truth[truth > 0].min(), 0.01 * truth.mean())))
        return target, found.as_metric(target, truth, weights)
    if found is METRICS["f1"] and target.n_classes > 2:
        raise ValueError(f"metric='f1' is for two classes, and y has {target.n_classes}. Use 'f1_macro'.")
    return target, found or METRICS["log_loss" if target.n_classes else "rmse"]


def make_problem(
    y: pd.Series, weights: np.ndarray, target: Target, metric: Metric, splits: Splits
) -> Problem:
    truth, emphasis = truth_of(y, target), weights
    if metric is METRICS["mape"]:
        if not truth.all():
            raise ValueError(
                f"Metric mape is undefined where y is zero (row {np.argmax(truth == 0)}). Use mae."
            )
        emphasis = weights / np.abs(truth)
        emphasis /= emphasis[emphasis > 0].mean()
    return Problem(Goal(target, target.encode(y), emphasis, metric.loss, splits), metric, truth, weights)


def truth_of(y: pd.Series, target: Target) -> np.ndarray:
    return target.encode(y) if target.n_classes else Target("regression", "").encode(y)
