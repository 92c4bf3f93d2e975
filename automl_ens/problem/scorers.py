"""scikit-learn scorers as metrics. A scorer wants an estimator, so it gets one that replays predictions."""

import inspect
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from automl_ens.base.errors import unknown_name
from automl_ens.base.machine import no_warnings
from automl_ens.problem.losses import Loss, to_log_odds
from automl_ens.problem.metrics import ABSOLUTE, ALIASES, LOG, METRICS, SQUARED, Metric
from automl_ens.problem.target import Target

_REGRESSION_WORDS = ("_error", "deviance", "explained_variance", "r2_score", "pinball", "tweedie")


class _ReplayedValues(RegressorMixin, BaseEstimator):
    def predict(self, X: np.ndarray) -> np.ndarray:
        return X


class _ReplayedClasses(ClassifierMixin, BaseEstimator):
    """Takes labels or probabilities as its X, and notes which of them the scorer asked for."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = self.classes_ = classes
        self.asked_for = "probabilities"

    def predict(self, X: np.ndarray) -> np.ndarray:
        self.asked_for = "labels"
        return self.classes[X if X.ndim == 1 else X.argmax(axis=1)]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return to_log_odds(X[:, 1:])[:, 0] if X.shape[1] == 2 else to_log_odds(X)


def find_scorer(metric: Any) -> Any:
    if isinstance(metric, str):
        if metric not in get_scorer_names():
            raise unknown_name(
                "metric", metric, [*METRICS, "pinball@0.9", "map@3", *ALIASES, *get_scorer_names()]
            )
        return get_scorer(metric)
    if not hasattr(metric, "_score_func"):
        raise ValueError(
            f"metric={metric!r} is neither a name nor a scorer. Wrap a function of (y_true, y_pred) with "
            "sklearn.metrics.make_scorer(function, greater_is_better=...)."
        )
    return metric


def task_of_scorer(scorer: Any) -> str:
    """What the scorer says about the task: "auto" if it could serve either kind."""
    function = scorer._score_func
    if scorer._response_method != "predict":
        return "classification"
    if getattr(function, "__module__", "").startswith("sklearn.metrics"):
        return (
            "regression" if any(word in function.__name__ for word in _REGRESSION_WORDS) else "classification"
        )
    return "auto"


def scorer_metric(metric: Any, target: Target, truth: np.ndarray, weights: np.ndarray) -> Metric:
    """Wrap a scorer, and try it once so that a broken one is refused before training."""
    scorer = find_scorer(metric)
    function = scorer._score_func
    name = metric.removeprefix("neg_") if isinstance(metric, str) else getattr(function, "__name__", "custom")
    weighted = bool(np.ptp(weights))
    if weighted and not {"sample_weight", "kwargs"} & set(inspect.signature(function).parameters):
        raise ValueError(
            f"Metric {name} takes no sample_weight, so it cannot honour the weights. Add that argument."
        )
    if target.classes is None:
        replay, sample = _ReplayedValues(), np.full(len(truth), truth.mean())
    else:
        # A named scorer expects the positive class to be 1; the user's own expects the user's labels.
        replay = _ReplayedClasses(np.arange(target.n_classes) if isinstance(metric, str) else target.classes)
        sample = np.full((len(truth), target.n_classes), 1 / target.n_classes)
    formula = partial(_score, scorer, replay, weighted)
    try:
        formula(truth, sample, weights)
    except Exception as error:
        raise ValueError(f"Metric {name} cannot score this {target.task} target: {error}") from error
    reads, loss = (
        ("values", _regression_loss(name, scorer)) if target.classes is None else (replay.asked_for, LOG)
    )
    return Metric(name, formula, reads, scorer._sign > 0, loss, custom=True)


def _regression_loss(name: str, scorer: Any) -> Loss:
    if name in ("mean_pinball_loss", "d2_pinball_score"):
        return Loss("quantile", scorer._kwargs.get("alpha", 0.5))
    return ABSOLUTE if "absolute" in name else SQUARED


def _score(
    scorer: Any, replay: Any, weighted: bool, y: np.ndarray, said: np.ndarray, weights: np.ndarray
) -> float:
    truth = replay.classes[y] if isinstance(replay, _ReplayedClasses) else y
    with no_warnings():
        return scorer._sign * float(
            scorer(replay, said, truth, **({"sample_weight": weights} if weighted else {}))
        )
