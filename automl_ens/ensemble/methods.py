"""The ways to choose and combine members. Each gives the chosen candidates and their combiner."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.stacking import MAX_MEMBERS, stack
from automl_ens.model.combiners import Blend, Combiner, OwnMetaLearner, side_by_side
from automl_ens.predictors.foreign import fit_foreign

Method = Callable[[Evidence], tuple[np.ndarray, Combiner]]

_GREEDY_STEPS = 20
_FEW = 5  # with no more candidates than this, a vote takes them all: the user picked them


def _vote(weights: np.ndarray) -> Blend:
    return Blend(weights / weights.sum(), np.zeros(1))


def best(evidence: Evidence) -> tuple[np.ndarray, Combiner]:
    verdicts = [evidence.verdict(prediction) for prediction in evidence.predictions]
    return np.array([verdicts.index(min(verdicts))]), _vote(np.ones(1))


def _shortlist(evidence: Evidence) -> np.ndarray:
    return np.arange(len(evidence.work)) if len(evidence.work) <= _FEW else stack(evidence)[0]


def mean(evidence: Evidence) -> tuple[np.ndarray, Combiner]:
    chosen = _shortlist(evidence)
    return chosen, _vote(np.ones(len(chosen)))


def greedy(evidence: Evidence) -> tuple[np.ndarray, Combiner]:
    """Caruana's selection with replacement, on the metric itself."""
    shortlist = np.union1d(_shortlist(evidence), best(evidence)[0])
    votes, total = np.zeros(len(evidence.work)), np.zeros(evidence.predictions.shape[1:])
    history = []
    for count in range(1, _GREEDY_STEPS + 1):
        verdict, pick = min(
            (evidence.verdict((total + evidence.predictions[at]) / count), at) for at in shortlist
        )
        votes[pick] += 1
        total += evidence.predictions[pick]
        history.append((verdict, count, votes.copy()))
    votes = min(history)[2]
    return np.flatnonzero(votes), _vote(votes[votes > 0])


def unselected(evidence: Evidence) -> tuple[np.ndarray, Combiner]:
    """The earliest candidates, which no score had a hand in, with one weight between them."""
    chosen, on_log_odds = np.arange(MAX_MEMBERS), evidence.problem.goal.loss.kind == "log"
    equal = np.full(len(chosen), 1 / len(chosen))
    average = Blend(equal, np.zeros(1), on_log_odds).combine(evidence.predictions[chosen])
    calibration = stack(replace(evidence, predictions=average[None], work=np.zeros(1)), choose=False)[1]
    return chosen, replace(calibration, weights=equal * calibration.weights)


def _own(estimator: Any, evidence: Evidence) -> tuple[np.ndarray, Combiner]:
    from sklearn.base import clone

    chosen, goal = _shortlist(evidence), evidence.problem.goal
    center, scale, n_classes = goal.target.center, goal.target.scale, goal.target.n_classes
    if n_classes and len(np.unique(evidence.y)) < n_classes:
        return mean(evidence)  # it would have no column for the absent class
    X = side_by_side(evidence.predictions[chosen]) * scale + center
    y = evidence.y if n_classes else evidence.y * scale + center
    fitted = fit_foreign(clone(estimator), X, y, evidence.weights, n_classes, goal.splits.seed)
    return chosen, OwnMetaLearner(fitted, np.ones(len(chosen)), center, scale)


METHODS: dict[str, Method] = {"stack": stack, "greedy": greedy, "mean": mean, "best": best}


def method_for(ensemble: Any) -> tuple[str, Method]:
    if isinstance(ensemble, str):
        return ensemble, METHODS[ensemble]
    return type(ensemble).__name__, partial(_own, ensemble)
