"""scikit-learn scorers as metrics. A scorer wants an estimator, so it gets one that replays predictions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from automl_ens.base.errors import unknown_name
from automl_ens.base.machine import no_warnings
from automl_ens.problem.losses import Loss, to_log_odds
from automl_ens.problem.metrics import ABSOLUTE, ALIASES, LOG, METRICS, SQUARED, Metric, builtin_metric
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


@dataclass(frozen=True)
class Scorer:
    """A callable of (estimator, X, y), and what can be known about it."""

    call: Callable[..., float]
    function: Callable[..., float]  # that `make_scorer` wrapped; else the callable itself
    name: str
    by_name: bool

    @classmethod
    def of(cls, metric: Any) -> "Scorer":
        if isinstance(metric, str):
            if metric not in get_scorer_names():
                known = [*METRICS, "pinball@0.9", "map@3", *ALIASES, *get_scorer_names()]
                raise unknown_name("metric", metric, known)
            scorer = get_scorer(metric)
            return cls(scorer, scorer._score_func, metric.removeprefix("neg_"), by_name=True)
        if not hasattr(metric, "_score_func") and not _takes_estimator_and_data(metric):
            raise ValueError(
                f"metric={metric!r} is neither a name nor a scorer. Wrap a function of (y_true, y_pred) with "
                "sklearn.metrics.make_scorer(function, greater_is_better=...)."
            )
        function = getattr(metric, "_score_func", metric)
        return cls(metric, function, getattr(function, "__name__", "custom"), by_name=False)

    @property
    def kind_of_task(self) -> str:
        """It is "auto" if the scorer could serve either kind."""
        if getattr(self.call, "_response_method", "predict") != "predict":
            return "classification"
        if not self._scikit_name:
            return "auto"
        return (
            "regression" if any(word in self._scikit_name for word in _REGRESSION_WORDS) else "classification"
        )

    @property
    def needs_positive_predictions(self) -> bool:
        return self._scikit_name in ("mean_poisson_deviance", "mean_gamma_deviance") or (
            "tweedie" in self._scikit_name and self._options.get("power", 0) != 0
        )

    def builtin_twin(self) -> Metric | None:
        """Our own form of a scikit-learn error, which also steers the learners."""
        twin = builtin_metric(f"neg_{self._scikit_name}")
        return twin if twin and twin.reads == "values" and self._sign < 0 and not self._options else None

    def as_metric(self, target: Target, truth: np.ndarray, weights: np.ndarray) -> Metric:
        """It is tried once, so that a broken one is refused before training."""
        weighted = bool(np.ptp(weights))
        self._check(weighted)
        if target.classes is None:
            replay, guess = _ReplayedValues(), np.full(len(truth), truth.mean())
        else:
            # A named scorer expects the positive class to be 1; the user's own expects the user's labels.
            replay = _ReplayedClasses(np.arange(target.n_classes) if self.by_name else target.classes)
            guess = np.full((len(truth), target.n_classes), 1 / target.n_classes)
        try:
            self._score(replay, weighted, truth, guess, weights)
        except Exception as error:
            raise ValueError(f"Metric {self.name} cannot score this {target.task} target: {error}") from error
        reads, loss = ("values", self._regression_loss) if target.classes is None else (replay.asked_for, LOG)
        return Metric(self.name, partial(self._score, replay, weighted), reads, self._sign > 0, loss, True)

    def _check(self, weighted: bool) -> None:
        if self._scikit_name.endswith(("_error", "_loss", "_deviance")) and self._sign > 0:
            raise ValueError(
                f"Metric {self.name} is an error, but its scorer says that more is better. "
                "Pass greater_is_better=False to make_scorer."
            )
        if weighted and not any(
            parameter.name == "sample_weight" or parameter.kind is parameter.VAR_KEYWORD
            for parameter in inspect.signature(self.function).parameters.values()
        ):
            raise ValueError(
                f"Metric {self.name} takes no sample_weight, so it cannot honour the weights. "
                "Add that argument."
            )

    def _score(
        self, replay: Any, weighted: bool, y: np.ndarray, said: np.ndarray, weights: np.ndarray
    ) -> float:
        classes = getattr(replay, "classes", None)
        truth, options = y if classes is None else classes[y], {"sample_weight": weights} if weighted else {}
        try:
            with no_warnings(), config_context(enable_metadata_routing=False):
                return self._sign * float(self.call(replay, said, truth, **options))
        except ValueError:
            if classes is not None and len(np.unique(y)) < len(classes):
                return np.nan  # many metrics are undefined on a fold that lacks a class
            raise

    @property
    def _regression_loss(self) -> Loss:
        if "pinball" in self._scikit_name:
            return Loss("quantile", self._options.get("alpha", 0.5))
        return ABSOLUTE if "absolute" in self.name else SQUARED

    @property
    def _scikit_name(self) -> str:
        """Empty for a user's own function."""
        theirs = getattr(self.function, "__module__", "").startswith("sklearn.metrics")
        return self.function.__name__ if theirs else ""

    @property
    def _sign(self) -> int:
        return getattr(self.call, "_sign", 1)

    @property
    def _options(self) -> dict[str, Any]:
        return getattr(self.call, "_kwargs", {})


def _takes_estimator_and_data(metric: Any) -> bool:
    parameters = inspect.signature(metric).parameters.values() if callable(metric) else ()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) == 3


def find_metric(metric: Any) -> Metric | Scorer | None:
    """What the `metric` parameter stands for; None for "auto"."""
    if isinstance(metric, str) and (metric == "auto" or builtin_metric(metric)):
        return builtin_metric(metric)
    scorer = Scorer.of(metric)
    return scorer.builtin_twin() or scorer
