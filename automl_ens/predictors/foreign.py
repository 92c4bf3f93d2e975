"""A user's own fitted estimator, behind the same interface as the frozen ones."""

from functools import cached_property
from typing import Any

import numpy as np

from automl_ens.base.archive import Pickled, stored
from automl_ens.base.machine import no_warnings
from automl_ens.problem.losses import to_probabilities


@stored
class Foreign:
    pickled: Pickled
    n_classes: int

    @cached_property
    def estimator(self) -> Any:
        return self.pickled.open()

    def __getstate__(self) -> dict[str, object]:
        return {"pickled": self.pickled, "n_classes": self.n_classes}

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
