"""Fitted models as plain arrays. The same code gives out-of-fold predictions and a loaded file's."""

from typing import Any, Protocol

import numpy as np


class Predictor(Protocol):
    def predict(self, X: Any) -> np.ndarray:
        """One column of values, one of the second class's probability, or one per class."""

    def work(self) -> float:
        """Roughly, nanoseconds per row. It ranks members by speed without a clock."""
