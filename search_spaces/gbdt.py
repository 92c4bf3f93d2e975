"""scikit-learn's histogram gradient boosting. Early stopping sets the number of rounds."""

from optuna.distributions import FloatDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import TREE_VIEWS, data_space

DEFAULTS = {
    "view": "encoded",
    "learning_rate": 0.1,
    "max_leaf_nodes": 16,
    "min_samples_leaf": 20,
    "max_features": 0.4,
    "l2_regularization": 1.0,
}


def space(classification: bool) -> Space:
    return data_space(TREE_VIEWS, classification) | {
        "learning_rate": FloatDistribution(0.02, 0.3, log=True),
        "max_leaf_nodes": IntDistribution(3, 128, log=True),
        "min_samples_leaf": IntDistribution(2, 100, log=True),
        "max_features": FloatDistribution(0.15, 1.0),
        "l2_regularization": FloatDistribution(0.001, 50, log=True),
    }
