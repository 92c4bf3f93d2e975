"""Fitting prediction intervals to the out-of-fold errors."""

import numpy as np

from automl_ens.base.machine import no_warnings
from automl_ens.model.intervals import Intervals
from automl_ens.predictors.freezing import freeze_average
from automl_ens.predictors.trees import Trees

_ROWS_FOR_TREES, _ROWS_KEPT, _COLUMNS = 3_000, 12_000, 12
_ROWS_PER_BAND, _MOST_BANDS = 150, 5


def fit_intervals(
    values: np.ndarray, rows: np.ndarray, y: np.ndarray, prediction: np.ndarray, weights: np.ndarray
) -> Intervals:
    """`values` holds the features of the whole table; the other arrays have an entry for each of `rows`."""
    kept, copies = _drawn(weights)
    errors, said = y[kept] - prediction[kept, 0], prediction[kept]
    sizes = np.abs(errors)
    columns = _telling_columns(values[rows[kept[:_ROWS_FOR_TREES]]], sizes[:_ROWS_FOR_TREES])
    trees, expected = _expected_sizes(np.hstack([said, values[np.ix_(rows[kept], columns)]]), sizes)
    floor = 0.1 * float(sizes.mean()) + 1e-12
    bands = int(np.clip(len(kept) // _ROWS_PER_BAND, 1, _MOST_BANDS))
    edges = np.quantile(said, np.arange(1, bands) / bands)
    band = np.searchsorted(edges, said[:, 0]).repeat(copies)
    scaled = (errors / (expected + floor)).astype(np.float32).repeat(copies)
    per_band = [scaled[band == at] for at in range(bands)]
    per_band = [found if len(found) >= _ROWS_PER_BAND / 3 else scaled for found in per_band]
    return Intervals(columns, trees, floor, edges, [np.sort(found) for found in per_band])


def _drawn(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the rows in random order, and how many times each counts, by its weight."""
    random = np.random.default_rng(0)
    weighted = np.flatnonzero(weights) if weights.any() else np.arange(len(weights))
    size = min(len(weighted), _ROWS_KEPT)
    if not np.ptp(weights[weighted]):
        return random.choice(weighted, size, replace=False), np.ones(size, int)
    drawn = random.choice(len(weights), size, p=weights / weights.sum())
    kept, copies = random.permutation(np.unique(drawn, return_counts=True), axis=1)
    return kept, copies


def _expected_sizes(X: np.ndarray, sizes: np.ndarray) -> tuple[Trees, np.ndarray]:
    """Trees that guess the size of an error, and their guess for each row without having seen it."""
    from sklearn.ensemble import ExtraTreesRegressor

    forest = ExtraTreesRegressor(
        16, min_samples_leaf=15, max_features=0.7, bootstrap=True, oob_score=len(X) > 1, random_state=0
    )
    with no_warnings():
        forest.fit(X[:_ROWS_FOR_TREES], sizes[:_ROWS_FOR_TREES])
    others = forest.predict(X[_ROWS_FOR_TREES:]) if len(X) > _ROWS_FOR_TREES else []
    return freeze_average(forest.estimators_), np.r_[getattr(forest, "oob_prediction_", sizes), others]


def _telling_columns(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Those whose value, or distance from their mean, goes most with the size of the error."""
    if values.shape[1] <= _COLUMNS:
        return np.arange(values.shape[1])
    filled = np.nan_to_num(values).astype(np.float64)
    centred = filled - filled.mean(axis=0)
    strengths = [
        np.abs((sizes - sizes.mean()) @ x) / (x.std(axis=0) + 1e-30) for x in (centred, np.abs(centred))
    ]
    return np.sort(np.argsort(-np.maximum(*strengths), kind="stable")[:_COLUMNS])
