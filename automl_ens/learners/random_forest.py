"""A random forest."""

from collections.abc import Collection
from typing import Any

from automl_ens.learners.forest import grow, parameters_of, tree_cost
from automl_ens.learners.lesson import Lesson, Size, Trained

SHORTCUTS = {"n_estimators": 16}


def _estimator(classification: bool) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    return RandomForestClassifier if classification else RandomForestRegressor


def parameters(classification: bool) -> Collection[str]:
    return parameters_of(_estimator(classification))


def cost(size: Size, params: dict[str, Any]) -> float:
    return params.get("n_estimators", 100) * tree_cost(size, params, per_cell=3.2e-8)


def train(lesson: Lesson) -> Trained:
    return grow(_estimator(bool(lesson.n_classes)), lesson)
