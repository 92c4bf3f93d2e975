"""The arithmetic of training a `Network`: where it starts, its gradients, and the optimiser."""

from dataclasses import replace

import numpy as np

from automl_ens.learners.lesson import Lesson
from automl_ens.predictors.links import link_for
from automl_ens.predictors.network import Network, sigmoid

_WAVES, _EMBEDDING, _MOST_PERIODIC = 8, 3, 40
_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.98
_SMOOTH_CORNER = 0.05  # of the pinball loss, in standard units


def first_network(lesson: Lesson, random: np.random.Generator) -> Network:
    X, y, weights = lesson.train
    variety = (np.diff(np.sort(X[:2_000], axis=0), axis=0) > 0).sum(axis=0)
    periodic = np.flatnonzero(variety > 3)[:_MOST_PERIODIC]
    sizes = [X.shape[1] + _EMBEDDING * len(periodic), *[lesson.params["width"]] * lesson.params["depth"]]
    if lesson.n_classes:
        logs = np.log(np.bincount(y, weights))
        bias = logs[1:] - logs[0] if lesson.n_classes == 2 else logs - logs.mean()
    else:
        bias = np.array([np.average(y, weights=weights)])
    return Network(
        periodic=periodic,
        frequencies=random.normal(0, lesson.params["frequency"], (len(periodic), _WAVES, 1)),
        phases=random.uniform(-np.pi, np.pi, (len(periodic), _WAVES, 1)),
        mixing=random.normal(0, 0.7 * _WAVES**-0.5, (len(periodic), _EMBEDDING, _WAVES)),
        gates=np.ones((sizes[0], 1)),
        weights=[
            *(random.normal(0, size**-0.5, (sizes[-1], size)) for size in sizes[:-1]),
            np.zeros((len(bias), sizes[-1])),
        ],
        biases=[*(random.normal(0, 0.3, (size, 1)) for size in sizes[1:]), bias[:, None]],
        link=link_for(lesson.n_classes),
    )


def arrays_of(network: Network) -> list[np.ndarray]:
    """The trained arrays, the hidden layers' matrices first."""
    return [
        *network.weights,
        *network.biases,
        network.gates,
        network.mixing,
        network.frequencies,
        network.phases,
    ]


def _over(flat: np.ndarray, like: Network) -> Network:
    """A network whose arrays are windows on `flat`."""
    shapes = arrays_of(like)
    pieces = np.split(flat, np.cumsum([array.size for array in shapes])[:-1])
    *layers, gates, mixing, frequencies, phases = (
        p.reshape(a.shape) for p, a in zip(pieces, shapes, strict=True)
    )
    weights, biases = layers[: len(like.weights)], layers[len(like.weights) :]
    return replace(
        like,
        weights=weights,
        biases=biases,
        gates=gates,
        mixing=mixing,
        frequencies=frequencies,
        phases=phases,
    )


class Gradients:
    """Of the mean loss on a batch, with dropout, in the order of `arrays_of`."""

    def __init__(self, lesson: Lesson, batch: int, random: np.random.Generator) -> None:
        self.lesson, self.random = lesson, random
        self.size, dropout = lesson.params["width"] * batch, lesson.params["dropout"]
        # Windows on one long mask cost far less than fresh random numbers.
        self.masks = (random.random(3 * self.size, np.float32) >= dropout) / np.float32(1 - dropout)

    def __call__(
        self, network: Network, X: np.ndarray, y: np.ndarray, weights: np.ndarray
    ) -> list[np.ndarray]:
        columns = np.ascontiguousarray(X.T)
        angles = network.angles(columns)
        waves = np.cos(angles)
        inputs = network.inputs(columns, waves)
        layers, slopes = [inputs * network.gates], []
        for weight, bias in zip(network.weights[:-1], network.biases[:-1], strict=True):
            activation, slope = self._silu(weight @ layers[-1] + bias)
            layers.append(activation)
            slopes.append(slope)
        error = self._error(network.weights[-1] @ layers[-1] + network.biases[-1], y)
        error *= (weights / len(y)).astype(np.float32)
        of_weights, of_biases = [], []
        for weight, layer in zip(reversed(network.weights), reversed(layers), strict=True):
            of_weights.append(error @ layer.T)
            of_biases.append(error.sum(axis=1))
            error = weight.T @ error
            error *= slopes.pop() if slopes else 1
        of_gates = np.einsum("ij,ij->i", error, inputs)
        embedded = (error * network.gates)[len(columns) :].reshape(len(waves), _EMBEDDING, len(y))
        of_angles = network.mixing.transpose(0, 2, 1) @ -embedded
        of_angles *= np.sin(angles)
        of_waves = [
            embedded @ waves.transpose(0, 2, 1),
            of_angles @ columns[network.periodic][:, :, None],
            of_angles.sum(axis=2),
        ]
        return [*of_weights[::-1], *of_biases[::-1], of_gates, *of_waves]

    def _silu(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The activation and its slope, both after dropout."""
        start = self.random.integers(2 * self.size)
        gate = sigmoid(x)
        slope = 1 - gate
        slope *= x
        slope += 1
        gate *= self.masks[start : start + self.size].reshape(x.shape)
        slope *= gate
        x *= gate
        return x, slope

    def _error(self, outputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.lesson.n_classes > 2:
            error = np.exp(np.maximum(outputs - outputs.max(axis=0), -30))
            error /= error.sum(axis=0)
            error[y, np.arange(len(y))] -= 1
            return error
        error = (sigmoid(outputs) if self.lesson.n_classes else outputs) - y.astype(np.float32)
        if self.lesson.loss.kind == "quantile":
            return np.clip(error / _SMOOTH_CORNER, -self.lesson.loss.quantile, 1 - self.lesson.loss.quantile)
        return error


class Optimiser:
    """Muon's orthogonal steps (Jordan et al., 2024) for hidden layers, Adam for the rest, and an average."""

    def __init__(self, network: Network, weight_decay: float) -> None:
        self.flat = np.concatenate([array.ravel() for array in arrays_of(network)], dtype=np.float32)
        self.network, self.weight_decay = _over(self.flat, network), weight_decay
        self.momentum, self.average = np.zeros_like(self.flat), self.flat.copy()
        self.hidden = _over(self.momentum, network).weights[:-1]
        self.n_hidden = sum(matrix.size for matrix in self.hidden)
        self.squares = np.zeros(len(self.flat) - self.n_hidden, np.float32)
        self.steps = 0

    def step(self, gradients: list[np.ndarray], rate: float) -> None:
        self.steps += 1
        gradient = np.concatenate([array.ravel() for array in gradients])
        self.momentum += (1 - _MOMENTUM) * (gradient - self.momentum)
        self.flat[: self.n_hidden] *= 1 - rate * self.weight_decay
        for weight, momentum in zip(self.network.weights, self.hidden, strict=False):
            weight -= 3 * rate * _orthogonal(momentum)
        rest = slice(self.n_hidden, None)
        self.squares += (1 - _SECOND_MOMENTUM) * (gradient[rest] ** 2 + 1e-16 - self.squares)
        unbiased = (1 - _SECOND_MOMENTUM**self.steps) ** 0.5 / (1 - _MOMENTUM**self.steps)
        self.flat[rest] -= rate * unbiased * self.momentum[rest] / np.sqrt(self.squares)
        self.average += min(1, 10 / (self.steps + 9)) * (self.flat - self.average)

    def averaged(self) -> Network:
        return _over(self.average.copy(), self.network)


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    """The matrix with its singular values pushed toward one, by Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    X = matrix / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(3):
        gram = X @ X.T
        X = 3.4445 * X + (2.0315 * gram @ gram - 4.775 * gram) @ X
    return X
