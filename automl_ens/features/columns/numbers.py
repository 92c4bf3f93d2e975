"""Numbers, however they are written."""

import math
import re
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.columns.cells import MISSING_MARKS, Cells

_WORDS = dict.fromkeys(MISSING_MARKS, math.nan) | {"true": 1.0, "false": 0.0}
_WRITTEN = re.compile(
    r"([-+]?)[$€£¥]? ?([-+]?)"
    r"((?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d++)(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf|infinity)"
    r" ?[%$€£¥]?",
    re.ASCII,
)
_LEADING_ZERO = re.compile(r"0\d+")


def number_of(cell: Any) -> float | None:
    """NaN for a gap, and None for what is not a number."""
    if cell is None:
        return math.nan
    if isinstance(cell, str):
        text = cell.lower()
        if written := _WRITTEN.fullmatch(text):
            return float(written[3].replace(",", "")) * (-1 if "-" in written[1] + written[2] else 1)
        return _WORDS.get(text)
    return float(cell) if isinstance(cell, float | int | Real | Decimal) else None


def is_code(cell: Any) -> bool:
    """A leading zero marks a code, such as a postcode, rather than an amount."""
    return isinstance(cell, str) and bool(_LEADING_ZERO.fullmatch(cell))


@stored
class Numbers:
    lenient: bool = False  # other cells are gaps, not mistakes

    @property
    def levels(self) -> list[int]:
        return [0]

    def read(self, cells: Cells) -> np.ndarray:
        if cells.values.dtype.kind in "iuf":
            return cells.values.astype(np.float64, copy=False)[:, None]
        cells = cells.distinct()
        numbers = [number_of(cell) for cell in cells.values]
        if not self.lenient and None in numbers:
            raise ValueError(
                f"Column {cells.name!r} is read as numbers, but it holds "
                f"{cells.values[numbers.index(None)]!r}. Correct that value, or leave it blank."
            )
        return cells.spread(np.array(numbers, np.float64))[:, None]
