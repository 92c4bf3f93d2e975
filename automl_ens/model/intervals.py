"""Conformal prediction intervals."""

from dataclasses import replace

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
        reach = np.array([_tails(self._enough(errors, coverage), coverage) for errors in self.errors])
        return prediction + unit * reach[np.searchsorted(self.edges, prediction[:, 0])]

    def widened(self, factor: float) -> "Intervals":
        return replace(self, errors=[errors * factor for errors in self.errors])

    def _enough(self, errors: np.ndarray, coverage: float) -> np.ndarray:
        """A band with too few errors to reach so far into the tails borrows those of all bands."""
        return errors if (len(errors) + 1) * (1 - coverage) >= 2 else np.concatenate(self.errors)


def _tails(errors: np.ndarray, coverage: float) -> tuple[float, float]:
    """A new error is as likely to fall in any of the n + 1 gaps between the known ones."""
    low, high = np.quantile(errors, [(1 - coverage) / 2, (1 + coverage) / 2], method="weibull")
    return min(low, 0.0), max(high, 0.0)
