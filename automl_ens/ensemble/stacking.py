"""The meta-learner: non-negative weights on log-odds or values, pulled toward equal, plus a bias."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from automl_ens.ensemble.evidence import Evidence
from automl_ens.model.combiners import Blend
from automl_ens.problem.losses import to_log_odds, to_probabilities

MAX_MEMBERS = 8
# Penalties are in units of the log-likelihood, so they fade as the rows grow.
_PULL_WHILE_CHOOSING = 30.0
_PULL_TO_EQUAL = 30.0
_PULL_OF_BIAS = 20.0
_PRICE_PER_MICROSECOND = 0.02  # of prediction time, for a whole unit of weight
_SMALLEST_SHARE = 0.02


def stack(evidence: Evidence, *, choose: bool = True) -> tuple[np.ndarray, Blend]:
    """The chosen candidates, and their blend."""
    chosen = _choose(evidence) if choose else np.arange(len(evidence.work))
    equal = np.full(len(chosen), 1 / len(chosen))
    weights, bias = _Regression.of(evidence.of(chosen)).solve(equal, equal, _PULL_TO_EQUAL)
    kept = weights > 0 if weights.any() and choose else np.ones(len(chosen), bool)
    return chosen[kept], Blend(weights[kept], bias, on_log_odds=evidence.problem.goal.loss.kind == "log")


def _choose(evidence: Evidence) -> np.ndarray:
    """Those that a regression on all candidates gives a real share: the good ones, and the unlike ones."""
    best = np.argsort(evidence.losses, kind="stable")[:3]
    start = np.bincount(best, minlength=len(evidence.work)) / len(best)
    price = _PRICE_PER_MICROSECOND * evidence.work / 1000
    weights, _ = _Regression.of(evidence).solve(start, 0 * start, _PULL_WHILE_CHOOSING, price, steps=3)
    order = np.argsort(-weights, kind="stable")[:MAX_MEMBERS]
    return np.sort(order[weights[order] > _SMALLEST_SHARE * weights.sum()]) if weights.any() else best[:1]


@dataclass(frozen=True)
class _Regression:
    """Newton's method, with each step a non-negative least squares problem."""

    evidence: Evidence
    inputs: np.ndarray
    importance: np.ndarray  # per row, scaled so that the summed loss is a log-likelihood

    @classmethod
    def of(cls, evidence: Evidence) -> "_Regression":
        kind, least = evidence.problem.goal.loss.kind, max(evidence.losses.min(), 1e-12)
        inputs = (
            to_log_odds(evidence.predictions) if kind == "log" else evidence.predictions.astype(np.float64)
        )
        unit = {"log": 1.0, "squared": 2 * least, "quantile": least}[kind]
        return cls(evidence, inputs, evidence.weights / unit)

    def solve(
        self,
        weights: np.ndarray,
        centre: np.ndarray,
        pull: float,
        price: np.ndarray | float = 0,
        steps: int = 8,
    ) -> tuple[np.ndarray, np.ndarray]:
        count, _, width = self.inputs.shape
        loss = self.evidence.problem.goal.loss
        # The bias comes first, so that eliminating it leaves the weights' own triangle.
        point, prior = np.r_[np.zeros(width), weights], np.r_[np.zeros(width), centre]
        pulls, prices = (
            np.r_[np.full(width, _PULL_OF_BIAS), np.full(count, pull)],
            np.r_[np.zeros(width), price + 0 * weights],
        )

        def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
            blended = np.tensordot(point[width:].astype(self.inputs.dtype), self.inputs, 1) + point[:width]
            said = to_probabilities(blended) if loss.kind == "log" else blended
            penalty = pulls @ (point - prior) ** 2 / 2 + prices @ point
            return loss.per_row(self.evidence.y, said) @ self.importance + penalty, said

        value, said = evaluate(point)
        for _ in range({"log": steps, "squared": 1, "quantile": 3 * steps}[loss.kind]):
            gradient, hessian = self._derivatives(said)
            hessian += np.diag(pulls + 1e-6 * hessian.diagonal())
            step = _bounded_step(gradient + pulls * (point - prior) + prices, hessian, point, width)
            for length in (1, 0.3, 0.05):
                if (tried := evaluate(point + length * step))[0] < value:
                    break
            else:
                break
            point, gain, (value, said) = point + length * step, value - tried[0], tried
            if gain < 0.02:
                break
        return np.where(point[width:] > 1e-9, point[width:], 0), point[:width]

    def _derivatives(self, said: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y, loss, importance = self.evidence.y, self.evidence.problem.goal.loss, self.importance[:, None]
        count, _, width = self.inputs.shape
        slope = said - (y[:, None] if width == 1 else y[:, None] == np.arange(width))
        if loss.kind == "log":
            curvature = said * (1 - said) if width == 1 else said
        elif loss.kind == "squared":
            slope, curvature = 2 * slope, np.full_like(slope, 2)
        else:  # the parabola that touches the pinball loss from above
            slope, curvature = (
                (slope > 0) - loss.quantile,
                0.5 / np.maximum(np.abs(slope), 0.2 * np.abs(slope).mean() + 1e-9),
            )
        slope, curvature = (np.asarray(importance * part, self.inputs.dtype) for part in (slope, curvature))
        inputs = self.inputs
        of_bias = np.diag(curvature.sum(axis=0, dtype=np.float64))
        if width > 1:  # a softmax ignores what all classes share
            inputs = inputs - np.einsum("mro,ro->mr", inputs, said.astype(inputs.dtype))[:, :, None]
            of_bias -= said.T @ (importance * said)
        flat, bent = inputs.reshape(count, -1), inputs * curvature
        mixed = bent.sum(axis=1, dtype=np.float64)
        hessian = np.block([[of_bias, mixed.T], [mixed, bent.reshape(count, -1) @ flat.T]])
        return np.r_[slope.sum(axis=0, dtype=np.float64), flat @ slope.ravel()], hessian


def _bounded_step(gradient: np.ndarray, hessian: np.ndarray, point: np.ndarray, free: int) -> np.ndarray:
    """The step to a quadratic's minimum, where only the first `free` coordinates may be negative."""
    upper = cholesky(hessian, check_finite=False)
    target = upper @ point - solve_triangular(upper, gradient, trans="T", check_finite=False)
    bounded = nnls(upper[free:, free:], target[free:])[0]
    unbounded = solve_triangular(
        upper[:free, :free], target[:free] - upper[:free, free:] @ bounded, check_finite=False
    )
    return np.r_[unbounded, bounded] - point
