"""Steps for models that measure distances or take sums: numbers on one scale, and one-hot categories."""

from functools import cached_property

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views.draft import Draft, sample_of

_MAX_LEVELS, _MAX_INDICATORS, _RARE = 32, 600, 3
_QUANTILES = np.array([0, 0.003, 0.25, 0.5, 0.75, 0.997, 1])
_GAP = np.float32(-1)
_FAR = np.float32(6)  # in standard deviations
# An indicator is not standardised, or a rare one would dwarf every other column.
_INDICATOR = 1.4


@stored
class Scale:
    """Every array but `tailed` has an entry per column. Categories pass through unchanged."""

    tailed: np.ndarray  # the columns whose long tails are drawn in first
    middle: np.ndarray
    width: np.ndarray
    mean: np.ndarray
    spread: np.ndarray
    limit: np.ndarray

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        scaled = _tamed(X, self.tailed, self.middle, self.width)
        scaled -= self.mean
        scaled /= self.spread
        return np.maximum(np.minimum(scaled, self.limit, out=scaled), -_FAR, out=scaled)


def _tamed(X: np.ndarray, tailed: np.ndarray, middle: np.ndarray, width: np.ndarray) -> np.ndarray:
    tamed = X.copy()
    tamed[:, tailed] = np.arcsinh((X.take(tailed, axis=1) - middle[tailed]) / width[tailed])
    return tamed


def scaled(draft: Draft) -> Draft:
    sample, is_number = sample_of(draft.X, 3_000), draft.levels == 0
    ordered = np.sort(sample.T.copy())
    low, tail, first, middle, third, head, high = ordered.T[
        np.rint(_QUANTILES * (len(sample) - 1)).astype(int)
    ]
    two_valued = ((sample == low) | (sample == high)).all(axis=0)
    typical = np.abs(sample - middle).sum(axis=0) / np.maximum((sample != middle).sum(axis=0), 1)
    width = np.where(third > first, third - first, typical / 4).astype(np.float32)
    long = np.maximum(head - middle, middle - tail) > 4 * width
    extreme = np.maximum(high - middle, middle - low) > 20 * width
    tailed = np.flatnonzero(is_number & ~two_valued & (long | extreme))
    tamed = _tamed(sample, tailed, middle, width).astype(np.float64)
    spread = np.where(two_valued, (high - low) / _INDICATOR, tamed.std(axis=0))
    mean, spread = tamed.mean(axis=0) * is_number, np.where(is_number & (spread > 1e-12), spread, 1)
    limit = np.where(is_number, _FAR, np.inf)
    return draft.changed(Scale(tailed, middle, width, *np.array([mean, spread, limit], np.float32)))


@stored
class OneHot:
    numbers: np.ndarray
    columns: np.ndarray  # per indicator
    codes: np.ndarray

    @cached_property
    def _lookup(self) -> tuple[np.ndarray, np.float32, np.ndarray, np.ndarray]:
        """The categories, the highest code, each category's start in a table of outputs, and the table."""
        categories, of_indicator = np.unique(self.columns, return_inverse=True)
        size = int(self.codes.max()) + 3  # a gap comes first, and all higher codes share the last place
        places = np.full(len(categories) * size, -1)
        places[of_indicator * size + self.codes.astype(int) + 1] = len(self.numbers) + np.arange(
            len(self.codes)
        )
        return categories, np.float32(size - 2), np.arange(len(categories)) * size + 1, places

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        categories, highest, starts, places = self._lookup
        found = places[np.minimum(np.fmax(X.take(categories, axis=1), _GAP), highest).astype(int) + starts]
        out = np.zeros((len(X), len(self.numbers) + len(self.codes)), np.float32)
        out[:, : len(self.numbers)] = X.take(self.numbers, axis=1)
        out.ravel()[(found + np.arange(len(X))[:, None] * out.shape[1])[found >= 0]] = _INDICATOR
        return out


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
    columns, codes = np.array(indicators, np.int64).T
    origins = np.r_[numbers, columns]
    return draft.changed(OneHot(numbers, columns, codes), 0 * origins, origins)
