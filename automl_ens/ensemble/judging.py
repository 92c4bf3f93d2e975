"""Building the ensemble, and scoring the whole procedure on rows that it did not see."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.methods import Method, method_for, unselected
from automl_ens.ensemble.stacking import MAX_MEMBERS
from automl_ens.ensemble.thresholds import tune_if_it_holds
from automl_ens.model.combiners import Combiner
from automl_ens.model.decisions import Decision
from automl_ens.problem.losses import standard_error
from automl_ens.problem.splits import Fold, OutOfFold
from automl_ens.problem.target import per_class

_STANDARD_ERRORS = 2.0


@dataclass(frozen=True)
class Ensemble:
    method: str
    chosen: np.ndarray
    combiner: Combiner
    held_out: np.ndarray  # each row predicted by an ensemble that was chosen and weighted without it
    decision: Decision | None = None
    labels: np.ndarray | None = None  # held out likewise


def build_ensemble(evidence: Evidence, ensemble: Any) -> Ensemble:
    folds = evidence.problem.goal.splits.meta_folds(evidence.rows)
    automatic = isinstance(ensemble, str) and ensemble == "auto"
    built = cross_validate(evidence, folds, *method_for("stack" if automatic else ensemble))
    if automatic and len(evidence.work) > MAX_MEMBERS and not _beats_a_constant(built, evidence):
        built = cross_validate(evidence, folds, "mean", unselected)
    elif automatic:
        for name in _rivals(built, evidence):
            simpler = cross_validate(evidence, folds, *method_for(name))
            built = simpler if _is_no_worse(simpler, built, evidence) else built
    decision, labels = tune_if_it_holds(evidence.problem, evidence.rows, built.held_out, folds)
    return replace(built, decision=decision, labels=labels)


def cross_validate(evidence: Evidence, folds: list[Fold], name: str, method: Method) -> Ensemble:
    chosen, combiner = method(evidence.enough())
    held_out = OutOfFold(evidence.predictions.shape[1:])
    for train, valid in folds:
        members, fitted = method(evidence.enough(train))
        held_out.add(valid, fitted.combine(evidence.predictions[np.ix_(members, valid)]))
    # The earliest rows in time have nothing before them to choose on, so all candidates get a say.
    unseen = np.flatnonzero(held_out.counts == 0)
    middle = np.median(evidence.predictions[:, unseen], axis=0)
    held_out.add(unseen, per_class(middle + 1e-9) if middle.shape[1] > 1 else middle)
    return Ensemble(name, chosen, combiner, held_out.mean())


def _beats_a_constant(ensemble: Ensemble, evidence: Evidence) -> bool:
    """If not, any choice follows luck, which meta-folds miss: each candidate has learned from them all."""
    goal, y, weights = evidence.problem.goal, evidence.y, evidence.weights / (evidence.weights.sum() or 1)
    constant = np.tile(goal.loss.best_constant(goal.y, goal.weights, goal.target.n_classes), (len(y), 1))
    gains = goal.loss.per_row(y, constant) - goal.loss.per_row(y, ensemble.held_out)
    return bool(weights @ gains > _STANDARD_ERRORS * standard_error(gains, weights))


def _rivals(stacked: Ensemble, evidence: Evidence) -> list[str]:
    if evidence.problem.metric.custom:  # a vote chosen on the metric may serve what the stack's loss does not
        return ["greedy", "best"]
    return ["best"] if evidence.losses.min() <= evidence.loss(stacked.held_out) else []


def _is_no_worse(simpler: Ensemble, richer: Ensemble, evidence: Evidence) -> bool:
    """A metric that counts is too noisy to decide alone, so the smooth loss has to agree."""
    (error, loss), (richer_error, richer_loss) = (
        evidence.verdict(simpler.held_out),
        evidence.verdict(richer.held_out),
    )
    metric = evidence.problem.metric
    decides_alone = metric.custom and metric.reads != "labels"
    return error <= richer_error and (loss <= richer_loss or decides_alone)
