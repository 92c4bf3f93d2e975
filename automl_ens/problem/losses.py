"""The smooth loss that learners, early stopping and the meta-learner minimise on a metric's behalf."""

import numpy as np
from scipy.special import expit, softmax

from automl_ens.base.archive import stored

_SMALLEST_PROBABILITY = 1e-7
# Forests and neighbours give exact zeros; a floor keeps one such vote from overruling all others.
_LOG_ODDS_FLOOR = 1e-5


@stored
class Loss:
    kind: str  # "log", "squared" or "quantile"
    quantile: float = 0.5

    def per_row(self, y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        if self.kind == "log":
            if prediction.shape[1] == 1:
                likelihood = np.where(y == 1, prediction[:, 0], 1 - prediction[:, 0])
            else:
                likelihood = prediction[np.arange(len(y)), y]
            return -np.log(np.maximum(likelihood, _SMALLEST_PROBABILITY))
        residual = y - prediction[:, 0]
        return residual**2 if self.kind == "squared" else residual * (self.quantile - (residual < 0))

    def __call__(self, y: np.ndarray, prediction: np.ndarray, weights: np.ndarray) -> float:
        return float(self.per_row(y, prediction) @ weights / (weights.sum() or 1))

    def best_constant(self, y: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
        """The one row of predictions with the least loss."""
        if n_classes:
            shares = np.bincount(y, weights, n_classes) / weights.sum()
            return shares[1:] if n_classes == 2 else shares
        if self.kind == "squared":
            return np.array([np.average(y, weights=weights)])
        return np.quantile(y, [self.quantile], weights=weights, method="inverted_cdf")


def to_log_odds(probabilities: np.ndarray) -> np.ndarray:
    logs = np.log(probabilities + _LOG_ODDS_FLOOR)
    return logs - np.log(1 - probabilities + _LOG_ODDS_FLOOR) if probabilities.shape[-1] == 1 else logs


def to_probabilities(log_odds: np.ndarray) -> np.ndarray:
    return expit(log_odds) if log_odds.shape[-1] == 1 else softmax(log_odds, axis=-1)


def standard_error(values: np.ndarray, shares: np.ndarray) -> float:
    """Of the mean of `values`, under weights that sum to one."""
    return float(np.sqrt(shares**2 @ (values - shares @ values) ** 2))
