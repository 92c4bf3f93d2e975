"""Kernel ridge regression with a Laplace kernel and a learned metric.

The metric follows the recursive feature machine (Radhakrishnan et al., 2024): fit, then stretch the
directions along which the fit changes most. Classes are fitted as indicators, then calibrated.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from automl_ens.learners.kernel_ridge import (
    Points,
    Solution,
    gradients_of_fit,
    likeliest_penalty,
    solve_exactly,
    solve_on_centres,
)
from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import affordable
from automl_ens.predictors.kernel import KernelMachine, project
from automl_ens.predictors.links import link_for

SHORTCUTS = {"n_components": 300}
_ROWS_FOR_PENALTY, _ROWS_FOR_SCALE = 700, 2_000
_ROWS_PER_CENTRE = 40
_EXACT_UP_TO = 2  # times the number of centres: the exact solve is then about as quick
_WIDEST_FULL_METRIC = 400


def parameters(classification: bool) -> Collection[str]:
    return ("alpha", "bandwidth", "rounds", "diagonal", "n_components")


def cost(size: Size, params: dict[str, Any]) -> float:
    centres = params["n_components"]
    per_pair = 3e-9 + 3.5e-11 * size.columns
    sample = min(size.rows, centres)
    metric = params["rounds"] * (sample**2 * per_pair * (2 + size.outputs / 4) + sample**3 * 4e-12)
    if size.rows <= _EXACT_UP_TO * centres:
        return 0.015 + metric + 1.5 * size.rows**2 * per_pair + size.rows**3 * 4e-12
    rows = min(size.rows, _ROWS_PER_CENTRE * centres)
    return (
        0.015
        + metric
        + centres * ((rows + size.rows / 2) * per_pair + (rows + 2 * centres) * centres * 1.1e-11)
    )


def train(lesson: Lesson) -> Trained:
    sample = lesson.sample(_ROWS_PER_CENTRE * lesson.params["n_components"])
    X, y, weights = sample.take(np.random.default_rng(lesson.seed).permutation(len(sample.y)))
    targets = np.eye(lesson.n_classes)[y][:, -lesson.width :] if lesson.n_classes else y[:, None]
    mean = np.average(targets, axis=0, weights=weights)
    points = Points(X, (targets - mean).astype(np.float32), weights.astype(np.float32))
    wanted = min(lesson.params["n_components"], len(y))
    # A pilot fit is worth its time only where the plan may not hold.
    safe = cost(Size(len(y), X.shape[1], lesson.width), lesson.params) < lesson.time_left()
    pilot = wanted if safe else max(100, wanted // 4)
    (projection, fit), hurried = affordable(
        lesson, lambda centres: _fit(points, centres, lesson.params), wanted, pilot, 2
    )
    coefficients, bias = fit.coefficients.astype(np.float64), fit.bias + mean
    if lesson.n_classes:
        slope, shift = _calibration(fit.unseen + mean, y[fit.checked], weights[fit.checked])
        coefficients, bias = slope * coefficients, slope * bias + shift
    machine = KernelMachine(
        "laplace", projection, fit.centres, coefficients, bias, link_for(lesson.n_classes)
    )
    return Trained([machine], hurried=hurried)


def _fit(points: Points, centres: int, params: dict[str, Any]) -> tuple[np.ndarray, Solution]:
    columns, rounds = points.X.shape[1], params["rounds"]
    projection = _normalised(np.ones(columns, np.float32), points, params["bandwidth"])
    penalty = likeliest_penalty(points[-_ROWS_FOR_PENALTY:].projected(projection))
    for done in range(rounds):
        gradients = gradients_of_fit(points.cycled(done * centres, centres).projected(projection), penalty)
        if gradients.any():
            stretched = _stretch(
                project(gradients, projection.T), params["diagonal"] or columns > _WIDEST_FULL_METRIC
            )
            projection = _normalised(stretched, points, params["bandwidth"])
    if rounds and len(points) > centres + _ROWS_FOR_PENALTY:  # some rows did not shape the last metric
        penalty = likeliest_penalty(points.cycled(rounds * centres, _ROWS_FOR_PENALTY).projected(projection))
    projected, penalty = points[: _ROWS_PER_CENTRE * centres].projected(projection), penalty * params["alpha"]
    if len(points) <= _EXACT_UP_TO * centres:
        return projection, solve_exactly(projected, penalty)
    return projection, solve_on_centres(projected, centres, penalty)


def _normalised(projection: np.ndarray, points: Points, bandwidth: float) -> np.ndarray:
    """Scaled so that two typical rows lie 1 / bandwidth apart."""
    typical = np.sqrt(2 * project(points.X[:_ROWS_FOR_SCALE], projection).var(axis=0).sum())
    return (projection / (bandwidth * typical or 1)).astype(np.float32)


def _stretch(gradients: np.ndarray, diagonal: bool) -> np.ndarray:
    """The square root of the gradients' average outer product."""
    gradients = gradients.astype(np.float64)
    if diagonal:
        return np.sqrt(np.mean(gradients**2, axis=0))
    strengths, directions = np.linalg.eigh(gradients.T @ gradients)
    kept = strengths > 1e-5 * strengths[-1]
    return directions[:, kept] * np.sqrt(strengths[kept] / strengths[-1])


def _calibration(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The slope and shifts that turn fitted indicators into log-odds."""
    binary = scores.shape[1] == 1
    scores = np.hstack([0 * scores, scores - 0.5]) if binary else scores
    truth = np.eye(scores.shape[1])[y]
    start, pulls = np.r_[5.0, 0 * truth[0]], np.r_[0.02, np.ones(scores.shape[1])]

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(point[0] * scores + point[1:], axis=1)
        errors = (np.exp(logs) - truth) * weights[:, None]
        loss = pulls @ (point - start) ** 2 / 2 - (logs * truth).sum(axis=1) @ weights
        return loss, np.r_[np.vdot(errors, scores), errors.sum(axis=0)] + pulls * (point - start)

    slope, *shifts = minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"maxiter": 25}
    ).x
    return slope, np.array([shifts[1] - shifts[0] - slope / 2] if binary else shifts)
