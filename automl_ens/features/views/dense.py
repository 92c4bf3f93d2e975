"""Steps for models that measure distances or take sums: one-hot categories, and numbers on one scale."""

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views.draft import Draft, appended, sample_of

_MAX_LEVELS, _MAX_INDICATORS, _RARE = 32, 600, 3
_GAP = -1
_FAR = np.float32(6)


@stored
class OneHot:
    numbers: np.ndarray
    columns: np.ndarray  # per indicator
    codes: np.ndarray

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        codes = np.fmax(X.take(self.columns, axis=1), np.float32(_GAP))
        return appended(X.take(self.numbers, axis=1), codes == self.codes)


def one_hot(draft: Draft) -> Draft:
    numbers, categories = np.flatnonzero(draft.levels == 0), np.flatnonzero(draft.levels)
    if not len(categories):
        return draft
    most = int(np.clip(_MAX_INDICATORS // len(categories), 5, _MAX_LEVELS))
    indicators = []
    for column in categories:
        codes, counts = np.unique(np.fmax(sample_of(draft.X)[:, column], _GAP), return_counts=True)
        common = np.argsort(-counts, kind="stable")[: 1 if len(codes) == 2 else most]
        indicators += [(column, codes[at]) for at in common if counts[at] >= min(_RARE, counts.max())]
    columns, codes = np.array(indicators).T
    origins = np.r_[numbers, columns].astype(int)
    return draft.changed(
        OneHot(numbers, origins[len(numbers) :], codes.astype(np.float32)), 0 * origins, origins
    )


@stored
class Scale:
    tailed: np.ndarray  # the columns whose long tails are drawn in first
    middle: np.ndarray
    width: np.ndarray
    mean: np.ndarray
    spread: np.ndarray

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        scaled = _tamed(X, self.tailed, self.middle, self.width)
        scaled -= self.mean
        scaled /= self.spread
        return np.clip(np.nan_to_num(scaled, copy=False), -_FAR, _FAR, out=scaled)


def _tamed(X: np.ndarray, tailed: np.ndarray, middle: np.ndarray, width: np.ndarray) -> np.ndarray:
    tamed = X.copy()
    tamed[:, tailed] = np.arcsinh((X[:, tailed] - middle) / width)
    return tamed


def scaled(draft: Draft) -> Draft:
    sample = np.nan_to_num(sample_of(draft.X, 4_000))
    low, first, middle, third, high = np.quantile(sample, [0, 0.25, 0.5, 0.75, 1], axis=0).astype(np.float32)
    two_valued = ((sample == low) | (sample == high)).all(axis=0)
    distance = np.abs(sample - middle)
    typical = distance.sum(axis=0) / np.maximum((distance > 0).sum(axis=0), 1)
    width = np.where(third > first, third - first, typical / 4).astype(np.float32)
    tailed = np.flatnonzero(
        ~two_valued & (np.quantile(distance, 0.995, axis=0) > 4 * width)
        | (~two_valued & (distance.max(axis=0) > 20 * width))
    )
    tamed = _tamed(sample, tailed, middle[tailed], width[tailed]).astype(np.float64)
    # A rare indicator divided by its deviation would dwarf every other column.
    spread = np.where(two_valued, (high - low) * 0.7, tamed.std(axis=0))
    mean, spread = (
        tamed.mean(axis=0).astype(np.float32),
        np.where(spread > 1e-12, spread, 1).astype(np.float32),
    )
    return draft.changed(Scale(tailed, middle[tailed], width[tailed], mean, spread))
