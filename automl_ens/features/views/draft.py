"""A view while it is being fitted."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views import Step, apply_steps
from automl_ens.problem.goal import Goal
from automl_ens.problem.splits import Parts

_MAX_ENCODED_CLASSES = 10


@dataclass(frozen=True)
class Rows:
    """A fold's training rows, with all that a step may know about them."""

    table: Table
    goal: Goal
    positions: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        return self.goal.weights[self.positions]

    @cached_property
    def targets(self) -> np.ndarray:
        """What encodings average: the target with its tail tamed, or an indicator per common class."""
        y, n_classes = self.goal.y[self.positions], self.goal.target.n_classes
        if not n_classes:
            return (y if self.goal.log_floor is None else np.log(y - self.goal.log_floor))[:, None]
        commonest = np.argsort(-np.bincount(y, self.weights, n_classes), kind="stable")
        return (y[:, None] == ([1] if n_classes == 2 else commonest[:_MAX_ENCODED_CLASSES])).astype(
            np.float64
        )

    @cached_property
    def parts(self) -> Parts:
        """The inner folds from which these rows get their own encodings."""
        return self.goal.splits.partition(self.positions)


@stored
class Keep:
    columns: np.ndarray

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        return X.take(self.columns, axis=1)


@dataclass(frozen=True)
class Draft:
    rows: Rows
    X: Any
    levels: np.ndarray  # per column: how many categories, or 0 for a number
    sources: np.ndarray  # per column: the two user's columns that it came from, often the same one twice
    texts: list[int]  # the user's columns whose words are in play
    steps: list[Step] = field(default_factory=list)

    @classmethod
    def start(cls, rows: Rows) -> "Draft":
        table = rows.table
        return cls(rows, table.values, table.levels, np.column_stack([table.sources] * 2), list(table.words))

    def changed(
        self, step: Step, levels: np.ndarray | None = None, origins: np.ndarray | None = None
    ) -> "Draft":
        """After a step. `origins` gives, for each column that comes out, the one that it was made from."""
        origins = np.arange(len(self.levels)) if origins is None else origins
        return replace(
            self,
            X=apply_steps([step], self.X, self.rows.table),
            levels=self.levels[origins] if levels is None else levels,
            sources=self.sources[origins],
            steps=[*self.steps, step],
        )

    def keeping(self, columns: np.ndarray) -> "Draft":
        return self if len(columns) == len(self.levels) else self.changed(Keep(columns), origins=columns)

    def extended(self, step: Step, sources: np.ndarray, columns: np.ndarray | None = None) -> "Draft":
        """After a step that appends numbers. `columns` holds them if training rows get their own."""
        X = apply_steps([step], self.X, self.rows.table) if columns is None else appended(self.X, columns)
        levels = np.r_[self.levels, np.zeros(len(sources), int)]
        return replace(
            self, X=X, levels=levels, sources=np.vstack([self.sources, sources]), steps=[*self.steps, step]
        )

    def sources_of(self, pairs: np.ndarray) -> np.ndarray:
        return self.sources[pairs, 0]


def appended(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.concatenate([X, columns], axis=1, dtype=np.float32)


def sample_of(X: np.ndarray, size: int = 10_000) -> np.ndarray:
    return X[:: 1 + len(X) // size]
