"""Filling gaps, with an indicator of where they were."""

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views.draft import Draft, appended, sample_of

_MAX_PREDICTORS, _MAX_PREDICTED = 100, 30  # further columns keep their median


@stored
class Fill:
    fillers: np.ndarray
    flagged: np.ndarray  # the numbers that had gaps in training

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        gaps = np.isnan(X)
        return appended(np.where(gaps, self.fillers, X), gaps[:, self.flagged])


@stored
class Regress:
    """Follows `Fill`, and replaces its fillers by a linear guess from the other numbers."""

    flagged: np.ndarray
    predictors: np.ndarray
    coefficients: np.ndarray
    bias: np.ndarray

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        guesses = X[:, self.predictors] @ self.coefficients + self.bias
        filled = X.copy()
        filled[:, self.flagged] = np.where(X[:, -len(self.flagged) :], guesses, X[:, self.flagged])
        return filled


def imputed(draft: Draft, method: str, predictors: int) -> Draft:
    """Only the first `predictors` numbers may predict others: later ones can carry the target."""
    gappy = np.isnan(draft.X).any(axis=0)
    numbers, flagged = np.flatnonzero(draft.levels == 0), np.flatnonzero(gappy & (draft.levels == 0))
    sample = sample_of(draft.X)
    fillers = [
        _filler(x[~np.isnan(x)], method, levels) for x, levels in zip(sample.T, draft.levels, strict=True)
    ]
    origins = np.r_[np.arange(len(draft.levels)), flagged]
    filled = draft.changed(Fill(np.array(fillers, np.float32), flagged), origins=origins)
    if method != "predict" or not len(flagged) or len(numbers) < 2:
        return filled
    allowed = numbers[: min(predictors, _MAX_PREDICTORS)]
    return filled.changed(_regression(sample_of(filled.X), sample, flagged[-_MAX_PREDICTED:], allowed))


def _filler(present: np.ndarray, method: str, levels: int) -> float:
    if levels and method != "most_frequent":
        return levels  # a level of its own
    if method == "constant" or not len(present):
        return 0.0
    if method == "most_frequent":
        values, counts = np.unique(present, return_counts=True)
        return values[counts.argmax()]
    return float(present.mean(dtype=np.float64) if method == "mean" else np.median(present))


def _regression(
    filled: np.ndarray, gappy: np.ndarray, flagged: np.ndarray, predictors: np.ndarray
) -> Regress:
    from sklearn.linear_model import Ridge

    X = filled[:, predictors].astype(np.float64)
    spread = X.std(axis=0) + 1e-9
    coefficients, bias = np.zeros((len(predictors), len(flagged))), np.zeros(len(flagged))
    for output, column in enumerate(flagged):
        known, others = ~np.isnan(gappy[:, column]), predictors != column
        if known.any() and others.any():
            ridge = Ridge(alpha=3.0).fit((X / spread)[known][:, others], gappy[known, column])
            coefficients[others, output], bias[output] = ridge.coef_ / spread[others], ridge.intercept_
    return Regress(flagged, predictors, coefficients, bias)
