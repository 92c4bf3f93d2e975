from itertools import islice

import numpy as np
import pytest
from optuna.distributions import FloatDistribution

from automl_ens import Family
from automl_ens.features.schema import read_schema
from automl_ens.features.views import View
from automl_ens.learners.folds import FoldResult
from automl_ens.learners.lesson import Trained
from automl_ens.model.findings import COMPLETE, Trial
from automl_ens.predictors.adapters import Rescale
from automl_ens.predictors.linear import Constant
from automl_ens.search.attempts import Attempt
from automl_ens.search.costs import Costs
from automl_ens.search.effort import hastened, stretched
from automl_ens.search.pool import Candidate, Pool
from automl_ens.search.proposals import Proposal, Proposer
from automl_ens.search.spaces import resolve
from tests.ensemble.test_stacking import evidence_of
from tests.tables import mixed_table


@pytest.fixture(scope="module")
def evidence():
    return evidence_of("regression", "rmse", [0.3, 0.5, 0.5, 2.0], rows=20_000)


@pytest.fixture
def costs(evidence):
    return Costs(read_schema(mixed_table(rows=20_000)[0])[1], evidence.problem.goal)


def first_point(family):
    (space,) = resolve([family], classification=False)
    return Proposal(space, space.fixed | space.defaults)


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "mlp", "kernel", "extra_trees"])
def test_a_trial_is_sized_to_the_time(costs, family):
    proposal = first_point(family)
    whole = costs.as_proposed(proposal).likely_seconds
    assert (
        hastened(costs, costs.as_proposed(proposal), 2 * whole, 4 * whole, may_sample=False).params
        == proposal.params
    )
    quicker = hastened(costs, costs.as_proposed(proposal), whole / 4, whole, may_sample=False)
    assert quicker.likely_seconds < 0.6 * whole
    assert quicker.max_rows is None
    assert hastened(costs, costs.as_proposed(proposal), whole / 1e3, whole / 1e3, may_sample=False) is None
    assert (
        hastened(costs, costs.as_proposed(proposal), whole / 1e3, whole / 1e3, may_sample=True).max_rows
        <= 2_000
    )


@pytest.mark.parametrize("family", ["lightgbm", "mlp", "extra_trees"])
def test_spare_time_stretches_a_trial_by_a_bounded_factor(costs, family):
    plan = costs.as_proposed(first_point(family))
    assert 1.6 < stretched(costs, plan, 2 * plan.likely_seconds).likely_seconds / plan.likely_seconds <= 2
    assert 3 < stretched(costs, plan, 1e9).likely_seconds / plan.likely_seconds < 4.1


def test_what_the_user_fixed_is_not_hastened(costs):
    proposal = first_point(Family("lightgbm", {"learning_rate": 0.01}))
    assert (
        hastened(costs, costs.as_proposed(proposal), 1e-3, 1e3, may_sample=False).params["learning_rate"]
        == 0.01
    )


def test_measured_costs_correct_the_estimate(costs):
    for _ in range(20):
        costs.observe("mlp", 5.0)
    plan = costs.as_proposed(first_point("mlp"))
    assert plan.likely_seconds == pytest.approx(5 * plan.expected_seconds, rel=0.05)


def test_a_grid_offers_its_later_points_too_and_they_are_not_hastened(evidence, costs):
    spaces = resolve([Family("lightgbm", {"num_leaves": [4, 400, 8]})], False)
    proposer = Proposer(spaces, evidence.problem.metric, 0, has_words=False, skewed=False, all_first=True)
    offered = [*islice(proposer.proposals(0, {}), 3)]
    assert [proposal.params["num_leaves"] for proposal in offered] == [4, 400, 8]
    assert (
        hastened(costs, costs.as_proposed(offered[1]), 1e-3, 1e3, may_sample=False).params
        == offered[1].params
    )


def run_proposer(families, evidence, shares, loss, count):
    proposer = Proposer(
        resolve(families, False), evidence.problem.metric, 0, has_words=False, skewed=False, all_first=True
    )
    tried = []
    for number in range(count):
        proposal = next(proposer.proposals(number, shares))
        proposer.started(proposal.space.name, proposal.point, 1.0)
        proposer.learn(
            Trial(
                number,
                proposal.space.name,
                proposal.params,
                proposal.point,
                COMPLETE,
                loss=loss(proposal.params),
            )
        )
        tried.append(proposal)
    return tried


def test_time_goes_to_the_families_that_the_ensemble_uses(evidence):
    tried = run_proposer(["svm", "knn", "gbdt"], evidence, {"svm": 0.75, "knn": 0.25}, lambda params: 1.0, 60)
    counts = {name: sum(proposal.space.name == name for proposal in tried) for name in ("svm", "knn", "gbdt")}
    assert counts["svm"] > 2 * counts["knn"] > 6 * counts["gbdt"] > 0
    assert len({proposal.point for proposal in tried}) == 60


def test_optuna_closes_in_on_the_best_value(evidence):
    family = Family("svm", {"C": FloatDistribution(0, 100), "gamma": "scale", "view": "dense"})
    tried = run_proposer([family], evidence, {}, lambda params: abs(params["C"] - 80), 50)
    assert np.median([abs(proposal.params["C"] - 80) for proposal in tried[-20:]]) < 10  # at random: 30


def pool_of(evidence, members):
    pool = Pool(evidence.problem)
    for number, at in enumerate(members):
        loss = evidence.losses[at]
        pool.candidates[number] = Candidate(number, "family", evidence.predictions[at], loss, loss, 1.0, {})
    return pool


def test_pruning_spares_a_weak_trial_that_adds_something(evidence):
    pool, rows = pool_of(evidence, [0]), evidence.rows[:4_000]
    pool.refresh()
    assert pool.verdict(rows, evidence.predictions[1, rows]) is None
    assert pool.verdict(rows, evidence.predictions[3, rows]) == pytest.approx(evidence.losses[3], rel=0.1)


def test_eviction_keeps_what_the_stack_uses(evidence):
    pool = pool_of(evidence, [3, 0, 3, 1, 3, 2])
    pool.capacity = 3
    assert set(pool.refresh()) <= {0, 2, 4}
    assert {1, 3, 5} <= pool.candidates.keys()
    assert len(pool.candidates) < 6


def test_each_fold_stops_where_the_other_folds_did_best(evidence, costs):
    attempt, steps = Attempt(0, costs.as_proposed(first_point("lightgbm")), 0, []), [1, 2, 3]
    trained = Trained([Constant(np.array([step])) for step in steps], steps, "n_estimators")
    for place, fold in enumerate(evidence.problem.goal.splits.folds):
        losses = [0.0, 9.0, 9.0] if place == 0 else [1.0, 0.9, 1.0]
        predictions = [np.full((len(fold.valid), 1), step) for step in steps]
        attempt.results[place] = FoldResult(
            "", View([]), Rescale(), trained, losses, predictions, {}, 1.0, 0.0
        )
    bundle = attempt.conclude(evidence.problem)[2]
    assert [fold.predictor.value[0] for fold in bundle.member.folds] == [2, 1, 1, 1, 1]
