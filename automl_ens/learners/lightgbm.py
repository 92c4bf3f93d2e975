"""LightGBM."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import boost, booster_params, likely_rounds, link_of
from automl_ens.predictors.freezing import Nodes, freeze
from automl_ens.predictors.links import LINKS
from automl_ens.predictors.trees import CODES, Trees

SHORTCUTS = {"learning_rate": 0.25}
# Beyond those that the scikit-learn wrapper names.
_NATIVE = (
    *("extra_trees", "max_bin", "path_smooth", "feature_fraction_bynode", "max_delta_step"),
    *("cat_smooth", "cat_l2", "min_data_per_group", "max_cat_to_onehot"),
    *("scale_pos_weight", "is_unbalance", "alpha", "tweedie_variance_power", "early_stopping_rounds"),
)
_LINKS = {
    "identity": (
        "regression",
        "l2",
        "mse",
        "rmse",
        "regression_l1",
        "l1",
        "mae",
        "huber",
        "fair",
        "quantile",
        "mape",
    ),
    "exp": ("poisson", "gamma", "tweedie"),
    "log_odds": ("binary", "cross_entropy", "multiclass"),
}
_QUIET = {"verbosity": -1, "metric": "None", "deterministic": True, "force_col_wise": True}


def parameters(classification: bool) -> Collection[str]:
    from lightgbm import LGBMModel

    ours = {"boosting_type", "class_weight", "importance_type", "n_jobs", "subsample_for_bin"}
    return {*LGBMModel().get_params(), *_NATIVE} - ours


def cost(size: Size, params: dict[str, Any]) -> float:
    leaves = min(params.get("num_leaves", 31), size.rows / max(params.get("min_child_samples", 20), 4))
    columns = size.columns * params.get("colsample_bytree", 1)
    rate = (params.get("learning_rate") or 0.1) / (1.6 if params.get("extra_trees") else 1)
    rounds = params.get("n_estimators") or likely_rounds(size, leaves, rate)
    per_tree = (
        2e-5
        + size.rows * (1.2e-8 + 5e-10 * columns) * np.log2(2 + leaves) / 2
        + leaves * (4e-6 + 4e-7 * columns)
    )
    return float(1.4 * rounds * size.outputs**0.7 * per_tree)


def train(lesson: Lesson) -> Trained:
    import lightgbm

    settled = {"subsample_freq": 1} | _objective(lesson)
    params: dict[str, Any] = booster_params(lesson, settled) | _QUIET | {"num_threads": lesson.threads}
    if callable(objective := params["objective"]):
        params["objective"] = "none"
    train_set, valid_set = _datasets(lesson, params.pop("max_bin", 255))
    booster: Any = lightgbm.Booster(params | train_set.params | {"num_threads": lesson.threads}, train_set)
    if valid_set is not None:
        booster.add_valid(valid_set, "valid")
    link = link_of(objective, _LINKS, lesson.n_classes)
    gradients = (lambda margins, _: objective(lesson.train.y, margins)) if callable(objective) else None

    def add_round() -> int:
        booster.update(fobj=gradients)
        return booster.current_iteration()

    def predict_valid() -> np.ndarray:
        """The booster keeps them up to date, and shows them only to a metric."""
        (result,) = booster.eval_valid(lambda prediction, _: ("", prediction, False))
        return LINKS[link if gradients else "identity"](result[2].reshape(-1, lesson.width))

    trained = boost(lesson, add_round, predict_valid)
    trees = _freeze(booster.model_to_string(), len(lesson.levels), lesson.width, link)
    return replace(
        trained, predictors=[trees], gains=booster.feature_importance("gain"), settled=settled, source=booster
    )


def _objective(lesson: Lesson) -> dict[str, Any]:
    if lesson.n_classes:
        return (
            {"objective": "binary"}
            if lesson.n_classes == 2
            else {"objective": "multiclass", "num_class": lesson.n_classes, "max_delta_step": 4.0}
        )
    if lesson.loss.kind == "squared":
        return {"objective": "regression"}
    return {"objective": "quantile", "alpha": lesson.loss.quantile}


def _datasets(lesson: Lesson, max_bin: int) -> tuple[Any, Any]:
    """Binning is the same for every trial on these examples, so it is done once."""
    import lightgbm

    key = "lightgbm", max_bin
    if key not in lesson.cache:
        params = {
            "max_bin": max_bin,
            "feature_pre_filter": False,
            "data_random_seed": 0,
            "verbosity": -1,
            "bin_construct_sample_cnt": 30_000,
        }
        X, y, weights = lesson.train
        categories = np.flatnonzero(lesson.levels).tolist()
        weight = weights if np.ptp(weights) else None
        train_set = lightgbm.Dataset(
            X,
            y,
            weight=weight,
            categorical_feature=categories,
            params=params | {"num_threads": lesson.threads},
        ).construct()
        valid_set = (
            lesson.valid
            and train_set.create_valid(lesson.valid.X, lesson.valid.y, params=train_set.params).construct()
        )
        lesson.cache[key] = train_set, valid_set
    return lesson.cache[key]


def _freeze(text: str, n_columns: int, width: int, link: str) -> Trees:
    """From the text format, which lists each tree's splits and its leaves apart."""

    def read(name: str, dtype: type = np.int64) -> np.ndarray:
        return np.fromstring(" ".join(re.findall(f"\n{name}=(.+)", text)), dtype, sep=" ")

    n_splits = read("num_leaves") - 1
    sizes = 2 * n_splits + 1
    tree = np.repeat(np.arange(len(sizes)), n_splits)
    is_split = np.arange(sizes.sum()) < np.repeat(sizes.cumsum() - n_splits - 1, sizes)

    def per_node(per_split: np.ndarray, at_leaves: float = 0) -> np.ndarray:
        values = np.full(len(is_split), at_leaves, per_split.dtype)
        values[is_split] = per_split
        return values

    left, right = (
        np.where(child < 0, n_splits[tree] + ~child, child)
        for child in (read("left_child"), read("right_child"))
    )
    kind, threshold = read("decision_type"), read("threshold", np.float64)
    by_category, saw_gaps = kind & 1 == 1, kind >> 2 == 2
    # A column that had no gaps in training reads a gap as zero.
    gaps_go_right = by_category | np.where(saw_gaps, kind & 2 == 0, threshold < 0)
    value = np.zeros((len(is_split), 1))
    value[~is_split, 0] = read("leaf_value", np.float64)
    going_right = _codes_going_right(
        read("cat_boundaries"),
        read("cat_threshold", np.uint32),
        read("num_cat"),
        tree[by_category],
        threshold[by_category],
    )
    nodes = Nodes(
        sizes=sizes,
        left=per_node(left, -1),
        right=per_node(right, -1),
        column=per_node(read("split_feature")),
        threshold=per_node(threshold),
        gaps_go_right=per_node(gaps_go_right),
        value=value,
        category_nodes=np.flatnonzero(per_node(by_category)),
        codes_going_right=going_right,
    )
    return freeze(nodes, n_columns, np.zeros(width), link)


def _codes_going_right(
    boundaries: np.ndarray, words: np.ndarray, per_tree: np.ndarray, tree: np.ndarray, number: np.ndarray
) -> np.ndarray:
    """Each category split is a run of 32-bit words, with a bit set for each code that goes left."""
    lengths = np.diff(boundaries)
    lengths = lengths[lengths > 0]  # each tree's boundaries start again from zero
    sets = np.zeros((len(lengths), CODES // 32), "<u4")
    sets[np.arange(CODES // 32) < lengths[:, None]] = words
    going_left = np.unpackbits(sets.view(np.uint8), axis=1, bitorder="little")
    return going_left[(per_tree.cumsum() - per_tree)[tree] + number.astype(int)] == 0
