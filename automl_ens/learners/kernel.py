"""Kernel ridge regression with a Laplace kernel and a learned metric.

The metric follows the recursive feature machine (Radhakrishnan et al., 2024): fit, then stretch the
directions along which the fit changes most. Classes are fitted as indicators, then calibrated.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, solve_triangular
from scipy.special import log_softmax

from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import affordable
from automl_ens.predictors.kernel import KernelMachine, laplace, squared_distances
from automl_ens.predictors.links import link_for

SHORTCUTS = {"n_components": 300}
_PENALTIES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.002)
_ROWS_FOR_PENALTY = 700
_ROWS_AT_ONCE = 2_000
_ROWS_PER_CENTRE = 40
_EXACT_UP_TO = 2  # times the number of centres: the exact solve is then about as quick
_WIDEST_FULL_METRIC = 400


def parameters(classification: bool) -> Collection[str]:
    return ("alpha", "bandwidth", "rounds", "diagonal", "n_components")


def cost(size: Size, params: dict[str, Any]) -> float:
    centres = params["n_components"]
    per_pair = 2e-9 + 2.5e-11 * size.columns
    sample = min(size.rows, centres)
    metric = params["rounds"] * (sample**2 * per_pair * (2 + size.outputs / 4) + sample**3 * 4e-12)
    if size.rows <= _EXACT_UP_TO * centres:
        return 0.015 + metric + 1.5 * size.rows**2 * per_pair + size.rows**3 * 4e-12
    rows = min(size.rows, _ROWS_PER_CENTRE * centres)
    return (
        0.015
        + metric
        + centres * ((rows + size.rows / 2) * per_pair + (rows + 2 * centres) * centres * 9e-12)
    )


@dataclass(frozen=True)
class _Rows:
    """In random order, so that any slice is a sample."""

    X: np.ndarray
    targets: np.ndarray  # centred
    weights: np.ndarray

    def __getitem__(self, rows: slice | np.ndarray) -> "_Rows":
        return _Rows(self.X[rows], self.targets[rows], self.weights[rows])

    def __len__(self) -> int:
        return len(self.X)

    def cycled(self, start: int, count: int) -> "_Rows":
        return self[np.arange(start, start + count) % len(self)]

    def projected(self, projection: np.ndarray) -> "_Rows":
        return _Rows(
            self.X @ projection if projection.ndim == 2 else self.X * projection, self.targets, self.weights
        )


def train(lesson: Lesson) -> Trained:
    X, y, weights = lesson.train
    targets = np.eye(lesson.n_classes)[y][:, -lesson.width :] if lesson.n_classes else y[:, None]
    mean = np.average(targets, axis=0, weights=weights)
    order = np.random.default_rng(lesson.seed).permutation(len(y))
    rows = _Rows(X, (targets - mean).astype(np.float32), weights.astype(np.float32))[order]
    wanted = min(lesson.params["n_components"], len(y))
    # A pilot fit is worth its time only where the plan may not hold.
    safe = 2 * cost(Size(*X.shape, lesson.width), lesson.params) < lesson.time_left()
    fitted, hurried = affordable(
        lesson,
        lambda centres: _fit(rows, centres, lesson.params),
        wanted,
        wanted if safe else max(100, wanted // 4),
        2,
    )
    projection, centres, coefficients, bias, checked, unseen = fitted
    bias = bias + mean
    if lesson.n_classes:
        slope, shift = _calibration(
            unseen + mean, y[order][checked], weights[order][checked], lesson.n_classes
        )
        coefficients, bias = slope * coefficients, slope * bias + shift
    machine = KernelMachine(
        "laplace", projection, centres, coefficients.astype(np.float64), bias, link_for(lesson.n_classes)
    )
    return Trained([machine], hurried=hurried)


def _fit(rows: _Rows, centres: int, params: dict[str, Any]) -> tuple[np.ndarray, ...]:
    projection = _normalised(np.ones(rows.X.shape[1], np.float32), rows, params["bandwidth"])
    penalty = _likeliest_penalty(rows[-_ROWS_FOR_PENALTY:].projected(projection))
    diagonal = params["diagonal"] or rows.X.shape[1] > _WIDEST_FULL_METRIC
    for done in range(params["rounds"]):
        sample = rows.cycled(done * centres, centres)
        projection = _normalised(_relearned(projection, sample, penalty, diagonal), rows, params["bandwidth"])
    if (
        params["rounds"] and len(rows) > centres + _ROWS_FOR_PENALTY
    ):  # some rows did not shape the last metric
        penalty = _likeliest_penalty(
            rows.cycled(params["rounds"] * centres, _ROWS_FOR_PENALTY).projected(projection)
        )
    projected = rows[: _ROWS_PER_CENTRE * centres].projected(projection)
    penalty *= params["alpha"]
    solved = (
        _exact(projected, penalty)
        if len(rows) <= _EXACT_UP_TO * centres
        else _on_centres(projected, centres, penalty)
    )
    return projection, *solved


def _normalised(projection: np.ndarray, rows: _Rows, bandwidth: float) -> np.ndarray:
    """Scaled so that two typical rows lie 1 / bandwidth apart."""
    typical = np.sqrt(2 * rows[:_ROWS_AT_ONCE].projected(projection).X.var(axis=0).sum())
    return (projection / (bandwidth * typical or 1)).astype(np.float32)


def _kernel(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return laplace(squared_distances(X, centres))


def _factor(kernel: np.ndarray, weights: np.ndarray, penalty: float) -> np.ndarray:
    """The Cholesky factor of the penalised kernel. Rounding can make float32 need a larger penalty."""
    for boost in (1, 10, 100, 1e4):
        matrix = kernel.copy()
        np.fill_diagonal(matrix, 1 + boost * penalty / weights)
        try:
            return cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        except np.linalg.LinAlgError:
            continue
    raise ValueError("The kernel matrix is singular.")


def _likeliest_penalty(rows: _Rows) -> float:
    """By the marginal likelihood of a Gaussian process, which needs no validation rows."""
    kernel, best, best_surprise = _kernel(rows.X, rows.X), _PENALTIES[0], np.inf
    for penalty in _PENALTIES:
        factor = _factor(kernel, rows.weights, penalty)
        whitened = solve_triangular(factor, rows.targets, lower=True, check_finite=False)
        surprise = np.log(np.mean(whitened**2) + 1e-30) + 2 * np.log(factor.diagonal()).mean()
        if surprise > best_surprise:
            break
        best, best_surprise = penalty, surprise
    return best


def _relearned(projection: np.ndarray, sample: _Rows, penalty: float, diagonal: bool) -> np.ndarray:
    """The square root of the fit's average gradient outer product."""
    Z = sample.projected(projection).X
    squares = squared_distances(Z, Z)
    distances = np.sqrt(squares)
    kernel = laplace(squares)
    coefficients = cho_solve(
        (_factor(kernel, sample.weights, penalty), True), sample.targets, check_finite=False
    )
    probes = min(len(Z), max(100, 2_000 // coefficients.shape[1]))
    # The kernel has a cusp at zero, so a row's own centre and its copies are left out.
    pull = np.where(distances[:probes] > 0.01, kernel[:probes] / distances[:probes], 0)
    gradients = np.vstack(
        [pull @ (Z * alpha[:, None]) - Z[:probes] * (pull @ alpha)[:, None] for alpha in coefficients.T]
    )
    gradients = (gradients @ projection.T if projection.ndim == 2 else gradients * projection).astype(
        np.float64
    )
    if not gradients.any():
        return projection
    if diagonal:
        return np.sqrt(np.mean(gradients**2, axis=0))
    strengths, directions = np.linalg.eigh(gradients.T @ gradients)
    kept = strengths > 1e-5 * strengths[-1]
    return directions[:, kept] * np.sqrt(strengths[kept] / strengths[-1])


def _exact(rows: _Rows, penalty: float) -> tuple[np.ndarray, ...]:
    """Centres, coefficients and bias; then some rows, and what is predicted for each without it."""
    factor = _factor(_kernel(rows.X, rows.X), rows.weights, penalty)
    whitened = solve_triangular(factor, rows.targets, lower=True, check_finite=False)
    coefficients = solve_triangular(factor, whitened, lower=True, trans="T", check_finite=False)
    # The factor gives each row's error when predicted from the rows before it, for free.
    checked = np.arange(len(rows) // 3, len(rows))
    unseen = (rows.targets - factor.diagonal()[:, None] * whitened)[checked]
    return rows.X, coefficients, np.zeros(1), checked, unseen


def _on_centres(rows: _Rows, count: int, penalty: float) -> tuple[np.ndarray, ...]:
    """As `_exact`, by Nyström's method: every row is fitted, with kernels around `count` of them."""
    centres = rows.X[:count]
    among = _kernel(centres, centres)
    typical = among.mean(axis=0)  # subtracted, or its square would drown the rest in float32
    gram, moments = np.zeros((count, count), np.float32, order="F"), np.zeros((count, rows.targets.shape[1]))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        chunk = rows[start : start + _ROWS_AT_ONCE]
        roots = np.sqrt(chunk.weights)[:, None]
        features = _kernel(chunk.X, centres)
        features -= typical
        features *= roots
        gram = blas.ssyrk(1.0, features.T, 1.0, gram, lower=True, overwrite_c=True)
        moments += features.T @ (roots * chunk.targets)
    system = gram + penalty * among.astype(np.float64)
    system[np.diag_indices(count)] += 1e-5 * gram.diagonal().mean() + 1e-3 * penalty
    factor = cholesky(system, lower=True, overwrite_a=True, check_finite=False)
    coefficients = cho_solve((factor, True), moments, check_finite=False)
    checked = np.arange(len(rows))[-_ROWS_AT_ONCE:]
    features = _kernel(rows.X[checked], centres) - typical
    whitened = solve_triangular(factor.astype(np.float32), features.T, lower=True, check_finite=False)
    leverage = np.minimum(rows.weights[checked] * (whitened**2).sum(axis=0), 0.9)[:, None]
    unseen = rows.targets[checked] - (rows.targets[checked] - features @ coefficients) / (1 - leverage)
    return centres.copy(), coefficients, -typical @ coefficients, checked, unseen


def _calibration(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[float, np.ndarray]:
    """The slope and shifts that turn fitted indicators into log-odds."""
    from scipy.optimize import minimize

    scores = np.hstack([0 * scores, scores - 0.5]) if n_classes == 2 else scores
    truth = np.eye(n_classes)[y]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(point[0] * scores + point[1:], axis=1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        pull = (point - start) * np.r_[0.02, np.ones(n_classes)]
        return -(logs * truth).sum(axis=1) @ weights + pull @ (point - start) / 2, np.r_[
            np.vdot(errors, scores), errors.sum(axis=0)
        ] + pull

    start = np.r_[5.0, np.zeros(n_classes)]
    slope, *shifts = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 25}).x
    return slope, np.array([shifts[1] - shifts[0] - slope / 2] if n_classes == 2 else shifts)
