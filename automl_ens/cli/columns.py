"""Reading a file's columns in the way in which a model read those of its training rows."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from automl_ens.cli.console import blaming, warn
from automl_ens.cli.tables.dates import DateReader
from automl_ens.cli.tables.numbers import NumberReader
from automl_ens.cli.tables.reader import Table
from automl_ens.features.columns.dates import Dates
from automl_ens.features.columns.numbers import Numbers, number_of
from automl_ens.features.schema import Column, Schema

# With more text than this, a column is one of codes, such as ticket numbers.
_STRAY_SHARE = 0.05


class FeatureReader:
    """Turns the batches of one file into the X that models with these schemas take."""

    def __init__(self, schemas: Iterable[Schema], *, every: bool = False) -> None:
        """`every` asks for the dropped columns too, which a user's own pipeline may read."""
        columns = [column for schema in schemas for column in schema.columns]
        self._names = list(dict.fromkeys(str(column.name) for column in columns))
        self._needed = list(dict.fromkeys(str(column.name) for column in columns if column.used or every))
        self._with_numbers = [str(column.name) for column in columns if _reads_numbers(column)]
        self._nameless = all(isinstance(column.name, int) for column in columns)
        self._with_dates = {
            str(column.name): reader
            for column in columns
            for reader in column.reading.readers
            if isinstance(reader, Dates)
        }
        self._numbers, self._dates = NumberReader(), DateReader()

    def read(self, table: Table) -> pd.DataFrame:
        if self._nameless and len(table.names) == len(self._names):  # fitted on an array
            table = replace(table, cells=table.cells.set_axis(self._names, axis="columns"))
        X = self._numbers.read(table.select(self._needed), self._with_numbers).reindex(columns=self._names)
        with blaming(table.source):
            for name, trained in self._with_dates.items():
                X[name] = self._dates.read(X[name], trained)
        return X


def warn_of_stray_text(schema: Schema, X: pd.DataFrame) -> None:
    """One typo turns a column of amounts into a category, which the user should hear of."""
    for column in schema.columns:
        if column.reading.kind == "category" and _reads_numbers(column) and X[column.name].dtype.kind == "O":
            cells = X[column.name].dropna().unique()
            strays = [cell for cell in cells if number_of(cell) is None]
            if strays and X[column.name].isin(strays).mean() <= _STRAY_SHARE:
                warn(
                    f"Column {column.name!r} holds mostly numbers, but also {strays[0]!r}, so it is read as "
                    f"a category too. Correct such cells, or confirm with --type '{column.name}=category'."
                )


def _reads_numbers(column: Column) -> bool:
    return any(isinstance(reader, Numbers) for reader in column.reading.readers)
