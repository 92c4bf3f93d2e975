"""Labels as codes: the commonest is 0, and one never seen comes after the last."""

import datetime
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.numbers import number_of

_WHOLE = re.compile(r"([-+]?\d{1,100})(?:\.0*)?", re.ASCII)
_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SHORT_CODE, _SLIP = 2, 0.05


def label_of(cell: Any) -> str:
    """One spelling for 7, 7.0 and "7", and one for a day and its text."""
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _folded(label: str) -> str:
    """Without letter case, and with one form for each accent, quotation mark and run of spaces."""
    plain = label if label.isascii() else unicodedata.normalize("NFKC", label).translate(_STRAIGHT_QUOTES)
    return " ".join(plain.casefold().split())


def _merged(counts: Counter[str]) -> Counter[str]:
    """Spellings of one label count for the commonest. In a short code case matters, unless it is rare."""
    merged: Counter[str] = Counter()
    usual: dict[str, str] = {}
    for label in _by_count(counts):
        first = usual.setdefault(_folded(label), label)
        same = len(label) > _SHORT_CODE or counts[label] < _SLIP * counts[first]
        merged[first if same else label] += counts[label]
    return merged


def _by_count(counts: Counter[str]) -> list[str]:
    """Ties go by spelling: going by position would leak the target of a sorted table."""
    return sorted(counts, key=lambda label: (-counts[label], label))


def _loosely(label: str) -> str | int | float:
    """What a label keeps when another program reads the file and saves it again."""
    if whole := _WHOLE.fullmatch(label):
        return int(whole[1])
    number = number_of(label)
    return _folded(label) if number is None or np.isnan(number) else number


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
        return cls(_by_count(_merged(counts)))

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
