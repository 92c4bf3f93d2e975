"""Differences, products and ratios of numbers: what a tree needs many splits to imitate."""

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views.draft import Draft, appended, sample_of

_LARGEST = np.float32(1e15)


@stored
class Arithmetic:
    pairs: np.ndarray
    exchange: np.ndarray  # per pair: the factor that brings the second number into the units of the first

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        a, b = X.take(self.pairs[:, 0], axis=1), X.take(self.pairs[:, 1], axis=1) * self.exchange
        # A share orders rows as a / b does, and stays bounded where b is zero.
        share = a / np.maximum(np.abs(a) + np.abs(b), np.float32(1e-20))
        return appended(X, np.clip(np.hstack([a - b, a + b, a * b, share]), -_LARGEST, _LARGEST))


def with_arithmetic(draft: Draft, pairs: np.ndarray) -> Draft:
    if not len(pairs):
        return draft
    spreads = np.nan_to_num(np.nanstd(sample_of(draft.X)[:, pairs].astype(np.float64), axis=0)) + 1e-9
    exchange = spreads[:, 0] / spreads[:, 1]
    # Numbers of a like spread may share a unit, and then their plain difference means something.
    exchange = np.where((exchange > 1 / 4) & (exchange < 4), 1, np.clip(exchange, 1e-6, 1e6)).astype(
        np.float32
    )
    return draft.extended(Arithmetic(pairs, exchange), np.tile(draft.sources_of(pairs), (4, 1)))
