"""An Optuna search space for each model family. They need nothing but Optuna:

>>> import optuna, search_spaces
>>> trial = optuna.create_study().ask(search_spaces.space("lightgbm", classification=True))
>>> search_spaces.library_params(trial.params).keys() >= {"num_leaves", "learning_rate"}
True

Keys are the names that the library's scikit-learn estimator takes, apart from those in `DATA_KEYS`.
"""

import json
from importlib import import_module, resources
from typing import Any

from optuna.distributions import BaseDistribution

FAMILIES = (
    "lightgbm",
    "xgboost",
    "gbdt",
    "mlp",
    "kernel",
    "linear",
    "extra_trees",
    "random_forest",
    "knn",
    "svm",
    "adaboost",
    "decision_tree",
)
# These choose how the table and the target are presented to the model.
DATA_KEYS = ("view", "impute", "encode", "select_k", "log_target")

Space = dict[str, BaseDistribution]


def space(family: str, classification: bool) -> Space:
    return import_module(f"{__name__}.{family}").space(classification)


def defaults(family: str, classification: bool) -> dict[str, Any]:
    """A good first point of the family's space."""
    point = {"log_target": False} | import_module(f"{__name__}.{family}").DEFAULTS
    return {name: point[name] for name in space(family, classification)}


def portfolio() -> list[dict[str, Any]]:
    """Starting points learned on other tables, the best value for the time first."""
    return json.loads(resources.files(__name__).joinpath("portfolio.json").read_text())


def library_params(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name not in DATA_KEYS}
