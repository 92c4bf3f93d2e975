"""Nearest neighbours."""

from optuna.distributions import CategoricalDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import DENSE_VIEWS, data_space

DEFAULTS = {"view": "dense", "n_neighbors": 15, "weights": "distance", "select_k": None}


def space(classification: bool) -> Space:
    return data_space(DENSE_VIEWS, classification) | {
        "n_neighbors": IntDistribution(1, 100, log=True),
        "weights": CategoricalDistribution(["uniform", "distance"]),
        "select_k": CategoricalDistribution([None, 4, 8, 16]),
    }
