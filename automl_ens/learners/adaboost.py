"""AdaBoost over decision trees."""

from collections.abc import Collection
from typing import Any

import numpy as np

from automl_ens.learners.forest import tree_cost
from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import affordable
from automl_ens.predictors.freezing import freeze, scikit_nodes
from automl_ens.predictors.trees import Trees

SHORTCUTS = {"n_estimators": 10}


def _estimator(classification: bool) -> Any:
    from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    if classification:
        return AdaBoostClassifier(DecisionTreeClassifier(max_depth=1))
    return AdaBoostRegressor(DecisionTreeRegressor(max_depth=3))


def parameters(classification: bool) -> Collection[str]:
    return _estimator(classification).get_params().keys() - {"estimator"}


def constructor_arguments(params: dict[str, Any], classification: bool) -> dict[str, Any]:
    """The constructor takes the tree whole, not its parameters one by one."""
    tree = _estimator(classification).set_params(**params).estimator
    return {name: value for name, value in params.items() if "__" not in name} | {"estimator": tree}


def cost(size: Size, params: dict[str, Any]) -> float:
    tree = {"max_features": 1.0, "max_leaf_nodes": 2 ** (params.get("estimator__max_depth") or 10)}
    return params.get("n_estimators", 50) * (1e-3 + tree_cost(size, tree, per_cell=2e-8))


def train(lesson: Lesson) -> Trained:
    def fit(count: int) -> Any:
        params = {"random_state": lesson.seed} | lesson.params | {"n_estimators": count}
        return _estimator(bool(lesson.n_classes)).set_params(**params).fit(*lesson.train)

    model, hurried = affordable(lesson, fit, lesson.params.get("n_estimators", 50), pilot=1)
    return Trained(
        [_freeze(model, lesson.n_classes)],
        [len(model.estimators_)],
        "n_estimators",
        gains=np.nan_to_num(model.feature_importances_),
        hurried=hurried,
        source=model,
    )


def _freeze(model: Any, n_classes: int) -> Trees:
    trees = model.estimators_
    votes = model.estimator_weights_[: len(trees)]
    if not n_classes:
        nodes = scikit_nodes(trees, [tree.tree_.value[:, 0] for tree in trees])
        return freeze(nodes, model.n_features_in_, np.zeros(len(trees)), "identity", votes)
    # Row k is what a vote for class k adds to the log-odds, in scikit-learn's SAMME.
    ballots = np.where(np.eye(n_classes), 1, -1 / (n_classes - 1)) / (n_classes - 1)
    ballots = ballots[:, 1:] - ballots[:, :1] if n_classes == 2 else ballots
    values = [
        ballots[tree.tree_.value[:, 0].argmax(axis=1)] * vote / votes.sum()
        for tree, vote in zip(trees, votes, strict=True)
    ]
    return freeze(scikit_nodes(trees, values), model.n_features_in_, np.zeros(ballots.shape[1]), "log_odds")
