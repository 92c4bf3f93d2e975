"""A column's cells in one form, whatever its dtype was."""

import datetime
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from automl_ens.problem.limits import MAX_TEXT_LENGTH

# How people write "no value" among numbers and dates. Among labels these stay labels.
MISSING_MARKS = frozenset(
    ["", "?", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "none", "null", "<na>"]
)
EXACT_IN_FLOAT64 = 2**53
_MOMENTS = "datetime64[us]"
_SECOND = pd.Timedelta(seconds=1)
_INFERRED_NUMBERS = ("integer", "floating", "mixed-integer-float")


@dataclass(frozen=True)
class Cells:
    """Readers work on `values`, which for most columns holds each distinct cell once."""

    name: Hashable
    values: np.ndarray  # numbers, datetime64 in UTC, or objects with None for a gap
    codes: np.ndarray | None = None  # per row: its place in `values`

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        if (values := _as_array(column)) is not None:
            return cls(column.name, values)
        try:
            codes, distinct = pd.factorize(column)
        except (TypeError, NotImplementedError):  # lists and the like, which are refused by name there
            return cls.of_objects(column.name, column.to_numpy(object))
        values = _plain(column.name, np.r_[distinct.to_numpy(object), np.array([None])])
        return cls(column.name, values, np.where(codes < 0, len(distinct), codes))

    @classmethod
    def of_objects(cls, name: Hashable, objects: np.ndarray) -> "Cells":
        values = _plain(name, objects)
        only_moments = all(isinstance(cell, datetime.datetime) for cell in values)
        return cls(name, values.astype(_MOMENTS) if only_moments else values)

    def spread(self, per_value: Any) -> Any:
        """From a result per value to one per row."""
        return per_value if self.codes is None else per_value[self.codes]

    def distinct(self) -> "Cells":
        """The same cells, with each value once and as an object."""
        if self.values.dtype == object:
            return self
        codes, distinct = pd.factorize(self.values, use_na_sentinel=False)
        return Cells(self.name, _plain(self.name, distinct.astype(object)), codes)

    @cached_property
    def counts(self) -> np.ndarray:
        """Per value: how many rows hold it. A gap counts for none."""
        rows = 1 if self.codes is None else np.bincount(self.codes, minlength=len(self.values))
        return np.where(pd.isna(self.values), 0, rows)

    def sample(self, size: int = 300) -> list[Any]:
        """Some of the values that are present, from all over the column."""
        present = np.flatnonzero(self.counts)
        return list(self.values[present[:: max(1, len(present) // size)]])


def _as_array(column: pd.Series) -> np.ndarray | None:
    """Numbers, moments or durations, where NumPy can hold them exactly."""
    kind = column.dtype.kind
    if kind == "c":
        raise ValueError(f"Complex data not supported: column {column.name!r}. Split it into two columns.")
    if kind == "M":
        moments = pd.DatetimeIndex(pd.to_datetime(column, utc=True, cache=False))
        return moments.tz_localize(None).to_numpy().astype(_MOMENTS, copy=False)
    if kind == "m":
        return (pd.TimedeltaIndex(column) / _SECOND).to_numpy()
    if kind == "f":
        return column.to_numpy(np.float64, na_value=np.nan)
    if kind in "iu" and not column.hasnans:
        return column.to_numpy()
    if kind in "iu" or (column.dtype == object and pd.api.types.infer_dtype(column) in _INFERRED_NUMBERS):
        floats = column.to_numpy(np.float64, na_value=np.nan)
        return None if (np.abs(floats) >= EXACT_IN_FLOAT64).any() else floats
    return None


def _plain(name: Hashable, objects: np.ndarray) -> np.ndarray:
    return np.fromiter((_plain_cell(name, cell) for cell in objects), object, len(objects))


def _plain_cell(name: Hashable, cell: Any) -> Any:
    """Python's own value, or None for a gap. A moment is in UTC, and a duration in seconds."""
    if isinstance(cell, str):
        if len(cell) > MAX_TEXT_LENGTH:
            raise ValueError(
                f"Column {name!r} holds a text of {len(cell):,} characters; the limit is "
                f"{MAX_TEXT_LENGTH:,}. Shorten it."
            )
        return cell.strip() or None
    if type(cell) is int:
        return cell
    if isinstance(cell, list | dict | set | frozenset | tuple | np.ndarray):
        raise ValueError(
            f"Column {name!r} holds a {type(cell).__name__}: {str(cell)[:40]}. A cell must be a string, a "
            "number or a date: spread it over several columns, or drop the column."
        )
    if pd.isna(cell):
        return None
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return pd.Timedelta(cell) / _SECOND
    if isinstance(cell, datetime.date | np.datetime64 | pd.Period):
        moment = cell.start_time if isinstance(cell, pd.Period) else pd.Timestamp(cell)
        return moment.to_datetime64().astype(_MOMENTS).item()
    return cell.item() if isinstance(cell, np.generic) else cell
