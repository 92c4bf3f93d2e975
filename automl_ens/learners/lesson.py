"""What a learner is given, and what it hands back."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from automl_ens.predictors import Predictor
from automl_ens.predictors.trees import Trees
from automl_ens.problem.losses import Loss

_STAGES_KEPT, _CELLS_KEPT = 12, 10_000_000


class Size(NamedTuple):
    rows: int
    columns: int  # of the view; for a sparse one, the entries in a row
    outputs: int


class Examples(NamedTuple):
    X: Any
    y: np.ndarray  # classes numbered from 0 without a break, or values
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Examples":
        return Examples(self.X[rows], self.y[rows], self.weights[rows])


@dataclass(frozen=True)
class Lesson:
    train: Examples
    valid: Examples | None  # for early stopping only; None when `steps` is known
    levels: np.ndarray  # per column: how many categories, or 0 for a number
    n_classes: int  # 0 for regression
    loss: Loss
    params: dict[str, Any]
    seed: int = 0
    threads: int = 1
    deadline: float = math.inf  # on the monotonic clock
    steps: int | None = None  # where early stopping ended before
    validation_loss: Callable[[np.ndarray], float] = field(default=lambda prediction: 0.0)
    cache: dict[object, Any] = field(default_factory=dict)  # lives as long as these examples do

    @property
    def width(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def time_left(self) -> float:
        return self.deadline - time.monotonic()

    def sample(self, size: int) -> Examples:
        """About `size` training rows, with every class among them."""
        if size >= len(self.train.y):
            return self.train
        order = np.random.default_rng(self.seed).permutation(len(self.train.y))
        firsts = np.unique(self.train.y[order], return_index=True)[1] if self.n_classes else np.zeros(0, int)
        return self.train.take(np.union1d(order[:size], order[firsts]))


@dataclass
class Curve:
    """The validation loss at each step, and the predictions at the last few."""

    losses: list[float] = field(default_factory=list)
    predictions: list[np.ndarray] = field(default_factory=list)
    keeps_all: bool = False  # under a long patience, the best step may lie far back

    def add(self, lesson: Lesson, prediction: np.ndarray) -> float:
        self.losses.append(lesson.validation_loss(prediction))
        kept = min(
            len(self.losses) if self.keeps_all else _STAGES_KEPT, max(4, _CELLS_KEPT // prediction.size)
        )
        self.predictions = [*self.predictions, np.array(prediction)][-kept:]
        return self.losses[-1]


@dataclass(frozen=True)
class Trained:
    """A model, at each of the steps where it could be stopped."""

    predictors: list[Predictor]  # one per step, or one set of trees that every step is a prefix of
    steps: list[int] = field(default_factory=lambda: [0])
    step_name: str | None = None  # the library's parameter for the number of steps
    trees_per_step: int = 0
    gains: np.ndarray | None = None  # per column of the view
    settled: dict[str, Any] = field(default_factory=dict)  # parameters that the learner chose itself
    oob_score: float | None = None
    hurried: bool = False  # the deadline ended it
    curve: Curve = field(default_factory=Curve)  # if the learner has already predicted the validation rows
    source: Any = None  # the library's own model, which stays in the worker

    def at(self, stage: int) -> Predictor:
        last = self.predictors[-1]
        if self.trees_per_step and isinstance(last, Trees):
            return last.first(self.steps[stage] * self.trees_per_step)
        return self.predictors[stage]

    def predictions(self, X: Any) -> list[np.ndarray]:
        last = self.predictors[-1]
        if self.trees_per_step and isinstance(last, Trees):
            return last.staged(X, [step * self.trees_per_step for step in self.steps])
        return [predictor.predict(X) for predictor in self.predictors]
