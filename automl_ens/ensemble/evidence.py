"""The candidates' out-of-fold predictions, which are all that the ensemble is chosen on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from automl_ens.problem.problem import Problem

_CELLS = 1_500_000  # more would not change the weights, only the time
_FEWEST_ROWS, _MOST_ROWS = 3_000, 60_000


@dataclass(frozen=True)
class Evidence:
    problem: Problem
    rows: np.ndarray
    predictions: np.ndarray  # (candidates, rows, outputs)
    work: np.ndarray  # per candidate: nanoseconds to predict a row

    def at(self, positions: np.ndarray) -> "Evidence":
        return replace(self, rows=self.rows[positions], predictions=self.predictions.take(positions, axis=1))

    def of(self, candidates: np.ndarray) -> "Evidence":
        return replace(self, predictions=self.predictions[candidates], work=self.work[candidates])

    def enough(self, positions: np.ndarray | None = None) -> "Evidence":
        """Those of the rows at `positions` that are worth fitting on."""
        positions = np.arange(len(self.rows)) if positions is None else positions
        weighted = positions[self.problem.goal.weights[self.rows[positions]] > 0]
        count, _, width = self.predictions.shape
        size = int(np.clip(_CELLS / count / width, _FEWEST_ROWS, _MOST_ROWS))
        if len(weighted) > size:
            weighted = np.sort(np.random.default_rng(0).choice(weighted, size, replace=False))
        return self.at(weighted if len(weighted) else positions)

    @cached_property
    def y(self) -> np.ndarray:
        return self.problem.goal.y[self.rows]

    @cached_property
    def weights(self) -> np.ndarray:
        return self.problem.goal.weights[self.rows]

    def loss(self, prediction: np.ndarray) -> float:
        return self.problem.goal.loss(self.y, prediction, self.weights)

    def verdict(self, prediction: np.ndarray) -> tuple[float, float]:
        """Lower is better: the metric, then the loss to break its ties."""
        return self.problem.error(prediction, self.rows), self.loss(prediction)

    @cached_property
    def losses(self) -> np.ndarray:
        return np.array([self.loss(prediction) for prediction in self.predictions])
