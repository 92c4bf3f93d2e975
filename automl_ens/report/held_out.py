"""The ensemble's out-of-fold predictions, in the user's units."""

from dataclasses import dataclass

import numpy as np

from automl_ens.model.findings import Validation
from automl_ens.problem.target import Target


@dataclass(frozen=True)
class HeldOut:
    truth: np.ndarray  # class positions, or values
    prediction: np.ndarray  # a probability per class, or values
    labels: np.ndarray  # what `predict` would say: class positions, or the values again
    weights: np.ndarray  # positive, and one on average

    @classmethod
    def of(cls, validation: Validation, target: Target) -> "HeldOut":
        prediction = target.present(validation.prediction)
        likeliest = prediction.argmax(axis=1) if target.n_classes else prediction
        labels = likeliest if validation.labels is None else validation.labels
        counts = validation.weights > 0
        weights = validation.weights[counts]
        return cls(validation.truth[counts], prediction[counts], labels[counts], weights / weights.mean())

    def __len__(self) -> int:
        return len(self.truth)

    def sample(self, size: int) -> "HeldOut":
        rows = np.random.default_rng(0).permutation(len(self))[:size]
        return HeldOut(self.truth[rows], self.prediction[rows], self.labels[rows], self.weights[rows])
