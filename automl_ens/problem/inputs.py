"""Whatever the caller passed, as a pandas frame or a column of the right length."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import sparse

from automl_ens.problem.limits import check_memory


def as_frame(X: Any) -> pd.DataFrame:
    """A frame over the caller's data. Nothing that reads it may write to it."""
    frame = _convert(X)
    if not frame.columns.is_unique:
        name = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"X has two columns named {name!r}. Rename or drop one of them.")
    return frame


def _convert(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if sparse.issparse(X) and X.ndim == 2:
        rows, columns = X.shape
        check_memory(rows * columns * 8, f"The sparse {rows:,} x {columns:,} matrix, made dense,")
        return pd.DataFrame(X.toarray(), copy=False)
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "to_pandas") and hasattr(X, "columns"):
        return X.to_pandas(integer_object_nulls=True)  # as floats, long integers would lose digits
    if isinstance(X, Mapping):
        of_columns = X and all(map(is_list_like, X.values()))
        return pd.DataFrame(dict(X)) if of_columns else _of_rows([X])
    if isinstance(X, list | tuple):
        return _of_rows(X) if all(map(is_list_like, X)) else _of_array(np.array(X, dtype=object), "list")
    return _of_array(np.asanyarray(X), type(X).__name__)


def _of_rows(rows: Sequence[Any]) -> pd.DataFrame:
    """As objects, so that no cell is changed to suit those in other rows."""
    if all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(chain.from_iterable(rows)))
        cells = np.fromiter((row.get(name) for row in rows for name in names), object)
        return pd.DataFrame(cells.reshape(len(rows), len(names)), columns=names, dtype=object, copy=False)
    if len({len(row) for row in rows}) > 1:
        raise ValueError("The rows of X have different lengths. Fill the gaps with None.")
    return pd.DataFrame(list(rows), dtype=object)


def _of_array(array: np.ndarray, given_as: str) -> pd.DataFrame:
    if array.ndim != 2 and not array.dtype.names:
        raise ValueError(
            f"X must be a table of rows and columns, but this {given_as} has {array.ndim} dimension(s). "
            "Reshape your data, for example with X.reshape(-1, 1) or frame[['column']]."
        )
    return pd.DataFrame(array, copy=False)


def as_column(values: Any, name: str, rows: int) -> pd.Series:
    """One value for each row, taken by position."""
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if not isinstance(values, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        values = np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(values)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, but it has shape {values.shape}. Pass one column.")
    if len(values) != rows:
        raise ValueError(f"X has {rows:,} rows and {name} has {len(values):,}. They must match.")
    return pd.Series(values).reset_index(drop=True).infer_objects()


def as_weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Weights whose positive values average one, so that their scale changes no penalty."""
    if sample_weight is None:
        return np.ones(rows)
    column = as_column(sample_weight, "sample_weight", rows)
    weights = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise ValueError(
            f"sample_weight is {column.tolist()[bad[0]]!r} at row {bad[0]}. Use finite numbers, zero or more."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    return weights / weights[weights > 0].mean()


def as_groups(groups: Any, rows: int) -> np.ndarray | None:
    if groups is None:
        return None
    codes, _ = pd.factorize(as_column(groups, "groups", rows), sort=True)  # a splitter may rely on the order
    if (codes < 0).any():
        raise ValueError(f"groups is missing at row {np.argmin(codes)}. Give every row a group.")
    return codes
