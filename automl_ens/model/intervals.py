"""Conformal prediction intervals."""

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.schema import Schema
from automl_ens.predictors.trees import Trees


@stored
class Intervals:
    """Out-of-fold errors, in units of the error expected for each row, kept per band of predictions."""

    columns: np.ndarray  # the features that `expected_error` reads, after the prediction itself
    expected_error: Trees
    floor: float
    edges: np.ndarray
    errors: list[np.ndarray]  # per band, sorted
    schema: Schema | None = None  # after a refit: the one that those features came from

    def around(self, prediction: np.ndarray, values: np.ndarray, coverage: float) -> np.ndarray:
        unit = self.expected_error.predict(np.hstack([prediction, values[:, self.columns]])) + self.floor
        reach = np.array([_tails(errors, coverage) for errors in self.errors])
        return prediction + unit * reach[np.searchsorted(self.edges, prediction[:, 0])]


def _tails(errors: np.ndarray, coverage: float) -> tuple[float, float]:
    """A new error is as likely to fall in any of the n + 1 gaps between the known ones."""
    low, high = np.quantile(errors, [(1 - coverage) / 2, (1 + coverage) / 2], method="weibull")
    return min(low, 0.0), max(high, 0.0)
