"""A file may put day and month in another order than the training file did."""

from dataclasses import replace

import numpy as np
import pandas as pd

from automl_ens.cli.console import warn
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.dates import Dates


class DateReader:
    """Reads the dates of one file. The first batch in which the order matters settles it for a column."""

    def __init__(self) -> None:
        self._day_first: dict[object, bool | None] = {}

    def read(self, column: pd.Series, trained: Dates) -> pd.Series:
        """The column as it is, unless `trained` would take its days for months."""
        if self._day_first.get(column.name) is None:
            self._day_first[column.name] = _is_day_first(Cells.of(column), trained)
        if self._day_first[column.name] in (None, trained.day_first):
            return column
        cells, own = Cells.of(column), replace(trained, day_first=not trained.day_first)
        return pd.Series(cells.spread(own.moments(cells)), column.index)


def _is_day_first(cells: Cells, trained: Dates) -> bool | None:
    """None if both orders give the same dates."""
    month_first, day_first = (Dates(order, lenient=True).moments(cells) for order in (False, True))
    if advantage := np.isnat(month_first).sum() - np.isnat(day_first).sum():
        return bool(advantage > 0)
    doubtful = cells.values[(month_first != day_first) & ~np.isnat(day_first)]
    if not len(doubtful):
        return None
    guess = trained.day_first or Dates.fit(cells)[0].day_first
    warn(
        f"Reading {doubtful[0]!r} in column {cells.name!r} with the {'day' if guess else 'month'} first; no "
        "value there settles the order. If that is wrong, write the dates as year-month-day."
    )
    return guess
