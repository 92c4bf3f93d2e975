"""A user's own fitted estimator, behind the same interface as the frozen ones."""

from functools import cached_property
from typing import Any

import numpy as np

from automl_ens.base.archive import Pickled, stored, stored_fields
from automl_ens.base.machine import no_warnings
from automl_ens.problem.losses import to_probabilities


@stored
class Foreign:
    pickled: Pickled
    n_classes: int

    @cached_property
    def estimator(self) -> Any:
        return self.pickled.open()

    __getstate__ = stored_fields

    def predict(self, X: Any) -> np.ndarray:
        with no_warnings():
            return self._predict(X.astype(np.float64) if isinstance(X, np.ndarray) else X)

    def _predict(self, X: Any) -> np.ndarray:
        if not self.n_classes:
            return np.asarray(self.estimator.predict(X), np.float64).reshape(-1, 1)
        if hasattr(self.estimator, "predict_proba"):
            probabilities = np.asarray(self.estimator.predict_proba(X), np.float64)
        elif hasattr(self.estimator, "decision_function"):
            return to_probabilities(2.0 * self.estimator.decision_function(X).reshape(X.shape[0], -1))
        else:
            probabilities = np.eye(self.n_classes)[self.estimator.predict(X)]
        return probabilities[:, 1:] if self.n_classes == 2 else probabilities

    def work(self) -> float:
        return 10_000.0


def fit_foreign(
    estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray, n_classes: int, seed: int
) -> Foreign:
    """Fit a fresh clone in place. One that takes no weights gets a resample drawn by weight."""
    from sklearn.utils.validation import has_fit_parameter

    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    last, prefix = estimator, ""
    while hasattr(last, "steps"):
        name, last = last.steps[-1]
        prefix += f"{name}__"
    extra = {}
    if np.ptp(weights) and has_fit_parameter(last, "sample_weight"):
        extra[f"{prefix}sample_weight"] = weights
    elif np.ptp(weights):
        drawn = np.random.default_rng(seed).choice(len(y), len(y), p=weights / weights.sum())
        rows = np.r_[drawn, np.unique(y, return_index=True)[1]] if n_classes else drawn
        X, y = X.iloc[rows] if hasattr(X, "iloc") else X[rows], y[rows]
    with no_warnings():
        estimator.fit(X.astype(np.float64) if isinstance(X, np.ndarray) else X, y, **extra)
    return Foreign(Pickled.of(estimator), n_classes)
