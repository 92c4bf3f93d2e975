"""Extremely randomised trees."""

from optuna.distributions import FloatDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import TREE_VIEWS, data_space

DEFAULTS = {"view": "encoded", "n_estimators": 60, "max_features": 0.5, "min_samples_leaf": 2}


def space(classification: bool) -> Space:
    return data_space(TREE_VIEWS, classification) | {
        "n_estimators": IntDistribution(16, 300, log=True),
        "max_features": FloatDistribution(0.1, 1.0),
        "min_samples_leaf": IntDistribution(1, 30, log=True),
    }
