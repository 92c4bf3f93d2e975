"""Bringing numbers of any size into float32, and holding new ones to the range that training saw."""

import numpy as np

from automl_ens.base.archive import stored

_LARGEST = 1e15  # the product of two such values still fits in float32
_SAMPLE = 20_000


@stored
class Ranges:
    """Each array has an entry per feature."""

    low: np.ndarray
    high: np.ndarray
    offset: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, levels: list[int]) -> "Ranges":
        rows = [(0, count, 0, 1) if count else _range(x) for x, count in zip(features.T, levels, strict=True)]
        return cls(*np.array(rows, np.float64).reshape(-1, 4).T)

    @classmethod
    def joined(cls, parts: list["Ranges"]) -> "Ranges":
        return cls(*np.hstack([np.zeros((4, 0)), *([p.low, p.high, p.offset, p.scale] for p in parts)]))

    def apply(self, features: np.ndarray) -> np.ndarray:
        values = ((np.clip(features, self.low, self.high) - self.offset) / self.scale).astype(np.float32)
        # Keys are made from the bits, so there must be one zero and one NaN.
        return np.where(np.isnan(values), np.float32(np.nan), values + np.float32(0))


def _range(x: np.ndarray) -> tuple[float, float, float, float]:
    finite = np.clip(x[np.isfinite(x)], -1e300, 1e300)
    if not len(finite):
        return -1, 1, 0, 1
    sample = finite[:: 1 + len(finite) // _SAMPLE]
    middle = float(np.quantile(sample, 0.5, method="lower"))
    distances = np.abs(sample[sample != middle] - middle)
    spread = float(np.quantile(distances, 0.5, method="lower")) if len(distances) else np.ptp(finite) or 1.0
    # Zero stays where it is, for ratios, unless that would cost the digits that tell values apart.
    offset = middle if abs(middle) > 500 * spread else 0.0
    # Units stay too, for differences, unless they are extreme.
    scale = 1.0 if 1e-3 < spread < 1e6 else 2.0 ** round(np.log2(spread))
    low = finite.min() - spread * np.isneginf(x).any()
    high = finite.max() + spread * np.isposinf(x).any()
    reach = min(scale, 1e280) * _LARGEST
    return max(low, offset - reach), min(high, offset + reach), offset, scale
