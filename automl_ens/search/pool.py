"""The candidates that the ensemble can still use, and a running stack of them."""

import math

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.stacking import MAX_MEMBERS, stack
from automl_ens.problem.losses import standard_error
from automl_ens.problem.problem import Problem

_CAPACITY, _MOST_BYTES = 50, 400e6
_TRIAL_SHARE = 0.1  # that a newcomer is given in a blend, to see whether it helps
_STANDARD_ERRORS = 1.5


@stored
class Candidate:
    number: int
    family: str
    prediction: np.ndarray  # out of fold
    loss: float
    error: float
    work: float
    gains: dict[int, float]


class Pool:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.rows = problem, problem.goal.splits.validated()
        self.candidates: dict[int, Candidate] = {}
        self.capacity = int(
            np.clip(
                _MOST_BYTES / (4 * len(self.rows) * problem.goal.target.width), 2 * MAX_MEMBERS, _CAPACITY
            )
        )
        self.weights: dict[int, float] = {}  # of the running stack's members
        self.shares: dict[str, float] = {}  # of its families
        self._blended: np.ndarray | None = None
        self._leader: Candidate | None = None

    def evidence(self, before: float = math.inf) -> tuple[list[Candidate], Evidence]:
        listed = [candidate for number, candidate in sorted(self.candidates.items()) if number < before]
        predictions = np.stack([candidate.prediction for candidate in listed])
        return listed, Evidence(self.problem, self.rows, predictions, np.array([c.work for c in listed]))

    def refresh(self, before: float = math.inf) -> list[int]:
        """Stack the trials numbered below `before`, and evict those beyond capacity. Gives the evicted."""
        listed = self._restack(before)
        evicted = (
            self._least_useful(listed)[: len(listed) - self.capacity] if len(listed) > self.capacity else []
        )
        for number in evicted:
            del self.candidates[number]
        if (
            evicted and before < math.inf
        ):  # a resumed search sees only the survivors, and must get the same stack
            self._restack(before)
        return evicted

    def _restack(self, before: float) -> list[Candidate]:
        if not any(number < before for number in self.candidates):
            return []
        listed, evidence = self.evidence(before)
        chosen, blend = stack(evidence.enough())
        self._blended = blend.combine(evidence.predictions[chosen])
        self._leader = min(listed, key=lambda candidate: candidate.loss)
        self.weights = {
            listed[at].number: weight / (blend.weights.sum() or 1)
            for at, weight in zip(chosen, blend.weights, strict=True)
        }
        self.shares = {
            c.family: sum(self.weights.get(kin.number, 0) for kin in listed if kin.family == c.family)
            for c in listed
        }
        return listed

    def _least_useful(self, listed: list[Candidate]) -> list[int]:
        by_loss = sorted(listed, key=lambda candidate: -candidate.loss)
        best_of_family = {candidate.family: candidate.number for candidate in by_loss}
        safe = {
            *self.weights,
            *(candidate.number for candidate in listed[: self.capacity // 6]),  # `unselected` needs them all
            *best_of_family.values(),
            min(listed, key=lambda candidate: candidate.error).number,
        }
        return [candidate.number for candidate in by_loss if candidate.number not in safe]

    def verdict(self, rows: np.ndarray, prediction: np.ndarray) -> float | None:
        """From a trial's first folds: its likely loss if it is clearly behind and adds nothing."""
        goal, at = self.problem.goal, np.searchsorted(self.rows, rows)
        if self._leader is None or self._blended is None or not goal.weights[rows].any():
            return None
        y, weights = goal.y[rows], goal.weights[rows] / goal.weights[rows].sum()
        own, leader = (goal.loss.per_row(y, said) for said in (prediction, self._leader.prediction[at]))
        gap = weights @ (own - leader)
        if gap <= _STANDARD_ERRORS * standard_error(own - leader, weights):
            return None
        blended = self._blended[at]
        if (
            weights
            @ (
                goal.loss.per_row(y, blended + _TRIAL_SHARE * (prediction - blended))
                - goal.loss.per_row(y, blended)
            )
            < 0
        ):
            return None
        return float(self._leader.loss + gap)
