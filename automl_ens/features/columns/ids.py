"""Telling a row id from a whole-number feature that happens to differ in every row."""

import re

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from automl_ens.features.columns.cells import Cells

ROW_ID = "a row id"
FEWEST_ROWS = 20  # below this, any column may be one per row by chance
_FEWEST_SHUFFLED_ROWS = 100
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|key|uuid|idx|serial)$|^id[\W_]|^unnamed|^index$|^row[\W_]?(?:index|n[a-z]*)?$)"
    r"|[a-z]I[dD]$"
)
_TIME_NAME = re.compile(r"(?i)time|date|year|month|week|day|hour|period|step|epoch|(?:^|[\W_])(?:t|age)$")
_YEARS = range(1_500, 2_200)
_STRETCHES, _QUARTILES = 5, (0.25, 0.5, 0.75)
_BY_CHANCE = 0.001


def why_an_id(cells: Cells, numbers: np.ndarray, y: np.ndarray | None) -> str | None:
    """For whole numbers without gaps. `y` holds class positions as integers, or values as floats."""
    name = str(cells.name)
    if _ID_NAME.search(name) and len(pd.unique(cells.values[cells.counts > 0])) == len(numbers):
        return f"{ROW_ID}: a different whole number in every row"
    numbers = numbers.astype(np.float64, copy=False)
    if y is None or _TIME_NAME.search(name) or not _counts_rows(numbers):
        return None
    # A dose or a depth can run 1, 2, 3, ... too. Only the target tells it from a row number.
    order = np.argsort(numbers)
    if _drifts(y[order]) and not _was_sorted(y[order], numbers[order]):
        return None
    return f"{ROW_ID}: it counts the rows"


def _counts_rows(numbers: np.ndarray) -> bool:
    """1, 2, 3, ... or 1001, 1002, ..., also after rows were left out or shuffled."""
    first, last = int(numbers.min()), int(numbers.max())
    if not len(numbers) - 1 <= last - first <= 2 * len(numbers) or (first in _YEARS and last in _YEARS):
        return False
    in_order = (np.diff(numbers) > 0).all()
    return bool(
        (0 <= first < 5 or first >= 1_000)
        and (in_order or len(numbers) >= _FEWEST_SHUFFLED_ROWS)
        and np.diff(np.sort(numbers)).min() == 1
    )


def _drifts(y: np.ndarray) -> bool:
    """Whether stretches of the rows differ in their targets by more than chance."""
    strata = np.searchsorted(np.quantile(y, _QUARTILES), y) if y.dtype.kind == "f" else y
    stretches = np.array_split(strata, _STRETCHES)
    table = np.array([np.bincount(stretch, minlength=strata.max() + 1) for stretch in stretches])
    return bool(chi2_contingency(table[:, table.any(axis=0)]).pvalue < _BY_CHANCE)


def _was_sorted(y: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the rows were numbered after sorting by the target, so that the number gives it away."""
    if y.dtype.kind != "f":
        return bool(np.count_nonzero(np.diff(y)) < 2 * (y.max() + 1))
    # Sorted values rise by fits and starts; a function of a measurement rises smoothly.
    slopes = np.diff(y) / np.diff(numbers)
    monotone = (slopes >= 0).all() or (slopes <= 0).all()
    return bool(monotone and np.abs(np.diff(slopes)).mean() > 0.5 * np.abs(slopes).mean())
