"""Kernel ridge regression with a Laplace kernel, whose metric is relearned `rounds` times.

`alpha` multiplies the penalty that the marginal likelihood prefers; `bandwidth` is in typical distances.
"""

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import DENSE_VIEWS, data_space

DEFAULTS = {
    "view": "dense",
    "alpha": 1.0,
    "bandwidth": 2.0,
    "rounds": 2,
    "diagonal": True,
    "n_components": 1500,
}


def space(classification: bool) -> Space:
    return data_space(DENSE_VIEWS, classification) | {
        "alpha": FloatDistribution(0.1, 10, log=True),
        "bandwidth": FloatDistribution(0.3, 10, log=True),
        "rounds": IntDistribution(0, 4),
        "diagonal": CategoricalDistribution([False, True]),
        "n_components": IntDistribution(200, 5000, log=True),
    }
