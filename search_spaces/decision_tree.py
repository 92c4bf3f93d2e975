"""One decision tree."""

from optuna.distributions import CategoricalDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import TREE_VIEWS, data_space

DEFAULTS = {"view": "encoded", "max_leaf_nodes": 32, "min_samples_leaf": 10, "encode": None}


def space(classification: bool) -> Space:
    return data_space(TREE_VIEWS, classification) | {
        "max_leaf_nodes": IntDistribution(2, 2000, log=True),
        "min_samples_leaf": IntDistribution(1, 100, log=True),
        "encode": CategoricalDistribution([None, "ordinal", "one_hot", "target"]),
    }
