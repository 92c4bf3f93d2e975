"""The configurations that the portfolio is chosen from: a seeded spread over each family's quicker part."""

from typing import Any

import numpy as np

# Per family: how many to draw, and each parameter's values, which are dealt out evenly.
SPREADS: dict[str, tuple[int, dict[str, list[Any]]]] = {
    "lightgbm": (
        22,
        {
            "view": ["native", "encoded", "rich", "rich"],
            "extra_trees": [True, True, False],
            "learning_rate": [0.04, 0.07, 0.1],
            "num_leaves": [4, 8, 14, 24, 48, 80],
            "min_child_samples": [2, 4, 10, 25],
            "colsample_bytree": [0.25, 0.4, 0.6, 0.9],
            "subsample": [0.8, 1.0],
            "reg_lambda": [0.3, 2.0, 10.0],
        },
    ),
    "xgboost": (
        3,
        {"view": ["encoded", "native", "rich"], "max_depth": [3, 5, 8], "colsample_bynode": [0.3, 0.5, 0.8]},
    ),
    "mlp": (
        14,
        {
            "view": ["dense", "dense", "dense_rich"],
            "width": [64, 64, 128],
            "depth": [2, 3],
            "learning_rate": [0.012, 0.02, 0.035],
            "dropout": [0.05, 0.15, 0.3],
            "weight_decay": [0.4, 1.0, 2.5],
            "frequency": [0.3, 1.0, 3.0, 8.0],
            "max_steps": [200, 400, 400, 900],
        },
    ),
    "kernel": (
        10,
        {
            "view": ["dense", "dense", "dense_rich"],
            "rounds": [0, 1, 1, 2, 3],
            "diagonal": [True, True, False],
            "bandwidth": [0.6, 1.5, 5.0],
            "alpha": [0.5, 1.0, 2.0],
            "n_components": [800, 1500, 3000],
        },
    ),
    "linear": (
        7,
        {
            "view": ["sparse", "sparse_rich", "dense", "sparse", "dense_rich"],
            "C": [0.03, 0.2, 1.0],
            "alpha": [3.0, 15.0, 60.0],
        },
    ),
    "extra_trees": (
        5,
        {
            "view": ["native", "encoded", "rich"],
            "max_features": [0.25, 0.5, 0.9],
            "min_samples_leaf": [1, 2, 5],
            "n_estimators": [40],
        },
    ),
    "random_forest": (2, {"view": ["native", "encoded"], "min_samples_leaf": [1, 6], "n_estimators": [40]}),
    "knn": (2, {"n_neighbors": [5, 40], "select_k": [None, 8]}),
    "svm": (1, {"C": [2.0]}),
    "gbdt": (1, {"learning_rate": [0.15]}),
}


def configurations() -> list[dict[str, Any]]:
    entries = []
    for family, (count, spread) in SPREADS.items():
        random = np.random.default_rng(list(family.encode()))
        dealt = {
            name: [values[at % len(values)] for at in random.permutation(count)]
            for name, values in (spread | {"log_target": [False, True, False]}).items()
        }
        entries += [
            {"family": family, "params": {name: dealt[name][at] for name in dealt}} for at in range(count)
        ]
    return entries
