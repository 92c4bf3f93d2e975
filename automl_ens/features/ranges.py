"""Bringing numbers of any size into float32, and holding new ones to the range that training saw."""

import numpy as np

from automl_ens.base.archive import stored

EXACT_IN_FLOAT32 = 2**24
_LARGEST = 1e15  # the product of two such values still fits in float32
_HUGE = 1e300  # the difference of two such values still fits in float64
_SAMPLE = 20_000


@stored
class Ranges:
    """Each array has an entry per feature."""

    low: np.ndarray
    high: np.ndarray
    offset: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, feature: np.ndarray, levels: int = 0) -> "Ranges":
        """For one feature: a category of so many levels, or a number."""
        return cls(*np.array((0, levels, 0, 1) if levels else _range(feature), np.float64)[:, None])

    @classmethod
    def joined(cls, parts: list["Ranges"]) -> "Ranges":
        return cls(*np.hstack([np.zeros((4, 0)), *([p.low, p.high, p.offset, p.scale] for p in parts)]))

    def apply(self, features: np.ndarray) -> np.ndarray:
        scaled = np.clip(features, self.low, self.high)
        scaled -= self.offset
        scaled /= self.scale
        values = scaled.astype(np.float32, order="C")
        # Keys are made from the bits, so there must be one zero and one NaN.
        values += 0
        np.copyto(values, np.float32(np.nan), where=np.isnan(values))
        return values


def _range(x: np.ndarray) -> tuple[float, float, float, float]:
    finite = x[np.isfinite(x)]
    if not len(finite):
        return -1, 1, 0, 1
    low, high = max(finite.min(), -_HUGE), min(finite.max(), _HUGE)
    sample = finite[:: 1 + len(finite) // _SAMPLE].clip(-_HUGE, _HUGE)
    middle = _median(sample)
    distances = np.abs(sample[sample != middle] - middle)
    spread = _median(distances) if len(distances) else max(high - low, 0) or 1.0
    # Zero stays where it is, for ratios, unless that would cost the digits that tell values apart.
    offset = middle if abs(middle) / (10 if abs(middle) > EXACT_IN_FLOAT32 else 500) > spread else 0.0
    # Units stay too, for differences, unless they are extreme.
    scale = 1.0 if 1e-3 < spread < 1e6 else 2.0 ** round(np.log2(spread))
    if len(finite) < len(x):  # an infinity is a step beyond the finite values
        low, high = low - spread * (x == -np.inf).any(), high + spread * (x == np.inf).any()
    reach = min(scale, 1e280) * _LARGEST
    return max(low, offset - reach), min(high, offset + reach), offset, scale


def _median(values: np.ndarray) -> float:
    """The lower one, which is a value that occurs."""
    middle = (len(values) - 1) // 2
    return float(np.partition(values, middle)[middle])
