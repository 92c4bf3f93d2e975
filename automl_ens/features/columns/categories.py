"""Labels as codes: the commonest is 0, and one never seen comes after the last."""

import datetime
import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.numbers import number_of

_WHOLE = re.compile(r"([-+]?\d{1,100})(?:\.0*)?", re.ASCII)


def label_of(cell: Any) -> str:
    """One spelling for 7, 7.0 and "7", and one for a day and its text."""
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _loosely(label: str) -> str | int | float:
    """What a label keeps when another program reads the file and saves it again."""
    if whole := _WHOLE.fullmatch(label):
        return int(whole[1])
    number = number_of(label)
    return label.casefold() if number is None or np.isnan(number) else number


@stored
class Categories:
    labels: list[str]
    ordered: bool = False

    @classmethod
    def fit(cls, cells: Cells) -> "Categories":
        cells = cells.distinct()
        counts: Counter[str] = Counter()
        for cell, count in zip(cells.values, cells.counts.tolist(), strict=True):
            if count:
                counts[label_of(cell)] += count
        # Ties go by spelling: going by position would leak the target of a sorted table.
        return cls(sorted(counts, key=lambda label: (-counts[label], label)))

    @classmethod
    def in_order(cls, levels: Iterable[Any]) -> "Categories":
        return cls([label_of(level) for level in levels], ordered=True)

    @property
    def levels(self) -> list[int]:
        return [0 if self.ordered else len(self.labels)]

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {label: code for code, label in enumerate(self.labels)}

    @cached_property
    def _loose_codes(self) -> dict[object, int]:
        return {_loosely(label): code for label, code in reversed(self._codes.items())}

    def read(self, cells: Cells) -> np.ndarray:
        cells = cells.distinct()
        return cells.spread(np.array([self._code(cell) for cell in cells.values], np.float64))[:, None]

    def _code(self, cell: Any) -> float:
        if cell is None:
            return np.nan
        label = label_of(cell)
        if label in self._codes:
            return self._codes[label]
        return self._loose_codes.get(_loosely(label), np.nan if self.ordered else len(self.labels))
