"""The part of every space that chooses how the data is presented."""

from optuna.distributions import CategoricalDistribution

from search_spaces import Space

TREE_VIEWS = ("native", "encoded", "rich")
DENSE_VIEWS = ("dense", "dense_rich")


def data_space(views: tuple[str, ...], classification: bool) -> Space:
    space: Space = {"view": CategoricalDistribution(views)}
    return space if classification else space | {"log_target": CategoricalDistribution([False, True])}
