"""Which columns name the rows, and which test row belongs to each row of the sample submission."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from automl_ens.cli.console import listed, say
from automl_ens.cli.names import match_names
from automl_ens.cli.tables.grid import UNNAMED
from automl_ens.cli.tables.reader import Table
from automl_ens.report.wording import counted

_ID_NAME = re.compile(rf"(?i:(.*[\s_.-])?id|id[\s_.-].*|index|key|uuid)|.*[a-z](Id|ID)|{UNNAMED}")


def table_ids(table: Table, given: Collection[str]) -> list[str]:
    """The columns given, or else the first that is named like an id and holds no value twice."""
    if given:
        return [table.find(name, "--id") for name in given]
    return [name for name in table.names if _ID_NAME.fullmatch(name) and _is_unique(table, name)][:1]


def sample_ids(
    sample: Table, test: Table, train: Table, targets: Collection[str], given: Collection[str]
) -> dict[str, str | None]:
    """The sample's id columns, each with its column in the test file, if it has one there."""
    if given:
        return {name: _twin(name, sample, test) for name in table_ids(sample, given)}
    answers = match_names(targets, sample.names).values()
    shared = match_names([name for name in sample.names if name not in answers], filled_columns(test))
    if len(shared) == len(sample.names):  # the test file has the answers too
        shared = {name: shared[name] for name in _leading_key(sample)}
    if shared:
        return dict(shared)
    first = sample.names[0]
    could_be_target = first in answers or (
        match_names([first], train.names) and not _ID_NAME.fullmatch(first)
    )
    if len(sample.names) > 1 and _is_unique(sample, first) and not could_be_target:
        return {first: _twin(first, sample, test)}
    return {}


def filled_columns(table: Table) -> list[str]:
    """Test files often keep the target's column and leave it blank, or fill it with question marks."""
    return [name for name in table.names if not _is_blank(table.cells[name])]


def sample_order(sample: Table, test: Table, ids: dict[str, str | None]) -> np.ndarray:
    """For each row of the sample, the position of its row in the test file."""
    pairs = {ours: theirs for ours, theirs in ids.items() if theirs}
    if not pairs:
        if len(sample.cells) != len(test.cells):
            raise ValueError(
                f"{sample.source} has {counted(len(sample.cells), 'row')} and {test.source} has "
                f"{len(test.cells):,}, and they share no id column. Check that they belong together."
            )
        say(f"{test.source} has no id column of {sample.source}, so their rows are paired in order.")
        return np.arange(len(test.cells))
    wanted, present = _keys(sample, list(pairs)), _keys(test, list(pairs.values()))
    if not wanted.isin(present).all():  # a spreadsheet turns 007 into 7, and pandas 7 into 7.0
        wanted, present = (
            _keys(sample, list(pairs), loose=True),
            _keys(test, list(pairs.values()), loose=True),
        )
    if wanted.equals(present):
        return np.arange(len(present))
    if not present.is_unique:
        at = int(present.duplicated().argmax())
        raise ValueError(
            f"{test.place(test.cells.index[at])} repeats the id {listed(present[at])}, so its rows cannot be "
            f"matched to those of {sample.source}. Make the ids unique, or put both files in one order."
        )
    order = present.get_indexer(wanted)
    if len(absent := np.flatnonzero(order < 0)):
        raise ValueError(
            f"{sample.place(sample.cells.index[absent[0]])}: the id {listed(wanted[absent[0]])} is not in "
            f"{test.source} ({len(absent):,} such ids). Check that the files belong together."
        )
    if unasked := len(present) - len(np.unique(order)):
        say(f"Leaving out {counted(unasked, 'row')} of {test.source} that {sample.source} does not ask for.")
    return order


def _leading_key(table: Table) -> list[str]:
    """The fewest first columns that tell the rows apart."""
    leading = (table.names[:count] for count in range(1, len(table.names)))
    return next((names for names in leading if _keys(table, names).is_unique), table.names[:1])


def _twin(name: str, sample: Table, test: Table) -> str | None:
    """The test column with this name, or else one with the same ids."""
    if found := match_names([name], test.names):
        return found[name]
    ids = sample.text(name)
    likely = (other for other in test.names if test.cells[other].head(100).is_unique)
    return next((other for other in likely if ids.isin(test.text(other)).all()), None)


def _keys(table: Table, names: list[str], *, loose: bool = False) -> pd.MultiIndex:
    columns = [table.text(name) for name in names]
    if loose:
        columns = [column.str.replace(r"^0*(\d+)(?:[.,]0*)?$", r"\1", regex=True) for column in columns]
    return pd.MultiIndex.from_arrays(columns)


def _is_unique(table: Table, name: str) -> bool:
    return table.text(name).is_unique


def _is_blank(column: pd.Series) -> bool:
    def blank(cells: pd.Series) -> bool:
        return bool((cells.isna() | cells.astype("str").str.strip().isin(["", "?", "NA", "NaN"])).all())

    return blank(column.head(100)) and blank(column)
