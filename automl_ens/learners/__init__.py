"""One file per family: train on one fold, and return frozen predictors."""

from collections.abc import Collection
from importlib import import_module
from typing import Any, Protocol, cast

from automl_ens.learners.lesson import Lesson, Size, Trained

Params = dict[str, Any]
OWN = "own"  # the learner for a user's own estimator
# The others need scikit-learn, which would double the time that a worker takes to start.
QUICK_TO_LOAD = ("lightgbm", "mlp", "kernel", "knn")


class Learner(Protocol):
    """What a family's module provides. It imports its library inside `train`, so planning stays light."""

    # Parameters that trade accuracy for time, each with the value that it may be pushed to.
    SHORTCUTS: dict[str, float]

    def train(self, lesson: Lesson) -> Trained: ...

    def cost(self, size: Size, params: Params) -> float:
        """Seconds for one fold on one core, to within a factor that the scheduler measures."""

    def parameters(self, classification: bool) -> Collection[str]:
        """The names that a user may set."""


def learner(family: str) -> Learner:
    return cast(Learner, import_module(f"{__name__}.{family}"))
