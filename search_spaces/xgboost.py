"""XGBoost. Early stopping sets the number of rounds."""

from optuna.distributions import FloatDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import TREE_VIEWS, data_space

DEFAULTS = {
    "view": "encoded",
    "learning_rate": 0.08,
    "max_depth": 5,
    "min_child_weight": 1.0,
    "subsample": 0.8,
    "colsample_bytree": 0.6,
    "colsample_bynode": 0.8,
    "reg_lambda": 1.0,
    "reg_alpha": 0.0001,
}


def space(classification: bool) -> Space:
    return data_space(TREE_VIEWS, classification) | {
        "learning_rate": FloatDistribution(0.008, 0.3, log=True),
        "max_depth": IntDistribution(1, 10),
        "min_child_weight": FloatDistribution(0.01, 30, log=True),
        "subsample": FloatDistribution(0.5, 1.0),
        "colsample_bytree": FloatDistribution(0.2, 1.0),
        "colsample_bynode": FloatDistribution(0.3, 1.0),
        "reg_lambda": FloatDistribution(0.01, 50, log=True),
        "reg_alpha": FloatDistribution(0.0001, 3, log=True),
    }
