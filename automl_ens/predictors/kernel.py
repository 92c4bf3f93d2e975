"""Models that compare a row with stored rows: kernel machines and nearest neighbours."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from automl_ens.base.archive import stored, stored_fields
from automl_ens.predictors.links import LINKS

_CELLS_AT_ONCE = 250_000  # small enough for the processor's cache


def as_centres(X: np.ndarray) -> np.ndarray:
    """With two more columns, so that one product gives squared distances."""
    return np.column_stack([X, np.ones(len(X), X.dtype), np.einsum("ij,ij->i", X, X)])


def squared_distances(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """To the result of `as_centres`: as float32, from a product in the inputs' own precision.

    Predictors pass float64. Its rounding depends on the batch, but float32 is too coarse to show that.
    """
    rows = np.column_stack([-2 * X, np.einsum("ij,ij->i", X, X), np.ones(len(X), X.dtype)])
    squares = (rows @ centres.T).astype(np.float32, copy=False)
    return np.maximum(squares, np.float32(1e-6), out=squares)


def project(X: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """By a matrix, or by one factor per column."""
    return X @ projection if projection.ndim == 2 else X * projection


def laplace(squares: np.ndarray) -> np.ndarray:
    """exp(-distance), in place."""
    return np.exp(np.negative(np.sqrt(squares, out=squares), out=squares), out=squares)


def in_chunks(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, centres: int) -> np.ndarray:
    size = max(128, _CELLS_AT_ONCE // max(centres, 1))
    return np.concatenate([function(X[start : start + size]) for start in range(0, max(len(X), 1), size)])


@stored
class KernelMachine:
    """A weighted sum of kernels around `centres`, which lie in the space that `projection` leads to."""

    kernel: str  # "laplace", "rbf", "poly" or "sigmoid"
    projection: np.ndarray
    centres: np.ndarray
    coefficients: np.ndarray
    bias: np.ndarray
    link: str
    offset: float = 0.0
    degree: int = 1

    @cached_property
    def _centres(self) -> np.ndarray:
        return as_centres(self.centres.astype(np.float64))

    __getstate__ = stored_fields

    def predict(self, X: np.ndarray) -> np.ndarray:
        centres, projection = self._centres, self.projection.astype(np.float64)

        def predict_chunk(rows: np.ndarray) -> np.ndarray:
            similarity = self._similarity(project(rows, projection), centres)
            return LINKS[self.link](similarity @ self.coefficients + self.bias)

        return in_chunks(predict_chunk, X, len(centres))

    def _similarity(self, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
        if self.kernel == "laplace":
            return laplace(squared_distances(rows, centres))
        if self.kernel == "rbf":
            return np.exp(-squared_distances(rows, centres))
        products = rows @ centres[:, :-2].T + self.offset
        return np.tanh(products) if self.kernel == "sigmoid" else products**self.degree

    def work(self) -> float:
        return len(self.centres) * (4 + 0.05 * (self.centres.shape[1] + len(self.bias)))


@stored
class Neighbours:
    points: np.ndarray
    targets: np.ndarray  # values, or class positions
    weights: np.ndarray
    n_classes: int
    count: int
    by_distance: bool

    def predict(self, X: np.ndarray) -> np.ndarray:
        points = as_centres(self.points.astype(np.float64))
        return in_chunks(lambda rows: self._vote(rows, points), X.astype(np.float64), len(points))

    def _vote(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        squares = squared_distances(rows, points)
        nearest = np.argpartition(squares, self.count - 1, axis=1)[:, : self.count]
        votes = self.weights[nearest].astype(np.float64)
        if self.by_distance:
            votes /= np.sqrt(np.take_along_axis(squares, nearest, axis=1))
        votes /= votes.sum(axis=1, keepdims=True)
        if self.n_classes <= 2:
            return (votes * self.targets[nearest]).sum(axis=1, keepdims=True)
        shares = np.zeros((len(rows), self.n_classes))
        np.add.at(shares, (np.arange(len(rows))[:, None], self.targets[nearest]), votes)
        return shares

    def work(self) -> float:
        return len(self.points) * (5 + 0.05 * self.points.shape[1])
