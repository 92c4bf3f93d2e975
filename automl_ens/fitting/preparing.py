"""From what the caller passed to a problem and a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from automl_ens.base.errors import unknown_name
from automl_ens.features.audit import find_copies, leaking_columns, missing_codes
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.detection import as_type
from automl_ens.features.columns.numbers import number_of
from automl_ens.features.schema import Schema, read_schema
from automl_ens.features.table import Table
from automl_ens.fitting.settings import Settings
from automl_ens.problem.inputs import as_column, as_frame, as_groups, as_weights
from automl_ens.problem.limits import MIN_ROWS, check_size
from automl_ens.problem.metrics import Metric
from automl_ens.problem.problem import Problem, make_problem
from automl_ens.problem.schemes import TimeFolds, WithExtraRows
from automl_ens.problem.splits import Splits, make_splits
from automl_ens.problem.target import Target

_STRATA_OF_VALUES = 10


@dataclass(frozen=True)
class Inputs:
    frame: pd.DataFrame
    y: pd.Series
    weights: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def checked(cls, X: Any, y: Any, sample_weight: Any, groups: Any) -> "Inputs":
        if y is None:
            raise ValueError("AutoEnsemble requires y to be passed, but the target y is None.")
        frame = as_frame(X)
        rows, columns = frame.shape
        column = as_column(y, "y", rows)
        if rows and not columns:
            raise ValueError(f"X has 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required.")
        if rows < MIN_ROWS:
            raise ValueError(
                f"X has {rows} row(s) (n_samples={rows}); cross-validation needs at least {MIN_ROWS}."
            )
        check_size(rows, columns)
        return cls(frame, column, as_weights(sample_weight, rows), as_groups(groups, rows))


@dataclass(frozen=True)
class Prepared:
    schema: Schema
    table: Table
    problem: Problem
    warnings: list[str]  # raised as warnings
    notes: list[str]  # only shown


def prepare(inputs: Inputs, target: Target, metric: Metric, settings: Settings, *, raw: bool) -> Prepared:
    check_size(len(inputs.frame), inputs.frame.shape[1], target.width)
    y = target.encode(inputs.y)
    schema, table = read_schema(inputs.frame, settings.column_types, y, raw=raw)
    copies = find_copies(table, y)
    rules, shown = split_rules(inputs, y, copies, settings), y if target.n_classes else inputs.y.to_numpy()
    splits = make_splits(settings.cv, rules, inputs.frame, shown, inputs.groups).learnable(inputs.weights)
    problem = make_problem(inputs.y, inputs.weights, target, metric, splits)
    notes = missing_codes(schema, table)
    if copies is not None and (count := len(copies) - 1 - copies.max()) >= 0.005 * len(copies):
        notes.append(
            f"{count:,} rows are copies of others. Automatic folds keep copies together, so that none is "
            "scored on its twin."
        )
    return Prepared(schema, table, problem, leaking_columns(schema, table, problem.goal), notes)


def split_rules(inputs: Inputs, y: np.ndarray, copies: np.ndarray | None, settings: Settings) -> Splits:
    """What any split of these rows must keep. `y` is as the target encodes it."""
    deciles = np.arange(1, _STRATA_OF_VALUES) / _STRATA_OF_VALUES
    strata = np.searchsorted(np.quantile(y[inputs.weights > 0], deciles), y) if y.dtype.kind == "f" else y
    # Rows that weigh nothing are dealt out on their own, so that every fold gets its share of the others.
    strata = np.where(inputs.weights > 0, strata, strata.max() + 1).astype(np.int32)
    return Splits(strata, _joined(inputs.groups, copies), _times(inputs.frame, settings.cv), settings.seed)


def _joined(groups: np.ndarray | None, copies: np.ndarray | None) -> np.ndarray | None:
    """Rows stay together if a chain of shared groups and copies links them."""
    if groups is None or copies is None:
        return copies if groups is None else groups
    first_copy = np.unique(copies, return_index=True)[1][copies]
    links = sparse.coo_array(
        (np.ones(len(groups), bool), (groups, groups[first_copy])), shape=(groups.max() + 1,) * 2
    )
    count, linked = connected_components(links, directed=False)
    # If copies tie most groups together they are chance agreements, and no folds would be left.
    return linked[groups] if 2 * count > groups.max() + 1 else groups


def _times(frame: pd.DataFrame, cv: Any) -> np.ndarray | None:
    cv = cv.cv if isinstance(cv, WithExtraRows) else cv
    if not isinstance(cv, TimeFolds):
        return None
    if cv.column not in frame.columns:
        raise unknown_name("time column", cv.column, frame.columns)
    times = _as_times(frame[cv.column])
    if np.isnan(times).any():
        raise ValueError(
            f"The time column {cv.column!r} is missing at row {np.isnan(times).argmax()}. "
            "Drop such rows, or fill them."
        )
    return times


def _as_times(column: pd.Series) -> np.ndarray:
    cells = Cells.of(column)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        kind = "category"
    elif cells.values.dtype.kind != "M" and None not in map(number_of, cells.sample()):
        kind = "number"
    else:
        kind = "date"
    return np.array(as_type(kind, column, cells).features(cells)[0])
