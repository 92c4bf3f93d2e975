"""What random forests and extra trees share."""

import time
from collections.abc import Collection
from typing import Any

import numpy as np

from automl_ens.learners.lesson import Curve, Lesson, Size, Trained
from automl_ens.predictors.freezing import freeze_average

# A fold's forest stays near this many bytes, however many rows and classes there are.
_MAX_BYTES = 16e6
_FIRST_TREES = 2


def parameters_of(estimator: Any) -> Collection[str]:
    return estimator().get_params().keys() - {"n_jobs", "verbose", "warm_start", "categorical_features"}


def tree_cost(size: Size, params: dict[str, Any], per_cell: float) -> float:
    share = params.get("max_features")
    whole = share if isinstance(share, int) else size.columns**0.5 if share else size.columns
    columns = max(1, size.columns * share if isinstance(share, float) else whole)
    leaf = params.get("min_samples_leaf", 1)
    depth = np.log2(2 + min(size.rows / max(leaf, 1), params.get("max_leaf_nodes") or size.rows))
    return float(4e-4 + size.rows * depth * (columns + 2) * per_cell)


def grow(estimator: Any, lesson: Lesson) -> Trained:
    """Add trees in batches for as long as there is time. The trees do not depend on the batches."""
    X, y, weights = lesson.train
    wanted = lesson.params.get("n_estimators", 100)
    most_leaves = max(16, int(_MAX_BYTES / wanted / (32 + 4 * lesson.width)))
    settled: dict[str, Any] = {"bootstrap": True} if lesson.params.get("oob_score") else {}
    if len(y) / max(lesson.params.get("min_samples_leaf", 1), 1) > most_leaves:
        settled["max_leaf_nodes"] = most_leaves
    params = {"random_state": lesson.seed} | settled | lesson.params
    model = estimator(**params, warm_start=True, n_jobs=lesson.threads)
    started, count = time.monotonic(), wanted if np.isinf(lesson.deadline) else min(wanted, _FIRST_TREES)
    while True:
        model.set_params(n_estimators=count).fit(X, y, sample_weight=weights)
        affordable = int(0.7 * count * min(lesson.time_left() / (time.monotonic() - started), 1e6))
        if count == wanted or affordable < 1:
            break
        count = min(wanted, count + affordable)
    curve = Curve()
    if lesson.valid:
        predict = model.predict_proba if lesson.n_classes else model.predict
        curve.add(lesson, predict(lesson.valid.X).reshape(len(lesson.valid.y), -1)[:, -lesson.width :])
    return Trained(
        predictors=[freeze_average(model.estimators_)],
        steps=[count],
        step_name="n_estimators",
        gains=model.feature_importances_,
        settled=settled,
        oob_score=getattr(model, "oob_score_", None),
        hurried=count < wanted,
        curve=curve,
        source=model,
    )
