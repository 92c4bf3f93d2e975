"""Nearest neighbours."""

from collections.abc import Collection
from typing import Any

from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.predictors.kernel import Neighbours

SHORTCUTS: dict[str, float] = {}
_MAX_POINTS = 20_000  # every prediction is compared with all of them
_FEWEST_POINTS = 200


def parameters(classification: bool) -> Collection[str]:
    return ("n_neighbors", "weights")


def _seconds_per_pair(columns: int) -> float:
    return 4e-9 + 4e-11 * columns


def cost(size: Size, params: dict[str, Any]) -> float:
    return 0.002 + min(size.rows, _MAX_POINTS) * size.rows / 4 * _seconds_per_pair(size.columns)


def train(lesson: Lesson) -> Trained:
    """There is nothing to fit, so the deadline bounds the time that validation will take."""
    if lesson.params.get("weights", "uniform") not in ("uniform", "distance"):
        raise ValueError(f"weights={lesson.params['weights']!r} is neither 'uniform' nor 'distance'.")
    queries = len(lesson.valid.y) if lesson.valid else 0
    affordable = max(
        _FEWEST_POINTS, lesson.time_left() / (1 + queries) / _seconds_per_pair(len(lesson.levels))
    )
    X, y, weights = lesson.sample(int(min(_MAX_POINTS, affordable)))
    count = min(lesson.params.get("n_neighbors", 5), len(y))
    predictor = Neighbours(X, y, weights, lesson.n_classes, count, lesson.params.get("weights") == "distance")
    return Trained([predictor], hurried=affordable < min(_MAX_POINTS, len(lesson.train.y)))
