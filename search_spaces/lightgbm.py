"""LightGBM. Early stopping sets the number of rounds."""

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import TREE_VIEWS, data_space

DEFAULTS = {
    "view": "encoded",
    "learning_rate": 0.08,
    "num_leaves": 24,
    "min_child_samples": 10,
    "colsample_bytree": 0.5,
    "subsample": 1.0,
    "extra_trees": False,
    "reg_lambda": 1.0,
    "reg_alpha": 0.0001,
    "cat_smooth": 10.0,
    "max_bin": 255,
}


def space(classification: bool) -> Space:
    return data_space(TREE_VIEWS, classification) | {
        "learning_rate": FloatDistribution(0.008, 0.3, log=True),
        "num_leaves": IntDistribution(2, 256, log=True),
        "min_child_samples": IntDistribution(1, 100, log=True),
        "colsample_bytree": FloatDistribution(0.15, 1.0),
        "subsample": FloatDistribution(0.6, 1.0),
        "extra_trees": CategoricalDistribution([False, True]),
        "reg_lambda": FloatDistribution(0.001, 50, log=True),
        "reg_alpha": FloatDistribution(0.0001, 3, log=True),
        "cat_smooth": FloatDistribution(1, 100, log=True),
        "max_bin": CategoricalDistribution([63, 255, 1023]),
    }
