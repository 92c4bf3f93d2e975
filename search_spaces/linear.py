"""Logistic or ridge regression: on scaled columns, or on splines, indicators and words."""

from optuna.distributions import CategoricalDistribution, FloatDistribution

from search_spaces import Space
from search_spaces._data import DENSE_VIEWS, data_space

DEFAULTS = {"view": "sparse", "C": 0.3, "alpha": 5.0, "impute": "median"}


def space(classification: bool) -> Space:
    return data_space((*DENSE_VIEWS, "sparse", "sparse_rich"), classification) | {
        "C" if classification else "alpha": FloatDistribution(0.003, 300, log=True),
        "impute": CategoricalDistribution(["median", "mean", "most_frequent", "constant", "drop", "predict"]),
    }
