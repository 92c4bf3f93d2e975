"""A multilayer perceptron with periodic embeddings (Gorishniy et al., 2022), trained in NumPy."""

import math
import time
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from automl_ens.learners.backprop import Gradients, Optimiser, first_network
from automl_ens.learners.lesson import Curve, Lesson, Size, Trained
from automl_ens.predictors import Predictor

SHORTCUTS = {"max_steps": 100}
_BATCH = 256
_CHECKPOINTS = (0.03, 0.06, 0.1, 0.15, 0.22, 0.32, 0.45, 0.62, 0.8, 1.0)  # as shares of the schedule
_PATIENCE = 2
_MOST_EPOCHS = 200


def parameters(classification: bool) -> Collection[str]:
    return ("width", "depth", "learning_rate", "dropout", "weight_decay", "frequency", "max_steps")


def _schedule(rows: int, max_steps: int) -> tuple[int, int]:
    """The batch size and the number of steps."""
    batch = int(np.clip(rows // 4, min(rows, 32), _BATCH * (2 if rows > 50 * _BATCH else 1)))
    return batch, min(max_steps, _MOST_EPOCHS * rows // batch)


def cost(size: Size, params: dict[str, Any]) -> float:
    batch, steps = _schedule(size.rows, params["max_steps"])
    width, inputs = params["width"], size.columns + 3 * min(size.columns, 40)
    weights = width * (inputs + width * (params["depth"] - 1) + size.outputs)
    per_row = 6e-11 * weights + 2e-9 * (width * params["depth"] + 3 * inputs)
    return steps * (1e-4 + batch * per_row + 8e-9 * weights) + 2 * size.rows * per_row


def train(lesson: Lesson) -> Trained:
    params, (X, y, weights) = lesson.params, lesson.train
    random = np.random.default_rng(lesson.seed)
    batch, total = _schedule(len(y), params["max_steps"])
    optimiser = Optimiser(first_network(lesson, random), params["weight_decay"])
    gradients, batches = Gradients(lesson, batch, random), _batches(len(y), batch, random)
    started, allowed = time.monotonic(), 0.85 * max(lesson.time_left(), 1e-6)
    shares = [
        share
        for share in _CHECKPOINTS
        if math.ceil(share * params["max_steps"]) <= (lesson.steps or math.inf)
    ]
    shares = shares or [_CHECKPOINTS[0]]
    snapshots: list[Predictor] = []
    curve, step, progress = Curve(), 0, 0.0
    for share in shares:
        while progress < share:
            rows = next(batches)
            rate = params["learning_rate"] * min(1, (step + 1) / 10) * (1.02 - progress)
            optimiser.step(gradients(optimiser.network, X[rows], y[rows], weights[rows]), rate)
            step += 1
            # When time is short the schedule runs faster, so that the rate still comes down.
            progress = max(step / total, (time.monotonic() - started) / allowed)
        snapshots.append(optimiser.averaged())
        if lesson.valid:
            curve.add(lesson, snapshots[-1].predict(lesson.valid.X))
            if len(snapshots) - 1 - np.argmin(curve.losses) >= _PATIENCE and share > 0.2:
                break
    steps = [math.ceil(share * params["max_steps"]) for share in shares[: len(snapshots)]]
    return Trained(snapshots, steps, hurried=progress > step / total, curve=curve)


def _batches(rows: int, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from random.permutation(rows)[: rows - rows % size].reshape(-1, size)
