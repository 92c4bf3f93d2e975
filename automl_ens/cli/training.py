"""The rows that the models learn from: the training file's, then those of --extra."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from automl_ens.cli.console import listed, say
from automl_ens.cli.labels import label_key, read_target
from automl_ens.cli.names import match_names
from automl_ens.cli.roles import Roles
from automl_ens.cli.tables.numbers import NumberReader, number_columns
from automl_ens.cli.tables.reader import Table
from automl_ens.features.columns.numbers import number_of
from automl_ens.report.wording import counted


@dataclass(frozen=True)
class Training:
    X: pd.DataFrame
    targets: pd.DataFrame
    weights: pd.Series | None
    groups: pd.Series | None
    extra_rows: int = 0


def read_training(train: Table, extra: Table | None, roles: Roles) -> Training:
    numbers = [name for name in number_columns(train) if roles.types.get(name, "number") == "number"]
    numbers += [name for name, kind in roles.types.items() if kind == "number" and name not in numbers]
    own = _read(train, numbers, roles)
    return own if extra is None else _joined(own, _read(_completed(extra, roles), numbers, roles), extra)


def _read(table: Table, numbers: list[str], roles: Roles) -> Training:
    values = NumberReader().read(table, [name for name in numbers if name in table.cells])
    targets = {
        name: read_target(table, values[name], verbatim=roles.types.get(name) == "category")
        for name in roles.targets
    }
    weights = _weights(table, values[roles.weight]) if roles.weight in values else None
    groups = _filled(table, roles.group, "--group") if roles.group and roles.group in values else None
    if roles.time:
        _filled(table, roles.time, "--time-column")
    X = values.reindex(columns=roles.features)
    return Training(X.reset_index(drop=True), pd.DataFrame(targets).reset_index(drop=True), weights, groups)


def _weights(table: Table, column: pd.Series) -> pd.Series:
    weights = column.map(number_of).astype("float64")
    if len(bad := weights.index[~np.isfinite(weights) | (weights < 0)]):
        cell = table.text(str(column.name))[bad[0]]
        raise ValueError(
            f"{table.place(bad[0])}: the weight in {column.name!r} is {cell!r}. Use numbers, zero or more."
        )
    return weights


def _filled(table: Table, name: str, flag: str) -> pd.Series:
    text = table.text(name)
    if len(gaps := text.index[text == ""]):
        raise ValueError(f"{table.place(gaps[0])}: {name!r} is blank, and {flag} needs a value in every row.")
    return text


def _completed(extra: Table, roles: Roles) -> Table:
    """The extra rows under the training file's column names. They may lack all but targets and time."""
    optional = [name for name in (*roles.features, roles.group, roles.weight) if name]
    shared = match_names(dict.fromkeys(optional), extra.names)
    absent = [name for name in roles.features if name not in shared and roles.types.get(name) != "drop"]
    if not shared.keys() & roles.features:
        raise ValueError(
            f"{extra.source} has none of the training columns. Its header is {listed(extra.names)}."
        )
    if absent:
        say(f"{extra.source} lacks {listed(absent)}, which its rows leave blank.")
    return extra.select(list(dict.fromkeys([*roles.targets, *filter(None, [roles.time]), *shared])))


def _joined(own: Training, more: Training, extra: Table) -> Training:
    count = len(more.X)
    say(f"Adding {counted(count, 'row')} of {extra.source} to the training side of every fold.")
    targets = pd.DataFrame(
        {name: _spelled_like(y, more.targets[name], extra) for name, y in own.targets.items()}
    )
    joined = Training(_stacked(own.X, more.X), _stacked(own.targets, targets), None, None, count)
    if own.weights is not None:
        weights = pd.Series(np.full(count, own.weights.mean())) if more.weights is None else more.weights
        joined = replace(joined, weights=_stacked(own.weights, weights))
    if own.groups is not None:
        # Whole numbers cannot clash with the training file's groups, which are text.
        groups = pd.Series(range(count), dtype=object) if more.groups is None else more.groups
        joined = replace(joined, groups=_stacked(own.groups, groups))
    return joined


def _spelled_like(own: pd.Series, more: pd.Series, extra: Table) -> pd.Series:
    if own.dtype.kind in "iuf" and more.dtype.kind in "iuf":
        return more
    known = own.unique()
    by_key = {label_key(label): label for label in known}
    respelled = {label: label if label in known else by_key.get(label_key(label)) for label in more.unique()}
    if strange := [label for label, ours in respelled.items() if ours is None]:
        raise ValueError(
            f"{extra.source} has {listed(strange)} in {own.name!r}, where the training file has "
            f"{listed(known)}. Spell the targets alike."
        )
    return more.map(respelled)


def _stacked(top: pd.DataFrame | pd.Series, bottom: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    return pd.concat([top, bottom], ignore_index=True)
