"""Fitting prediction intervals to the out-of-fold errors."""

import numpy as np

from automl_ens.base.machine import no_warnings
from automl_ens.model.intervals import Intervals
from automl_ens.predictors.freezing import freeze_average

_ROWS_FOR_TREES, _ROWS_KEPT, _COLUMNS = 3_000, 12_000, 12
_ROWS_PER_BAND, _MOST_BANDS = 150, 5


def fit_intervals(
    values: np.ndarray, rows: np.ndarray, y: np.ndarray, prediction: np.ndarray, weights: np.ndarray
) -> Intervals:
    """`values` holds the features of the whole table; the other arrays have an entry for each of `rows`."""
    from sklearn.ensemble import ExtraTreesRegressor

    random = np.random.default_rng(0)
    weights = weights if weights.any() else weights + 1
    drawn = random.choice(
        len(y), min(len(y), _ROWS_KEPT), replace=bool(np.ptp(weights)), p=weights / weights.sum()
    )
    kept, copies = np.unique(drawn, return_counts=True)
    order = random.permutation(len(kept))
    kept, copies = kept[order], copies[order]
    errors, said = y[kept] - prediction[kept, 0], prediction[kept]
    taught = slice(_ROWS_FOR_TREES)
    columns = _telling_columns(values[rows[kept[taught]]], np.abs(errors[taught]))
    X = np.hstack([said, values[np.ix_(rows[kept], columns)]], dtype=np.float32)
    forest = ExtraTreesRegressor(
        16, min_samples_leaf=15, max_features=0.7, bootstrap=True, oob_score=True, random_state=0
    )
    with no_warnings():
        forest.fit(X[taught], np.abs(errors[taught]))
    trees = freeze_average(forest.estimators_)
    # A row that the trees learned from is measured by those trees that did not draw it.
    expected = np.r_[
        forest.oob_prediction_, forest.predict(X[_ROWS_FOR_TREES:]) if len(X) > _ROWS_FOR_TREES else []
    ]
    floor = 0.1 * float(np.abs(errors).mean()) + 1e-12
    bands = int(np.clip(len(kept) // _ROWS_PER_BAND, 1, _MOST_BANDS))
    edges = np.quantile(said, np.arange(1, bands) / bands)
    band, scaled = (
        np.searchsorted(edges, said[:, 0]).repeat(copies),
        (errors / (expected + floor)).repeat(copies),
    )
    per_band = [
        scaled[band == at] if (band == at).sum() >= _ROWS_PER_BAND / 3 else scaled for at in range(bands)
    ]
    return Intervals(columns, trees, floor, edges, [np.sort(found).astype(np.float32) for found in per_band])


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
