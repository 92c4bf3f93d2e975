"""Sample weights reach everything that learns or scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, make_scorer, median_absolute_error
from sklearn.model_selection import KFold

import search_spaces
from automl_ens import Family, TimeFolds
from tests.cases.helpers import prepared, quick
from tests.tables import mixed_table

WEIGHTS = np.random.default_rng(0).choice([0, 0.5, 1, 4], 300)


@pytest.mark.parametrize("metric", ["log_loss", "f1"])
def test_the_labels_of_rows_that_weigh_nothing_change_nothing(metric):
    X, y = mixed_table()
    families = [Family("lightgbm", {"view": "rich"}), "linear", "knn"]
    model = quick(families=families, max_trials=3, metric=metric)
    results = []
    for labels in (y, np.where(WEIGHTS > 0, y, 1 - y)):
        model.fit(X, labels, sample_weight=WEIGHTS)
        results.append([model.cv_score_, model.predict_proba(X), model.predict(X), model.best_params_])
    np.testing.assert_equal(*results)


def test_wild_values_that_weigh_nothing_change_neither_predictions_nor_intervals():
    X, y = mixed_table("regression")
    model = quick(families=["lightgbm"], cv=KFold(3))
    clean, wild = (model.fit(X, v, WEIGHTS).predict_interval(X) for v in (y, np.where(WEIGHTS > 0, y, -1e12)))
    np.testing.assert_allclose(wild, clean)


@pytest.mark.parametrize("family", search_spaces.FAMILIES)
def test_every_family_follows_the_heavier_rows(family):
    random = np.random.default_rng(0)
    X, heavy = pd.DataFrame({"x": random.uniform(-1, 1, 200)}), random.random(200) < 0.4
    y = np.where(heavy, X.x, -X.x)
    shared_leaves = (
        Family(family, {"min_samples_leaf": 5}) if "forest" in family or "extra" in family else family
    )
    model = quick(families=[shared_leaves], cv=2).fit(X, y, sample_weight=np.where(heavy, 30, 1))
    (said,) = model.predict_members(X).values()
    assert np.corrcoef(said, X.x)[0, 1] > 0.5


@pytest.mark.parametrize(
    ("task", "metric", "oracle"),
    [
        ("multiclass", "log_loss", log_loss),
        ("regression", make_scorer(median_absolute_error, greater_is_better=False), median_absolute_error),
    ],
)
def test_scores_are_weighted(task, metric, oracle):
    X, y = mixed_table(task)
    model = quick(metric=metric).fit(X, y, sample_weight=WEIGHTS)
    (member,) = model.member_oof_.values()
    assert model.cv_score_ == pytest.approx(
        oracle(y, model.oof_predictions_, sample_weight=WEIGHTS), rel=0.01
    )
    assert model.leaderboard_.score[0] == pytest.approx(oracle(y, member, sample_weight=WEIGHTS), rel=0.01)


def test_the_scale_of_the_weights_does_not_matter():
    X, y = mixed_table()
    small, large = (quick().fit(X, y, WEIGHTS * scale).predict_proba(X) for scale in (1e-9, 1e9))
    np.testing.assert_allclose(small, large, atol=1e-4)


def test_a_few_weighted_rows_are_spread_over_all_folds():
    weights = np.arange(300) < 10
    folds = prepared(*mixed_table(), sample_weight=weights).problem.goal.splits.folds
    assert [weights[valid].sum() for _, valid in folds] == [2] * 5


def test_old_rows_that_weigh_nothing_cost_only_their_folds():
    X, y = mixed_table("regression")
    model = quick(cv=TimeFolds("day")).fit(X.assign(day=np.arange(300)), y, np.arange(300) >= 110)
    assert [valid.min() for _, valid in model.folds_] == [150, 200, 250]
    assert model.cv_score_ < y.std()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1] * 299 + [-1], "-1 at row 299"),
        ([np.nan] + [1] * 299, "nan at row 0"),
        (["heavy"] * 300, "'heavy' at row 0"),
        ([0] * 300, "Every sample_weight is zero"),
        ([1] * 5, "sample_weight has 5"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(*mixed_table(), sample_weight=weights)
