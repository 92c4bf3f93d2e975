"""A support vector machine."""

from optuna.distributions import CategoricalDistribution, FloatDistribution

from search_spaces import Space
from search_spaces._data import DENSE_VIEWS, data_space

DEFAULTS = {"view": "dense", "C": 1.0, "gamma": "scale"}


def space(classification: bool) -> Space:
    return data_space(DENSE_VIEWS, classification) | {
        "C": FloatDistribution(0.05, 100, log=True),
        "gamma": CategoricalDistribution(["scale", "auto", 0.003, 0.03, 0.3]),
    }
