"""AdaBoost. `estimator__max_depth` is the depth of its trees."""

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import TREE_VIEWS, data_space

DEFAULTS = {
    "view": "encoded",
    "n_estimators": 50,
    "learning_rate": 0.5,
    "estimator__max_depth": 3,
    "impute": "median",
}


def space(classification: bool) -> Space:
    return data_space(TREE_VIEWS, classification) | {
        "n_estimators": IntDistribution(10, 300, log=True),
        "learning_rate": FloatDistribution(0.03, 1.5, log=True),
        "estimator__max_depth": IntDistribution(1, 8),
        "impute": CategoricalDistribution(["median", "mean", "most_frequent", "constant", "drop", "predict"]),
    }
