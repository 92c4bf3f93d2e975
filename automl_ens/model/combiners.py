"""Meta-learners: from the members' predictions, an array of (members, rows, outputs), to one."""

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.predictors.foreign import Foreign
from automl_ens.problem.losses import to_log_odds, to_probabilities


@stored
class Blend:
    weights: np.ndarray
    bias: np.ndarray
    on_log_odds: bool = False

    def combine(self, predictions: np.ndarray) -> np.ndarray:
        inputs = to_log_odds(predictions) if self.on_log_odds else predictions
        blended = np.einsum("m,mro->ro", self.weights, inputs) + self.bias
        return to_probabilities(blended) if self.on_log_odds else blended


@stored
class OwnMetaLearner:
    """A user's estimator. It reads probabilities, or values in the user's units."""

    estimator: Foreign
    weights: np.ndarray  # equal: they only say who is a member
    center: float
    scale: float

    def combine(self, predictions: np.ndarray) -> np.ndarray:
        return (
            self.estimator.predict(side_by_side(predictions) * self.scale + self.center) - self.center
        ) / self.scale


def side_by_side(predictions: np.ndarray) -> np.ndarray:
    return np.hstack(list(predictions), dtype=np.float64)


Combiner = Blend | OwnMetaLearner
