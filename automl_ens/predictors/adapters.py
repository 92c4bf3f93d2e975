"""From the target that a learner was shown back to the one that all members share."""

import numpy as np

from automl_ens.base.archive import stored


@stored
class Rescale:
    factor: float = 1.0
    shift: float = 0.0

    def apply(self, prediction: np.ndarray) -> np.ndarray:
        return prediction * self.factor + self.shift


@stored
class Unlog:
    """Undoes standard units of log(y - floor)."""

    floor: float
    center: float
    scale: float
    highest: float  # of the logs in training: an exponential must not be extrapolated

    def apply(self, prediction: np.ndarray) -> np.ndarray:
        return self.floor + np.exp(np.minimum(prediction * self.scale + self.center, self.highest))


@stored
class AddClasses:
    """For a fold whose training rows lack some classes."""

    present: np.ndarray
    n_classes: int
    absent_share: float

    def apply(self, prediction: np.ndarray) -> np.ndarray:
        full = np.full(
            (len(prediction), self.n_classes), self.absent_share / (self.n_classes - len(self.present))
        )
        shares = np.hstack([1 - prediction, prediction]) if len(self.present) == 2 else prediction
        full[:, self.present] = shares * (1 - self.absent_share)
        return full[:, 1:] if self.n_classes == 2 else full


Adapter = Rescale | Unlog | AddClasses
