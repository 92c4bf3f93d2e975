"""The part of the problem that learners see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from automl_ens.problem.losses import Loss
from automl_ens.problem.splits import Splits
from automl_ens.problem.target import Target

_SKEW_WORTH_A_LOG = 0.8


@dataclass(frozen=True)
class Goal:
    """What learners need to know of the problem. Unlike a metric, it can travel to any worker."""

    target: Target
    y: np.ndarray
    weights: np.ndarray
    loss: Loss
    splits: Splits

    @cached_property
    def log_floor(self) -> float | None:
        """The value to measure from before taking logs, if the target is positive and skewed."""
        if self.target.n_classes or self.target.log1p:
            return None
        zero = -self.target.center / self.target.scale
        y = self.y[self.weights > 0]
        if y.min() < zero - 1e-9 or np.mean(y**3) < _SKEW_WORTH_A_LOG:
            return None
        typical = y.mean() - zero
        return float(min(zero, y.min() - 0.05 * typical))
