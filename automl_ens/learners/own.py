"""A user's own scikit-learn estimator or pipeline."""

from collections.abc import Collection
from typing import Any

from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.predictors.foreign import fit_foreign

SHORTCUTS: dict[str, float] = {}
ESTIMATOR = "__estimator__"  # the parameter that carries it


def parameters(classification: bool) -> Collection[str]:
    return ()


def cost(size: Size, params: dict[str, Any]) -> float:
    return 0.01 + size.rows * size.columns * 1e-6


def train(lesson: Lesson) -> Trained:
    """It cannot be asked to stop, so a worker that is far past its deadline is ended instead."""
    from sklearn.base import clone

    params = dict(lesson.params)
    estimator = clone(params.pop(ESTIMATOR)).set_params(**clone(params, safe=False))
    return Trained([fit_foreign(estimator, *lesson.train, lesson.n_classes, lesson.seed)])
