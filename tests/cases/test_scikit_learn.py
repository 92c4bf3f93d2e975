"""The estimators inside scikit-learn's own tools."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import make_scorer, median_absolute_error
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from automl_ens import AutoEnsemble, AutoEnsembleClassifier, AutoEnsembleRegressor, Family, TimeFolds
from tests.cases.helpers import quick
from tests.tables import mixed_table

_WEIGHTS = "A row that is repeated changes the folds, and one that weighs more does not."
BY_DESIGN = {
    "check_sample_weight_equivalence_on_dense_data": _WEIGHTS,
    "check_sample_weight_equivalence_on_sparse_data": _WEIGHTS,
    "check_supervised_y_2d": "A y of one column is a normal input, and gets no warning.",
}


@pytest.mark.filterwarnings("ignore::automl_ens.AutoEnsembleWarning")
@parametrize_with_checks(
    [quick(kind, families=["linear"], cv=2) for kind in (AutoEnsembleClassifier, AutoEnsembleRegressor)],
    expected_failed_checks=lambda _: BY_DESIGN,
    xfail_strict=True,
)
def test_the_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("params", "kinds"),
    [
        ({}, (False, False)),
        ({"task": "binary"}, (True, False)),
        ({"metric": "mae"}, (False, True)),
        ({"metric": "precision"}, (True, False)),
        ({"metric": "misspelt"}, (False, False)),
    ],
)
def test_the_kind_of_task_is_known_as_early_as_it_can_be(params, kinds):
    assert (is_classifier(AutoEnsemble(**params)), is_regressor(AutoEnsemble(**params))) == kinds


def test_a_fixed_kind_refuses_the_other(tmp_path):
    X, y = mixed_table("regression")
    with pytest.raises(ValueError, match="does not suit"):
        quick(AutoEnsembleClassifier, task="regression").fit(X, y)
    quick().fit(X, y).save(tmp_path / "model.aens")
    assert not hasattr(AutoEnsemble.load(tmp_path / "model.aens"), "predict_proba")
    with pytest.raises(ValueError, match="holds a regression model"):
        AutoEnsembleClassifier.load(tmp_path / "model.aens")


def test_a_clone_is_unfitted_and_fits_the_same_and_a_pickle_predicts_the_same():
    X, y = mixed_table()
    model = quick(families=[Family("lightgbm", {"num_leaves": [4]})], cv=TimeFolds("age", 2)).fit(X, y)
    twin, expected = clone(model), model.predict_proba(X)
    assert twin.get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        twin.predict(X)
    np.testing.assert_array_equal(twin.fit(X, y).predict_proba(X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)
    assert "AutoEnsemble" in model._repr_html_()


def test_it_ends_a_pipeline():
    X, y = mixed_table()
    pipeline = make_pipeline(FunctionTransformer(lambda X: X.drop(columns="noise")), quick())
    weights, fewer = np.arange(300), X.drop(columns="noise")
    pipeline.fit(X, y, autoensemble__sample_weight=weights)
    np.testing.assert_array_equal(
        pipeline.predict_proba(X), quick().fit(fewer, y, weights).predict_proba(fewer)
    )


def test_cross_val_score_gives_the_same_scores_in_two_processes():
    X, y = mixed_table()
    alone, parallel = (cross_val_score(quick(), X, y, cv=2, scoring="roc_auc", n_jobs=n) for n in (1, 2))
    assert alone.min() > 0.8
    np.testing.assert_allclose(parallel, alone)


def test_grid_search_finds_the_better_setting():
    X, y = mixed_table("regression")
    stump = [Family("decision_tree", {"max_leaf_nodes": 2})]
    search = GridSearchCV(quick(AutoEnsembleRegressor), {"families": [stump, ["linear"]]}, cv=2).fit(X, y)
    assert search.best_params_ == {"families": ["linear"]}


def test_weights_and_groups_are_routed():
    X, y = mixed_table("regression")
    weights, groups = 1.0 + np.arange(300) % 4, np.arange(300) // 10
    metric = make_scorer(median_absolute_error, greater_is_better=False)
    with sklearn.config_context(enable_metadata_routing=True):
        model = quick(metric=metric).set_fit_request(sample_weight=True, groups=True)
        found = cross_validate(
            model.set_score_request(sample_weight=True),
            X,
            y,
            cv=GroupKFold(2),
            params={"sample_weight": weights, "groups": groups},
            return_estimator=True,
            return_indices=True,
        )
    train, test = found["indices"]["train"][0], found["indices"]["test"][0]
    direct = quick(metric=metric).fit(X.iloc[train], y[train], weights[train], groups[train])
    assert found["estimator"][0].cv_score_ == direct.cv_score_
    assert found["test_score"][0] == direct.score(X.iloc[test], y[test], weights[test])


def test_permutation_importance_ranks_the_columns():
    X, y = mixed_table()
    found = permutation_importance(quick().fit(X, y), X, y, scoring="roc_auc", n_repeats=2, random_state=0)
    assert X.columns[found.importances_mean.argsort()[[0, -1]]].tolist() == ["noise", "age"]


def test_partial_dependence_shows_the_true_effects():
    X, y = mixed_table("regression", rows=600)
    X["colour"] = X.colour.fillna("blue")
    model = quick().fit(X, y)
    age = partial_dependence(model, X, ["age"], grid_resolution=5)
    assert np.polyfit(age.grid_values[0], age.average[0], 1)[0] == pytest.approx(10 / 7, rel=0.15)
    colour = partial_dependence(model, X, ["colour"], categorical_features=["colour"])
    effect = dict(zip(colour.grid_values[0], colour.average[0], strict=True))
    assert effect["red"] - effect["green"] == pytest.approx(15, abs=2.5)


def test_the_learning_curve_rises():
    _, _, scores = learning_curve(
        quick(AutoEnsembleRegressor), *mixed_table("regression"), train_sizes=[15, 150], cv=2
    )
    assert scores[0].max() < scores[1].min()
