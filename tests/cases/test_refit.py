"""`refit` and `compact`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, make_scorer, root_mean_squared_error
from sklearn.tree import DecisionTreeRegressor

from automl_ens import AutoEnsemble, Family
from tests.cases.helpers import quick
from tests.tables import TASKS, mixed_table

FAMILIES = ["lightgbm", "linear", "knn", "decision_tree"]
X, Y = mixed_table("regression", rows=400)
X_TEST, Y_TEST = mixed_table("regression", rows=2_000, seed=1)


@pytest.fixture(scope="module")
def model():
    return quick(families=FAMILIES, max_trials=4, ensemble="mean").fit(X, Y)


def test_a_member_is_trained_once_on_all_the_new_rows():
    params = {"max_leaf_nodes": 8, "min_samples_leaf": 5}
    old, new = X[["age", "noise"]], X_TEST[["age", "noise"]] * 2
    fitted = quick(families=[Family("decision_tree", params | {"view": "native"})], ensemble="best").fit(
        old, Y
    )
    expected = DecisionTreeRegressor(**params).fit(new, Y_TEST + 50).predict(new)
    np.testing.assert_allclose(fitted.refit(new, Y_TEST + 50).predict(new), expected, rtol=1e-5)


def test_refit_keeps_the_members_and_leaves_the_original_alone(model):
    before = model.predict(X)
    refitted = model.refit(X_TEST, Y_TEST)
    np.testing.assert_array_equal(model.predict(X), before)
    assert refitted.predict_members(X).keys() == model.member_oof_.keys()
    assert refitted.leaderboard_.weight.tolist() == model.leaderboard_.weight.tolist()
    assert refitted.score(X, Y) > model.score(X_TEST, Y_TEST)
    assert not hasattr(refitted, "oof_predictions_")


@pytest.mark.parametrize("task", TASKS)
def test_every_family_refits(task):
    (X, y), (X_new, y_new) = mixed_table(task, rows=80), mixed_table(task, rows=150, seed=1)
    for families in (
        ["xgboost", "gbdt", "kernel", "svm", "adaboost"],
        ["mlp", "extra_trees", "random_forest", "lightgbm"],
    ):
        fitted = quick(families=families, max_trials=len(families), ensemble="mean", cv=2).fit(X, y)
        members = fitted.refit(X_new, y_new).predict_members(X_new)
        assert len(members) == len(families)
        for name, said in members.items():
            assert np.corrcoef(said if said.ndim == 1 else said @ fitted.classes_, y_new)[0, 1] > 0.6, name


def test_refit_learns_new_categories_and_keeps_what_each_column_was():
    def table(shops, days):
        return pd.DataFrame({"shop": shops * 20, "day": days * 20}), np.tile([1.5, 20, 7], 20)

    old, y = table([1, 2, 3], ["25/01/2020"] * 2 + ["26/01/2020"])
    fitted = quick(families=["decision_tree"], task="regression", ensemble="best")
    fitted.fit(old.astype({"shop": "category"}), y)
    new, y = table([7, 8, 9], ["01/02/2020"] * 2 + ["03/02/2020"])
    refitted = fitted.refit(new, y)
    assert refitted.columns_.equals(fitted.columns_)
    np.testing.assert_allclose(
        refitted.predict(new.assign(day=["2020-02-01"] * 2 + ["2020-02-03"] * 58)[:3]), y[:3]
    )


def test_refit_takes_weights_and_a_missing_class_but_not_a_new_one():
    X, y = mixed_table("multiclass")
    fitted = quick(ensemble="best").fit(X, y)
    assert fitted.refit(X, y, sample_weight=y != 1).predict_proba(X)[:, 1].max() < 0.01
    with pytest.raises(ValueError, match="y holds 3, which is not one of the model's classes"):
        fitted.refit(X, y + 1)
    with pytest.raises(ValueError, match=r"lacks the column.* 'age'"):
        fitted.refit(X.drop(columns="age"), y)


def test_compact_drops_members_and_stays_within_the_loss(model):
    small = model.compact(X, Y, max_loss=0.05)
    assert len(small.predict_members(X)) < len(model.member_oof_)
    assert small.cv_score_ < 1.05 * model.cv_score_
    errors = [root_mean_squared_error(Y_TEST, each.predict(X_TEST)) for each in (small, model)]
    assert errors[0] < 1.05 * errors[1]


def test_a_generous_loss_leaves_one_member_whose_intervals_still_cover(model):
    tiny = model.compact(X, Y, max_loss=10)
    low, high = tiny.predict_interval(X_TEST).T
    assert len(tiny.leaderboard_) == 1
    assert np.mean((low <= Y_TEST) & (high >= Y_TEST)) == pytest.approx(0.9, abs=0.05)


def test_compact_needs_a_custom_metric_again_after_loading(tmp_path):
    X, y = mixed_table()
    metric = make_scorer(f1_score)
    quick(families=["linear", "knn"], max_trials=2, metric=metric).fit(X, y).save(tmp_path / "model.aens")
    loaded = AutoEnsemble.load(tmp_path / "model.aens")
    with pytest.raises(ValueError, match=r"needs metric f1_score.*set_params\(metric=...\)"):
        loaded.compact(X, y)
    assert loaded.set_params(metric=metric).compact(X, y).cv_score_ == pytest.approx(
        loaded.cv_score_, abs=0.04
    )


def test_bad_calls_to_compact_are_refused(model):
    with pytest.raises(ValueError, match="max_loss=-1"):
        model.compact(X, Y, max_loss=-1)
    with pytest.raises(ValueError, match="Call it on the original"):
        model.refit(X, Y).compact(X, Y)
