import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, softmax

from automl_ens.ensemble import stacking
from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.judging import build_ensemble
from automl_ens.ensemble.slimming import slim
from automl_ens.model.combiners import Blend
from automl_ens.problem.problem import make_problem, settle_task
from automl_ens.problem.splits import Splits, make_splits

KINDS = [
    ("binary", "log_loss"),
    ("multiclass", "log_loss"),
    ("regression", "rmse"),
    ("regression", "pinball@0.8"),
]


def evidence_of(task, metric, noises, rows=3_000, seed=0, signal=1.0):
    """Each candidate sees the true log-odds or value through noise of its own."""
    random = np.random.default_rng(seed)
    truth = signal * random.normal(size=(rows, 3 if task == "multiclass" else 1))
    seen = truth + np.array(noises)[:, None, None] * random.normal(size=(len(noises), *truth.shape))
    y, predictions = {
        "binary": ((random.random(rows) < expit(2 * truth[:, 0])).astype(int), expit(2 * seen)),
        "multiclass": (
            (2 * truth + random.gumbel(size=truth.shape)).argmax(axis=1),
            softmax(2 * seen, axis=2),
        ),
        "regression": (truth[:, 0] + random.normal(0, 0.3, rows), seen),
    }[task]
    y, weights = pd.Series(y), random.uniform(0.5, 1.5, rows)
    target, metric = settle_task(y, weights, task, metric)
    splits = make_splits(5, Splits(np.zeros(rows, int), None, None, 0), pd.DataFrame(y), y.to_numpy(), None)
    problem = make_problem(y, weights, target, metric, splits)
    return Evidence(problem, np.arange(rows), predictions.astype(np.float32), np.full(len(noises), 100.0))


@pytest.mark.parametrize(("task", "metric"), KINDS)
def test_with_many_rows_the_stack_reaches_a_general_optimisers_loss(task, metric):
    evidence = evidence_of(task, metric, [0.4, 0.6, 0.8, 3.0], rows=20_000)
    width = evidence.predictions.shape[2]

    def loss(point):
        return evidence.loss(Blend(point[:4], point[4:], task != "regression").combine(evidence.predictions))

    oracle = minimize(
        loss, np.r_[np.full(4, 0.2), np.zeros(width)], bounds=[(0, None)] * 4 + [(None, None)] * width
    )
    chosen, blend = stacking.stack(evidence, choose=False)
    assert evidence.loss(blend.combine(evidence.predictions[chosen])) == pytest.approx(oracle.fun, rel=1e-3)
    assert blend.weights.min() >= 0


@pytest.mark.parametrize(("task", "metric"), KINDS)
@pytest.mark.parametrize("method", ["auto", "stack", "greedy", "mean"])
def test_an_ensemble_leaves_out_the_useless_and_beats_its_best_member(task, metric, method):
    evidence = evidence_of(task, metric, [0.6, 0.6, 0.7, 30, 30, 30])
    ensemble = build_ensemble(evidence, method)
    assert {0, 1, 2} <= set(ensemble.chosen)
    assert ensemble.combiner.weights[ensemble.chosen > 2].sum() < 0.06
    assert evidence.loss(ensemble.held_out) < 0.97 * evidence.losses.min()


def test_best_is_the_one_candidate_with_the_best_metric():
    ensemble = build_ensemble(evidence_of("binary", "roc_auc", [1.0, 0.3, 1.0]), "best")
    assert ensemble.chosen.tolist() == [1]


@pytest.mark.parametrize("method", ["auto", "greedy", "best"])
def test_choosing_among_many_random_candidates_does_not_flatter_the_score(method):
    scores = []
    for seed in range(8):
        evidence = evidence_of("binary", "roc_auc", [0.2] * 50, rows=200, seed=seed, signal=0)
        scores.append(evidence.problem.score(build_ensemble(evidence, method).held_out, evidence.rows))
    assert np.mean(scores) < 0.54  # the luckiest candidate scores about 0.59


def test_of_two_equal_members_a_far_slower_one_is_left_out():
    evidence = evidence_of("regression", "rmse", [0.5], rows=300)
    twins = Evidence(evidence.problem, evidence.rows, evidence.predictions[[0, 0]], np.array([3e6, 100.0]))
    assert stacking.stack(twins)[0].tolist() == [1]


def test_slimming_keeps_only_what_the_allowed_loss_needs():
    evidence = evidence_of("regression", "rmse", [0.3, 0.3, 2.0, 2.0])
    assert slim(evidence, max_loss=0.02)[0].tolist() == [0, 1]
    assert len(slim(evidence, max_loss=0.5)[0]) == 1


@pytest.mark.parametrize(("signal", "method"), [(0, "mean"), (1, "stack")])
def test_without_a_clear_signal_no_candidate_is_singled_out(signal, method):
    ensemble = build_ensemble(evidence_of("binary", "roc_auc", [0.5] * 20, rows=300, signal=signal), "auto")
    assert ensemble.method == method
    assert (np.ptp(ensemble.combiner.weights) == 0) == (method == "mean")
