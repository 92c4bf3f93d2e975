"""The values of `cv` that are our own."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class TimeFolds:
    """Validate on later rows than those learned from.

    The rows are cut by time into ``n_splits + 1`` blocks. Each fold validates on one block and trains
    on all before it. Rows with equal times stay in one block.

    Parameters
    ----------
    column : str
        The column of X that holds the time, as dates or numbers.
    n_splits : int, default=5
    """

    column: Hashable
    n_splits: int = 5


@dataclass(frozen=True)
class WithExtraRows:
    """The folds of `cv`, except that the last `count` rows train in every fold and are never scored."""

    cv: Any
    count: int
