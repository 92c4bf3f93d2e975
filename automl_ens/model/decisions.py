"""From probabilities to labels, where the likeliest class is not what the metric rewards."""

import numpy as np

from automl_ens.base.archive import stored


@stored
class Boosts:
    """The class whose probability is highest after each is multiplied. For two classes, a threshold."""

    factors: np.ndarray

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return (probabilities * self.factors).argmax(axis=1)


@stored
class Cutpoints:
    """For ordered classes: the expected position, cut into one interval per class."""

    cuts: np.ndarray

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, probabilities @ np.arange(len(self.cuts) + 1))


Decision = Boosts | Cutpoints
