"""A column's cells in one form, whatever its dtype was."""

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


@dataclass(frozen=True)
class Cells:
    """Readers work on `values`, which for most columns holds each distinct cell once."""

    name: Hashable
    values: np.ndarray  # numbers, datetime64 in UTC, or objects with None for a gap
    codes: np.ndarray | None = None  # per row: its place in `values`

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        kind = column.dtype.kind
        if kind == "c":
            raise ValueError(
                f"Complex data not supported: column {column.name!r}. Split it into two columns."
            )
        if kind == "M":
            moments = pd.DatetimeIndex(pd.to_datetime(column, utc=True))
            return cls(column.name, moments.tz_localize(None).as_unit("us").to_numpy())
        if kind == "f":
            return cls(column.name, column.to_numpy(np.float64, na_value=np.nan))
        if kind in "iu" and not column.hasnans:
            return cls(column.name, column.to_numpy())
        try:
            codes, distinct = pd.factorize(column)
        except (TypeError, NotImplementedError):
            return cls.of_objects(column.name, column.to_numpy(object))
        values = cls.of_objects(column.name, np.append(distinct.to_numpy(object), None)).values
        return cls(column.name, values, codes % len(values))

    @classmethod
    def of_objects(cls, name: Hashable, objects: np.ndarray) -> "Cells":
        return cls(name, np.fromiter((_plain(name, cell) for cell in objects), object, len(objects)))

    def spread(self, per_value: Any) -> Any:
        """From a result per value to one per row."""
        return per_value if self.codes is None else per_value[self.codes]

    def distinct(self) -> "Cells":
        """The same cells, with each value once and as an object."""
        if self.values.dtype == object:
            return self
        codes, distinct = pd.factorize(self.values, use_na_sentinel=False)
        return Cells(self.name, self.of_objects(self.name, distinct.astype(object)).values, codes)

    @cached_property
    def counts(self) -> np.ndarray:
        """Per value: how many rows hold it. A gap counts for none."""
        rows = (
            np.ones(len(self.values), int)
            if self.codes is None
            else np.bincount(self.codes, None, len(self.values))
        )
        return np.where(pd.isna(self.values), 0, rows)

    def sample(self, size: int = 300) -> list[Any]:
        """Some of the values that are present, from all over the column."""
        present = np.flatnonzero(self.counts)
        return list(self.values[present[:: max(1, len(present) // size)]])


def _plain(name: Hashable, cell: Any) -> Any:
    if isinstance(cell, str):
        if len(cell) > MAX_TEXT_LENGTH:
            raise ValueError(
                f"Column {name!r} holds a text of {len(cell):,} characters; the limit is {MAX_TEXT_LENGTH:,}. "
                "Shorten it."
            )
        return cell.strip() or None
    if type(cell) is int:
        return cell
    if isinstance(cell, list | dict | set | tuple | np.ndarray):
        raise ValueError(
            f"Column {name!r} holds a {type(cell).__name__}: {str(cell)[:40]}. "
            "A cell must be a string, a number or a date: spread it over several columns, or drop the column."
        )
    if pd.isna(cell):
        return None
    return (
        cell.item()
        if isinstance(cell, np.number | np.bool_) and not isinstance(cell, np.timedelta64)
        else cell
    )
