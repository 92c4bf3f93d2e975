"""Views: the table as one family of models likes to see it, fitted on a fold's training rows."""

from typing import Any, Protocol

import numpy as np
from scipy.sparse import issparse, vstack

from automl_ens.base.archive import stored
from automl_ens.features.table import Table

_ROWS_AT_ONCE = 2_000


class Step(Protocol):
    def apply(self, X: Any, table: Table) -> Any:
        """The next matrix, from the one so far. Each row's result depends on that row alone."""


@stored
class View:
    steps: list[Step]

    def apply(self, table: Table) -> Any:
        return apply_steps(self.steps, table.values, table)


def apply_steps(steps: list[Step], X: Any, table: Table) -> Any:
    """A block of rows at a time, which keeps the many temporary arrays in the processor's cache."""
    if len(table) <= 2 * _ROWS_AT_ONCE or not steps or table.raw is not None:
        for step in steps:
            X = step.apply(X, table)
        return X
    blocks = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(table), _ROWS_AT_ONCE))
    parts = [apply_steps(steps, X[rows], table.take(rows)) for rows in blocks]
    return vstack(parts, format="csr") if issparse(parts[0]) else np.concatenate(parts)
