"""A multilayer perceptron with periodic embeddings. Early stopping may end it before `max_steps`."""

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from search_spaces import Space
from search_spaces._data import DENSE_VIEWS, data_space

DEFAULTS = {
    "view": "dense",
    "width": 64,
    "depth": 3,
    "learning_rate": 0.02,
    "dropout": 0.1,
    "weight_decay": 1.0,
    "frequency": 2.0,
    "max_steps": 500,
}


def space(classification: bool) -> Space:
    return data_space(DENSE_VIEWS, classification) | {
        "width": CategoricalDistribution([64, 128, 256]),
        "depth": IntDistribution(1, 4),
        "learning_rate": FloatDistribution(0.004, 0.08, log=True),
        "dropout": FloatDistribution(0.0, 0.4),
        "weight_decay": FloatDistribution(0.05, 5, log=True),
        "frequency": FloatDistribution(0.1, 20, log=True),
        "max_steps": IntDistribution(100, 8000, log=True),
    }
