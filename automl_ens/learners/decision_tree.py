"""One decision tree."""

from collections.abc import Collection
from typing import Any

from automl_ens.learners.forest import parameters_of, tree_cost
from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import affordable
from automl_ens.predictors.freezing import freeze_average

SHORTCUTS: dict[str, float] = {}


def _estimator(classification: bool) -> Any:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    return DecisionTreeClassifier if classification else DecisionTreeRegressor


def parameters(classification: bool) -> Collection[str]:
    return parameters_of(_estimator(classification))


def cost(size: Size, params: dict[str, Any]) -> float:
    return tree_cost(size, {"max_features": 1.0} | params, per_cell=2e-8)


def train(lesson: Lesson) -> Trained:
    def fit(rows: int) -> Any:
        tree = _estimator(bool(lesson.n_classes))(**{"random_state": lesson.seed} | lesson.params)
        return tree.fit(*lesson.sample(rows))

    tree, hurried = affordable(lesson, fit, len(lesson.train.y), pilot=5_000, exponent=1.2)
    return Trained([freeze_average([tree])], gains=tree.feature_importances_, hurried=hurried, source=tree)
