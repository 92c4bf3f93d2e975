"""scikit-learn's histogram gradient boosting."""

from collections.abc import Collection
from typing import Any

import numpy as np

from automl_ens.learners.lesson import Examples, Lesson, Size, Trained
from automl_ens.learners.pacing import affordable, checkpoints, likely_rounds, most_rounds, stops_early
from automl_ens.predictors.freezing import Nodes, freeze
from automl_ens.predictors.links import link_for
from automl_ens.predictors.trees import CODES, Trees

SHORTCUTS = {"learning_rate": 0.3}


def _estimator(classification: bool) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    return HistGradientBoostingClassifier if classification else HistGradientBoostingRegressor


def parameters(classification: bool) -> Collection[str]:
    return _estimator(classification)().get_params().keys() - {
        "categorical_features",
        "validation_fraction",
        "verbose",
        "warm_start",
    }


def cost(size: Size, params: dict[str, Any]) -> float:
    leaves = min(params.get("max_leaf_nodes") or 255, size.rows / params.get("min_samples_leaf", 20))
    rounds = params.get("max_iter") or likely_rounds(size, leaves, params.get("learning_rate", 0.1))
    per_tree = (
        3e-4
        + size.rows * (1.5e-8 + 7e-10 * size.columns) * np.log2(2 + leaves) / 2
        + leaves * (4e-5 + 1e-6 * size.columns)
    )
    return float(rounds * size.outputs**0.8 * per_tree)


def train(lesson: Lesson) -> Trained:
    from threadpoolctl import threadpool_limits

    early = stops_early(lesson, "max_iter")
    settled: dict[str, Any] = {"early_stopping": False}
    if lesson.loss.kind == "quantile":
        settled |= {"loss": "quantile", "quantile": lesson.loss.quantile}
    params = (
        {"random_state": lesson.seed, "n_iter_no_change": 30}
        | settled
        | lesson.params
        | {"early_stopping": early}
    )
    X, y, weights = lesson.train
    empty = np.isnan(X).all(axis=0)
    X = np.where(empty, 0, X) if empty.any() else X  # scikit-learn 1.9 fails on a column of gaps
    categorical = (lesson.levels > 0) & (lesson.levels < params.get("max_bins", 255))
    valid = (
        dict(zip(("X_val", "y_val", "sample_weight_val"), _weighed(lesson.valid), strict=True))
        if early and lesson.valid
        else {}
    )

    def fit(rounds: int) -> Any:
        model = _estimator(bool(lesson.n_classes))(
            **params | {"max_iter": rounds}, categorical_features=categorical
        )
        return model.fit(*_weighed(Examples(X, y, weights)), **valid)

    with threadpool_limits(lesson.threads, "openmp"):
        wanted = lesson.steps or params.get("max_iter", most_rounds(lesson))
        model, cut = affordable(
            lesson, fit, wanted, pilot=4, finished=lambda model: model.n_iter_ < model.max_iter
        )
    link = "exp" if params.get("loss") in ("poisson", "gamma") else link_for(lesson.n_classes)
    trees, gains = _freeze(model, X, categorical, link)
    steps = checkpoints(model.n_iter_) if early else [model.n_iter_]
    return Trained([trees], steps, "max_iter", lesson.width, gains, settled, hurried=cut, source=model)


def _weighed(examples: Examples) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Equal weights are left out, since weighted binning is far slower."""
    return examples.X, examples.y, examples.weights if np.ptp(examples.weights) else None


def _freeze(model: Any, X: np.ndarray, categorical: np.ndarray, link: str) -> tuple[Trees, np.ndarray]:
    """The trees have no public form. They read the categories first, each renumbered from zero."""
    trees = [tree for of_round in model._predictors for tree in of_round]
    nodes = np.concatenate([tree.nodes for tree in trees])
    leaf, gaps_go_right = nodes["is_leaf"] == 1, nodes["missing_go_to_left"] == 0
    column = np.argsort(~categorical, kind="stable")[nodes["feature_idx"]]
    category_nodes = np.flatnonzero(nodes["is_categorical"] & ~leaf)
    sets = np.concatenate(
        [
            tree.raw_left_cat_bitsets[
                tree.nodes["bitset_idx"][(tree.nodes["is_categorical"] == 1) & (tree.nodes["is_leaf"] == 0)]
            ]
            for tree in trees
        ]
    )
    going_left = np.unpackbits(sets.astype("<u4").view(np.uint8), axis=1, bitorder="little")
    going_right = np.repeat(gaps_go_right[category_nodes, None], CODES, axis=1)  # where unseen codes go
    for feature in np.flatnonzero(categorical):
        seen = np.unique(X[~np.isnan(X[:, feature]), feature]).astype(int)
        splits = np.flatnonzero(column[category_nodes] == feature)
        going_right[np.ix_(splits, seen)] = going_left[splits, : len(seen)] == 0
    left, right = (np.where(leaf, -1, nodes[side].astype(np.int64)) for side in ("left", "right"))
    sizes = np.array([len(tree.nodes) for tree in trees])
    frozen = Nodes(
        sizes=sizes,
        left=left,
        right=right,
        column=column,
        threshold=nodes["num_threshold"],
        gaps_go_right=gaps_go_right,
        value=nodes["value"][:, None],
        category_nodes=category_nodes,
        codes_going_right=going_right,
    )
    gains = np.bincount(column[~leaf], nodes["gain"][~leaf], X.shape[1])
    return freeze(frozen, X.shape[1], model._baseline_prediction.ravel(), link), gains
