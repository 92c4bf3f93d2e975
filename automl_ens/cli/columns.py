"""Reading a file's columns in the way in which a model read those of its training rows."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from automl_ens.cli.console import warn
from automl_ens.cli.tables.numbers import NumberReader
from automl_ens.cli.tables.reader import Table
from automl_ens.features.columns.numbers import Numbers, number_of
from automl_ens.features.schema import Column, Schema


class FeatureReader:
    """Turns the batches of one file into the X that models with these schemas take."""

    def __init__(self, schemas: Iterable[Schema], *, every: bool = False) -> None:
        """`every` asks for the dropped columns too, which a user's own pipeline may read."""
        columns = [column for schema in schemas for column in schema.columns]
        self._names = list(dict.fromkeys(str(column.name) for column in columns))
        self._needed = list(dict.fromkeys(str(column.name) for column in columns if column.used or every))
        self._with_numbers = [str(column.name) for column in columns if _reads_numbers(column)]
        self._nameless = all(isinstance(column.name, int) for column in columns)
        self._numbers = NumberReader()

    def read(self, table: Table) -> pd.DataFrame:
        if self._nameless and len(table.names) == len(self._names):  # fitted on an array
            table = replace(table, cells=table.cells.set_axis(self._names, axis="columns"))
        return self._numbers.read(table.select(self._needed), self._with_numbers).reindex(columns=self._names)


def warn_of_stray_text(schema: Schema, X: pd.DataFrame) -> None:
    """One typo turns a column of amounts into a category, which the user should hear of."""
    for column in schema.columns:
        if column.reading.kind == "category" and _reads_numbers(column) and X[column.name].dtype.kind == "O":
            cells = X[column.name].dropna().unique()
            if strays := [cell for cell in cells if number_of(cell) is None]:
                warn(
                    f"Column {column.name!r} holds mostly numbers, but also {strays[0]!r}, so it is read as "
                    f"a category too. Correct such cells, or confirm with --type '{column.name}=category'."
                )


def _reads_numbers(column: Column) -> bool:
    return any(isinstance(reader, Numbers) for reader in column.reading.readers)
