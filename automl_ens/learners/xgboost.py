"""XGBoost."""

import json
from collections.abc import Collection
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import boost
from automl_ens.predictors.freezing import Nodes, freeze
from automl_ens.predictors.links import LINKS, link_for
from automl_ens.predictors.trees import CODES, Trees

SHORTCUTS = {"learning_rate": 0.3}
# We set these ourselves, or could not freeze what they lead to.
_OURS = {
    *("booster", "tree_method", "multi_strategy", "num_parallel_tree", "device", "n_jobs", "verbosity"),
    *("callbacks", "eval_metric", "importance_type", "validate_parameters"),
    *("enable_categorical", "feature_types", "feature_weights", "missing"),
}
_LOG_LINKS = ("count:poisson", "reg:gamma", "reg:tweedie")


def parameters(classification: bool) -> Collection[str]:
    from xgboost import XGBModel

    return {*XGBModel().get_params(), "huber_slope", "quantile_alpha", "tweedie_variance_power"} - _OURS


def cost(size: Size, params: dict[str, Any]) -> float:
    depth = params.get("max_depth") or 6
    leaves = min(2**depth, size.rows / 10) ** 0.9
    rounds = params.get("n_estimators") or 20 + 12 * (size.rows / 1000) ** 0.3 * (
        30 / (leaves + 4)
    ) ** 0.5 / params.get("learning_rate", 0.3)
    per_tree = (
        1e-4
        + size.rows * (1.2e-8 + 4e-10 * size.columns) * (1 + depth) / 2
        + leaves * (4e-6 + 6e-7 * size.columns)
    )
    return float(rounds * size.outputs * per_tree)


def train(lesson: Lesson) -> Trained:
    import xgboost

    settled = _objective(lesson)
    params = (
        {"random_state": lesson.seed} | settled | lesson.params | {"nthread": lesson.threads, "verbosity": 0}
    )
    params = {
        name: value for name, value in params.items() if name not in ("n_estimators", "early_stopping_rounds")
    }
    objective = params["objective"]
    if callable(objective):
        params["objective"] = settled["objective"]
    train_set, valid_set = _matrices(lesson, params.get("max_bin", 256))
    booster = xgboost.Booster(params, [matrix for matrix in (train_set, valid_set) if matrix is not None])
    link = "exp" if objective in _LOG_LINKS else link_for(lesson.n_classes)

    def gradients(margins: np.ndarray, _: object) -> Any:
        return objective(lesson.train.y, margins)

    steps, hurried = boost(
        lesson,
        lambda done: booster.update(train_set, done, gradients if callable(objective) else None),
        lambda: LINKS[link](booster.predict(valid_set, output_margin=True).reshape(-1, lesson.width)),
    )
    trees, gains = _freeze(booster, len(lesson.levels), lesson.width)
    # How the stored intercept maps to a margin varies by objective, so it is read off a prediction.
    row = lesson.train.X[:1]
    base = booster.inplace_predict(row, predict_type="margin").ravel() - trees.predict(row).ravel()
    trees = replace(trees, base=base, link=link)
    return Trained(
        [trees], steps, "n_estimators", lesson.width, gains, settled, hurried=hurried, source=booster
    )


def _objective(lesson: Lesson) -> dict[str, Any]:
    if lesson.n_classes > 2:
        return {"objective": "multi:softprob", "num_class": lesson.n_classes}
    if lesson.loss.kind == "quantile":
        return {"objective": "reg:quantileerror", "quantile_alpha": lesson.loss.quantile}
    return {"objective": "binary:logistic" if lesson.n_classes else "reg:squarederror"}


def _matrices(lesson: Lesson, max_bin: int) -> tuple[Any, Any]:
    from xgboost import QuantileDMatrix

    key = "xgboost", max_bin
    if key not in lesson.cache:
        types = ["c" if levels else "q" for levels in lesson.levels]
        shared: dict[str, Any] = {
            "feature_types": types,
            "enable_categorical": True,
            "max_bin": max_bin,
            "nthread": lesson.threads,
        }
        X, y, weights = lesson.train
        train_set = QuantileDMatrix(X, y, weight=weights if np.ptp(weights) else None, **shared)
        lesson.cache[key] = (
            train_set,
            lesson.valid and QuantileDMatrix(*lesson.valid[:2], ref=train_set, **shared),
        )
    return lesson.cache[key]


def _freeze(booster: Any, n_columns: int, width: int) -> tuple[Trees, np.ndarray]:
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]

    def read(name: str, dtype: type = np.int64) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[name] for tree in trees), dtype)

    sizes = np.array([len(tree["left_children"]) for tree in trees])
    left, column, condition = (
        read("left_children"),
        read("split_indices"),
        read("split_conditions", np.float32),
    )
    starts = np.repeat(sizes.cumsum() - sizes, [len(tree["categories_nodes"]) for tree in trees])
    going_right = np.zeros((len(starts), CODES), bool)
    going_right[np.repeat(np.arange(len(starts)), read("categories_sizes")), read("categories")] = True
    # XGBoost sends a value equal to the threshold right; we send it left.
    threshold = np.nextafter(condition, np.float32(-np.inf))
    nodes = Nodes(
        sizes,
        left,
        read("right_children"),
        column,
        threshold,
        read("default_left") == 0,
        condition[:, None],
        starts + read("categories_nodes"),
        going_right,
    )
    gains = np.bincount(column[left >= 0], read("loss_changes", np.float64)[left >= 0], n_columns)
    return freeze(nodes, n_columns, np.zeros(width), "identity"), gains
