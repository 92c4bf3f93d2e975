"""The wide view for linear models: a spline per number, an indicator per key, and the words."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views.draft import Draft, sample_of
from automl_ens.features.views.keys import Keys

_KNOTS = 8
_WORD_WEIGHT = 2.5  # against an indicator, under one penalty for both
_KEY_WEIGHT = 0.6


@stored
class Expand:
    numbers: np.ndarray
    knots: np.ndarray  # a row per number
    keys: Keys | None
    texts: list[int]

    def apply(self, X: np.ndarray, table: Table) -> sparse.csr_array:
        blocks = [sparse.csr_array(self._ramps(X[:, self.numbers]))]
        if self.keys is not None:
            found = self.keys.find(X)
            values = np.where(found < 0, 0, _KEY_WEIGHT).astype(np.float32).ravel()
            starts = np.arange(len(X) + 1) * found.shape[1]
            blocks.append(
                sparse.csr_array(
                    (values, np.maximum(found, 0).ravel(), starts), (len(X), len(self.keys.known))
                )
            )
        blocks += [table.words[source] * np.float32(_WORD_WEIGHT) for source in self.texts]
        return sparse.hstack(blocks, format="csr")

    def _ramps(self, numbers: np.ndarray) -> np.ndarray:
        """Each ramp rises between two knots, so that a penalty on its weight asks for a smooth curve."""
        starts, widths = self.knots[:, :-1], np.diff(self.knots, axis=1)
        ramps = np.clip((numbers[:, :, None] - starts) / np.where(widths > 0, widths, np.inf), 0, 1)
        # Counted outward from the middle knot: half of the ramps are then zero, and the rest are centred.
        ramps[:, :, : _KNOTS // 2] -= widths[:, : _KNOTS // 2] > 0
        return ramps.reshape(len(numbers), starts.size)


def expanded(draft: Draft, slots: np.ndarray) -> Draft:
    numbers = np.flatnonzero(draft.levels == 0)
    shares = np.linspace(0.002, 0.998, _KNOTS + 1)
    knots = np.quantile(sample_of(draft.X)[:, numbers], shares, axis=0, method="nearest").T
    keys = None
    if len(slots):
        keys, codes = Keys.fit(draft.X, slots)
        keys = replace(keys, known=keys.known[np.concatenate([np.bincount(of_row) for of_row in codes]) > 1])
    step = Expand(
        numbers,
        knots.reshape(len(numbers), len(shares)),
        keys if keys and len(keys.known) else None,
        draft.texts,
    )
    return draft.changed(step)
