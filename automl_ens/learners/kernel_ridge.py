"""The linear algebra of ridge regression with a Laplace kernel, in float32."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, solve_triangular

from automl_ens.predictors.kernel import as_centres, laplace, project, squared_distances

_PENALTIES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.002)
_ROWS_AT_ONCE = 2_000
_GRADIENTS = 2_000


@dataclass(frozen=True)
class Points:
    """Training rows in random order, so that any slice is a sample."""

    X: np.ndarray
    targets: np.ndarray  # centred
    weights: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> "Points":
        return Points(self.X[rows], self.targets[rows], self.weights[rows])

    def __len__(self) -> int:
        return len(self.X)

    def cycled(self, start: int, count: int) -> "Points":
        return self[np.arange(start, start + count) % len(self)]

    def projected(self, projection: np.ndarray) -> "Points":
        return replace(self, X=project(self.X, projection))


class Solution(NamedTuple):
    centres: np.ndarray
    coefficients: np.ndarray
    bias: np.ndarray
    checked: np.ndarray  # some of the rows
    unseen: np.ndarray  # for each of those, what a fit without it predicts


def _kernel(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    kernel = laplace(squared_distances(X, as_centres(centres)))
    if X is centres:
        np.fill_diagonal(kernel, 1)
    return kernel


def _factor(matrix: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """The Cholesky factor with `ridge` on the diagonal, or more where rounding among near copies needs it."""
    for boost in 10 ** np.arange(7):
        ridged = matrix.copy()
        ridged[np.diag_indices_from(ridged)] += boost * ridge
        with suppress(np.linalg.LinAlgError):
            return cholesky(ridged.T, lower=True, overwrite_a=True, check_finite=False)
    raise ValueError("The kernel matrix is singular.")


def _whitened(factor: np.ndarray, values: np.ndarray) -> np.ndarray:
    return solve_triangular(factor, values, lower=True, check_finite=False)


def likeliest_penalty(points: Points) -> float:
    """By the marginal likelihood of a Gaussian process, which needs no validation rows."""
    kernel, best, best_surprise = _kernel(points.X, points.X), _PENALTIES[0], np.inf
    for penalty in _PENALTIES:
        factor = _factor(kernel, penalty / points.weights)
        misfit = np.mean(_whitened(factor, points.targets) ** 2) + 1e-30
        surprise = np.log(misfit) + 2 * np.log(factor.diagonal()).mean()
        if surprise > best_surprise:
            break
        best, best_surprise = penalty, surprise
    return best


def gradients_of_fit(points: Points, penalty: float) -> np.ndarray:
    """A row for each output at each of some points."""
    X = points.X
    squares = squared_distances(X, as_centres(X))
    np.fill_diagonal(squares, 1e-12)
    probes = min(len(X), max(100, _GRADIENTS // points.targets.shape[1]))
    distances, kernel = np.sqrt(squares[:probes]), laplace(squares)
    factor = _factor(kernel, penalty / points.weights)
    coefficients = cho_solve((factor, True), points.targets, check_finite=False).T
    # The kernel has a cusp at zero, so a row's own centre and its copies are left out.
    pull = np.where(distances > 0.01, kernel[:probes] / distances, 0)
    return np.vstack(
        [pull @ (X * alpha[:, None]) - X[:probes] * (pull @ alpha)[:, None] for alpha in coefficients]
    )


def solve_exactly(points: Points, penalty: float) -> Solution:
    factor = _factor(_kernel(points.X, points.X), penalty / points.weights)
    whitened = _whitened(factor, points.targets)
    coefficients = solve_triangular(factor, whitened, lower=True, trans="T", check_finite=False)
    # The factor gives each row's error when predicted from the rows before it, for free.
    checked = np.arange(len(points) // 3, len(points))
    unseen = (points.targets - factor.diagonal()[:, None] * whitened)[checked]
    return Solution(points.X, coefficients, np.zeros(1), checked, unseen)


def solve_on_centres(points: Points, count: int, penalty: float) -> Solution:
    """Nyström's method: every row is fitted, with kernels around `count` of them, and an intercept."""
    centres = points.X[:count].copy()
    among = _kernel(centres, centres)
    typical = among.mean(axis=0)  # subtracted, or its square would drown the rest in float32

    def weighted_features(chunk: Points) -> np.ndarray:
        features = np.ones((len(chunk), count + 1), np.float32)
        np.subtract(_kernel(chunk.X, centres), typical, out=features[:, :count])
        features *= np.sqrt(chunk.weights)[:, None]
        return features

    gram, moments = np.zeros((count + 1, count + 1), np.float32, order="F"), np.zeros(1)
    for start in range(0, len(points), _ROWS_AT_ONCE):
        chunk = points[start : start + _ROWS_AT_ONCE]
        features = weighted_features(chunk)
        gram = blas.ssyrk(1.0, features.T, 1.0, gram, lower=True, overwrite_c=True)
        moments = moments + features.T @ (np.sqrt(chunk.weights)[:, None] * chunk.targets)
    # BLAS filled one triangle of `gram`, and that is the one that the factorisation reads.
    system = gram.T.astype(np.float64)
    system[:count, :count] += penalty * among
    factor = _factor(system, 1e-5 * float(np.median(gram.diagonal())) + 1e-3 * penalty)
    solved = cho_solve((factor, True), moments, check_finite=False)

    checked = np.arange(len(points))[-_ROWS_AT_ONCE:]
    last, features = points[checked], weighted_features(points[checked])
    leverage = (_whitened(factor.astype(np.float32), features.T) ** 2).sum(axis=0)
    errors = last.targets - features @ solved / np.sqrt(last.weights)[:, None]
    unseen = last.targets - errors / (1 - np.minimum(leverage, 0.9))[:, None]
    return Solution(centres, solved[:count], solved[count] - typical @ solved[:count], checked, unseen)
