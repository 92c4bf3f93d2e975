"""The question put to the search, checked and in one piece."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from automl_ens.problem.goal import Goal
from automl_ens.problem.metrics import METRICS, Metric, builtin_metric
from automl_ens.problem.scorers import find_scorer, scorer_metric, task_of_scorer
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
    automatic = isinstance(metric, str) and metric == "auto"
    known = builtin_metric(metric) if isinstance(metric, str) else None
    implied = "auto" if automatic else known.kind_of_task if known else task_of_scorer(find_scorer(metric))
    if "auto" not in (task, implied) and (task == "regression") != (implied == "regression"):
        raise ValueError(f"metric={metric!r} is for {implied}, but the task is {task}. Change one of them.")
    task, reason = (implied, "from the metric") if task == "auto" else (task, "as given")
    target = read_target(y, task, reason, weights, log1p=known is METRICS["rmsle"])
    if automatic:
        return target, METRICS["log_loss" if target.n_classes else "rmse"]
    if known is METRICS["f1"] and target.n_classes > 2:
        raise ValueError(f"metric='f1' is for two classes, and y has {target.n_classes}. Use 'f1_macro'.")
    return target, known or scorer_metric(metric, target, truth_of(y, target), weights)


def make_problem(
    y: pd.Series, weights: np.ndarray, target: Target, metric: Metric, splits: Splits
) -> Problem:
    truth, emphasis = truth_of(y, target), weights
    if metric is METRICS["mape"]:
        if not truth.all():
            raise ValueError(
                f"Metric mape is undefined where y is zero (row {np.argmin(truth != 0)}). Use mae."
            )
        emphasis = weights / np.abs(truth)
        emphasis /= emphasis[emphasis > 0].mean()
    return Problem(Goal(target, target.encode(y), emphasis, metric.loss, splits), metric, truth, weights)


def truth_of(y: pd.Series, target: Target) -> np.ndarray:
    return target.encode(y) if target.n_classes else Target("regression", "").encode(y)
