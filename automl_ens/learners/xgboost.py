"""XGBoost."""

import json
from collections.abc import Collection
from dataclasses import replace
from itertools import chain, count
from typing import Any

import numpy as np

from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import boost, booster_params, likely_rounds, link_of
from automl_ens.predictors.freezing import Nodes, freeze
from automl_ens.predictors.links import LINKS
from automl_ens.predictors.trees import CODES

SHORTCUTS = {"learning_rate": 0.3}
# We set these ourselves, or could not freeze what they lead to.
_OURS = {
    *("booster", "tree_method", "multi_strategy", "num_parallel_tree", "device", "n_jobs", "verbosity"),
    *("callbacks", "eval_metric", "importance_type", "validate_parameters"),
    *("enable_categorical", "feature_types", "feature_weights", "missing"),
}
_LINKS = {
    "identity": (
        "reg:squarederror",
        "reg:squaredlogerror",
        "reg:pseudohubererror",
        "reg:absoluteerror",
        "reg:quantileerror",
    ),
    "exp": ("count:poisson", "reg:gamma", "reg:tweedie"),
    "log_odds": ("binary:logistic", "binary:logitraw", "reg:logistic", "multi:softprob", "multi:softmax"),
}


def parameters(classification: bool) -> Collection[str]:
    from xgboost import XGBModel

    return {*XGBModel().get_params(), "huber_slope", "quantile_alpha", "tweedie_variance_power"} - _OURS


def cost(size: Size, params: dict[str, Any]) -> float:
    depth = params.get("max_depth") or 6
    leaves = min(2**depth, size.rows / 10) ** 0.9
    rounds = params.get("n_estimators") or likely_rounds(size, leaves, params.get("learning_rate") or 0.3)
    per_tree = (
        1e-4
        + size.rows * (1.2e-8 + 4e-10 * size.columns) * (1 + depth) / 2
        + leaves * (4e-6 + 6e-7 * size.columns)
    )
    return float(rounds * size.outputs**0.8 * per_tree)


def train(lesson: Lesson) -> Trained:
    import xgboost

    settled = _objective(lesson)
    params = booster_params(lesson, settled) | {"nthread": lesson.threads, "verbosity": 0}
    if callable(objective := params["objective"]):
        params["objective"] = settled["objective"]
    train_set, valid_set = _matrices(lesson, params.get("max_bin", 256))
    booster = xgboost.Booster(params, [matrix for matrix in (train_set, valid_set) if matrix is not None])
    link, rounds = link_of(objective, _LINKS, lesson.n_classes), count(1)
    gradients = (lambda margins, _: objective(lesson.train.y, margins)) if callable(objective) else None

    def add_round() -> int:
        booster.update(train_set, (held := next(rounds)) - 1, gradients)
        return held

    def predict_valid() -> np.ndarray:
        return LINKS[link](booster.predict(valid_set, output_margin=True).reshape(-1, lesson.width))

    trained = boost(lesson, add_round, predict_valid)
    nodes, gains = _nodes(booster, len(lesson.levels))
    trees = freeze(nodes, len(lesson.levels), _intercept(booster, nodes, lesson), link)
    return replace(trained, predictors=[trees], gains=gains, settled=settled, source=booster)


def _intercept(booster: Any, nodes: Nodes, lesson: Lesson) -> np.ndarray:
    """How the stored one maps to a margin varies by objective, so it is read off a prediction."""
    from xgboost import DMatrix

    row = DMatrix(lesson.train.X[:1], feature_types=booster.feature_types, enable_categorical=True, nthread=1)
    leaves = booster.predict(row, pred_leaf=True, iteration_range=(0, 1)).ravel().astype(int)
    margins = booster.predict(row, output_margin=True, iteration_range=(0, 1)).ravel()
    return margins - nodes.value[(nodes.sizes.cumsum() - nodes.sizes)[: lesson.width] + leaves, 0]


def _objective(lesson: Lesson) -> dict[str, Any]:
    if lesson.n_classes > 2:
        return {"objective": "multi:softprob", "num_class": lesson.n_classes}
    if lesson.loss.kind == "quantile":
        return {"objective": "reg:quantileerror", "quantile_alpha": lesson.loss.quantile}
    return {"objective": "binary:logistic" if lesson.n_classes else "reg:squarederror"}


def _matrices(lesson: Lesson, max_bin: int) -> tuple[Any, Any]:
    """Validation rows are not binned, since binning would misplace a category that training lacks."""
    from xgboost import DMatrix, QuantileDMatrix

    key = "xgboost", max_bin
    if key not in lesson.cache:
        types = ["c" if levels else "q" for levels in lesson.levels]
        shared: dict[str, Any] = {
            "feature_types": types,
            "enable_categorical": True,
            "nthread": lesson.threads,
        }
        X, y, weights = lesson.train
        train_set = QuantileDMatrix(
            X, y, weight=weights if np.ptp(weights) else None, max_bin=max_bin, **shared
        )
        lesson.cache[key] = train_set, lesson.valid and DMatrix(lesson.valid.X, lesson.valid.y, **shared)
    return lesson.cache[key]


def _nodes(booster: Any, n_columns: int) -> tuple[Nodes, np.ndarray]:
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
        sizes=sizes,
        left=left,
        right=read("right_children"),
        column=column,
        threshold=threshold,
        gaps_go_right=read("default_left") == 0,
        value=condition[:, None],
        category_nodes=starts + read("categories_nodes"),
        codes_going_right=going_right,
    )
    gains = np.bincount(column[left >= 0], read("loss_changes", np.float64)[left >= 0], n_columns)
    return nodes, gains
