"""The public way to change what is searched."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass
class Family:
    """A built-in family with part of its space changed, or an estimator of your own.

    Parameters
    ----------
    model : str or estimator
        A family's name, or any scikit-learn estimator. A `Pipeline` gets the raw table; any other
        estimator gets imputed, encoded and scaled numbers.
    space : dict, optional
        Per parameter: an Optuna distribution, a list of choices, or a fixed value. Keys are the
        library's scikit-learn names, plus `view`, `impute`, `encode`, `select_k` and, for a built-in family,
        `log_target`.
        Lists with no distribution beside them make a grid, of which each point runs once.
    name : str, optional
        Its name on the leaderboard.

    Examples
    --------
    >>> shallow = Family("xgboost", space={"max_depth": [2, 3], "gamma": 0})
    """

    model: Any
    space: Mapping[str, Any] | None = None
    name: str | None = None
