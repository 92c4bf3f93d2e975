"""From a raw table to the ensemble's prediction."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from automl_ens.base.archive import stored
from automl_ens.base.machine import blas_threads, usable_cores
from automl_ens.features.schema import Schema
from automl_ens.features.table import Table
from automl_ens.features.views import View
from automl_ens.features.views.recipes import Raw
from automl_ens.features.views.sharing import SharedSteps
from automl_ens.model.combiners import Combiner
from automl_ens.model.decisions import Decision
from automl_ens.model.intervals import Intervals
from automl_ens.model.members import FoldModel, Member
from automl_ens.problem.target import Target

_CELLS_READ_AT_ONCE = 2_000_000
_CELLS_PER_THREAD, _FEWEST_ROWS_PER_THREAD = 100_000, 200
_NANOSECONDS_WORTH_A_THREAD = 3e6


@stored
class Model:
    schema: Schema
    target: Target
    views: dict[str, View]
    members: list[Member]
    combiner: Combiner
    decision: Decision | None = None
    intervals: Intervals | None = None

    def predict(self, frame: pd.DataFrame, n_jobs: int | None = -1) -> np.ndarray:
        """Probabilities with a column per class, or values in the user's units."""
        return self._map(lambda table: self.target.present(self.blended(table)), frame, n_jobs)

    def predict_labels(self, frame: pd.DataFrame, n_jobs: int | None = -1) -> np.ndarray:
        """Class positions."""
        decide: Callable[[np.ndarray], Any] = (
            self.decision.decide if self.decision else partial(np.argmax, axis=1)
        )
        return self._map(lambda table: decide(self.target.present(self.blended(table))), frame, n_jobs)

    def predict_members(self, frame: pd.DataFrame, n_jobs: int | None = -1) -> np.ndarray:
        """As `predict`, for each member in turn."""
        by_row = self._map(lambda table: self.member_predictions(table).swapaxes(0, 1), frame, n_jobs)
        return self.target.present(by_row.swapaxes(0, 1))

    def predict_interval(self, frame: pd.DataFrame, coverage: float, n_jobs: int | None = -1) -> np.ndarray:
        if self.intervals is None:
            raise ValueError(f"predict_interval is for regression, and the task is {self.target.task}.")
        if not 0 < coverage < 1:
            raise ValueError(f"coverage={coverage!r} is not between 0 and 1. For 90%, pass 0.9.")
        schema, bounds = self.intervals.schema or self.schema, []
        for block in self._blocks(frame):
            prediction = self._map(self.blended, block, n_jobs)
            bounds.append(self.intervals.around(prediction, schema.transform(block).values, coverage))
        return self.target.in_user_units(np.concatenate(bounds))

    def blended(self, table: Table) -> np.ndarray:
        return self.combiner.combine(self.member_predictions(table))

    def member_predictions(self, table: Table) -> np.ndarray:
        """An array of (members, rows, outputs)."""
        predictions = np.zeros((len(self.members), len(table), self.target.width))
        for key, X in self._steps.apply(table.values, table) if len(table) else ():
            for place, fold_model in self._by_view[key]:
                predictions[place] += fold_model.predict(X)
        return predictions / np.array([len(member.folds) for member in self.members])[:, None, None]

    @cached_property
    def _by_view(self) -> dict[str, list[tuple[int, FoldModel]]]:
        readers: dict[str, list[tuple[int, FoldModel]]] = {}
        for place, member in enumerate(self.members):
            for fold_model in member.folds:
                readers.setdefault(fold_model.view, []).append((place, fold_model))
        return readers

    @cached_property
    def _steps(self) -> SharedSteps:
        return SharedSteps({key: self.views[key] for key in self._by_view})

    @cached_property
    def needs_raw(self) -> bool:
        return any(isinstance(step, Raw) for view in self.views.values() for step in view.steps)

    @cached_property
    def _work(self) -> float:
        return sum(member.work() for member in self.members) + 500 * len(self.views)

    def _blocks(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        size = _CELLS_READ_AT_ONCE // (len(self.schema.levels) + 10)
        return (
            [frame]
            if len(frame) <= size
            else [frame.iloc[at : at + size] for at in range(0, len(frame), size)]
        )

    def _map(
        self, function: Callable[[Table], np.ndarray], frame: pd.DataFrame, n_jobs: int | None
    ) -> np.ndarray:
        """`function` over the rows, in bounded memory. Threads live for one call, so a fork finds none."""
        if len(frame) == 1:
            return function(self.schema.transform(frame, raw=self.needs_raw))
        worth = int(len(frame) * self._work / _NANOSECONDS_WORTH_A_THREAD)
        threads = min(usable_cores(n_jobs), worth, len(frame)) if worth > 1 and not self.needs_raw else 1
        results: list[np.ndarray] = []
        with blas_threads(1), ThreadPoolExecutor(threads) as pool:
            for block in self._blocks(frame):
                table = self.schema.transform(block, raw=self.needs_raw)
                cells = len(table) * (len(table.levels) + 20 + self.target.width)
                count = threads * (
                    1 + min(cells // _CELLS_PER_THREAD, len(table) // _FEWEST_ROWS_PER_THREAD) // threads
                )
                ends = np.linspace(0, len(table), min(count, len(table) or 1) + 1).astype(int)
                results += (pool.map if threads > 1 else map)(
                    function, map(table.take, map(slice, ends, ends[1:]))
                )
        return np.concatenate(results)
