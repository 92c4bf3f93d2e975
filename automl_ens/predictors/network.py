"""A multilayer perceptron whose continuous inputs also enter through learned waves.

Activations have one row per unit and one column per table row.
"""

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.predictors.kernel import in_chunks
from automl_ens.predictors.links import LINKS


def sigmoid(x: np.ndarray) -> np.ndarray:
    """Through tanh, which NumPy vectorises and which cannot overflow."""
    out = np.tanh(0.5 * x)
    out += 1
    out *= 0.5
    return out


@stored
class Network:
    periodic: np.ndarray  # the columns that get waves
    frequencies: np.ndarray  # (periodic, waves, 1)
    phases: np.ndarray  # (periodic, waves, 1)
    mixing: np.ndarray  # (periodic, embedding, waves)
    gates: np.ndarray  # (inputs, 1): a learned scale, with which the network can mute an input
    weights: list[np.ndarray]
    biases: list[np.ndarray]
    link: str

    def angles(self, columns: np.ndarray) -> np.ndarray:
        return self.frequencies * columns[self.periodic][:, None, :] + self.phases

    def inputs(self, columns: np.ndarray, waves: np.ndarray) -> np.ndarray:
        return np.concatenate([columns, (self.mixing @ waves).reshape(-1, columns.shape[1])])

    def predict(self, X: np.ndarray) -> np.ndarray:
        return LINKS[self.link](in_chunks(self._forward, X, 1000))

    def _forward(self, X: np.ndarray) -> np.ndarray:
        # Products are in float64, since float32's would round differently from batch to batch.
        columns = np.ascontiguousarray(X.T, np.float32)
        hidden = self.inputs(columns, np.cos(self.angles(columns)).astype(np.float64)) * self.gates
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            hidden = weight @ hidden + bias
            hidden *= sigmoid(hidden.astype(np.float32))
        return (self.weights[-1] @ hidden + self.biases[-1]).T

    def work(self) -> float:
        return sum(0.06 * weight.size + 4 * len(weight) for weight in self.weights) + 3 * self.phases.size
