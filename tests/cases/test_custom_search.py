"""`Family`, the user's own estimators, and what the search hands back."""

from itertools import product

import lightgbm
import numpy as np
import optuna
import pytest
import xgboost
from optuna.distributions import FloatDistribution, IntDistribution
from scipy import stats
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from automl_ens import AutoEnsemble, Family
from automl_ens.search.spaces import resolve
from tests.cases.helpers import quick
from tests.tables import TASKS, mixed_table

LIBRARIES = {
    "decision_tree": (tree, "DecisionTree{}"),
    "random_forest": (ensemble, "RandomForest{}"),
    "extra_trees": (ensemble, "ExtraTrees{}"),
    "adaboost": (ensemble, "AdaBoost{}"),
    "gbdt": (ensemble, "HistGradientBoosting{}"),
    "xgboost": (xgboost, "XGB{}"),
    "lightgbm": (lightgbm, "LGBM{}"),
    "knn": (neighbors, "KNeighbors{}"),
    "linear": (linear_model, {"Classifier": "LogisticRegression", "Regressor": "Ridge"}),
    "svm": (svm, {"Classifier": "SVC", "Regressor": "SVR"}),
}


def numeric_table(task, rows=150):
    X, y = mixed_table(task, rows)
    X = X[["age", "income"]].fillna(20_000)
    return ((X - X.mean()) / X.std()).to_numpy(), y


def test_a_family_narrows_what_it_names_and_searches_the_rest():
    space = {"max_leaf_nodes": IntDistribution(2, 4), "impute": ["mean", "constant"], "max_depth": 3}
    board = quick(families=[Family("decision_tree", space)], max_trials=10).fit(*mixed_table()).leaderboard_
    tried = {name: {params[name] for params in board.params} for name in board.params[0]}
    assert tried["max_leaf_nodes"] <= {2, 3, 4}
    assert tried["impute"] == {"mean", "constant"}
    assert tried["max_depth"] == {3}
    assert len(tried["min_samples_leaf"]) > 1


@pytest.mark.parametrize("limit", [{"max_trials": 13}, {"max_trials": 13, "time_budget": 600}])
def test_a_grid_runs_each_point_once_unpruned_and_stops(limit):
    grid = {"max_leaf_nodes": [2, 5, 50, None], "max_features": [0.3, 1.0, "sqrt"]}
    board = quick(families=[Family("decision_tree", grid)], **limit).fit(*mixed_table(rows=100)).leaderboard_
    ran = [(params["max_leaf_nodes"], str(params["max_features"])) for params in board.params]
    assert sorted(ran, key=str) == sorted(product([2, 5, 50, None], ["0.3", "1.0", "sqrt"]), key=str)
    assert set(board.state) == {"complete"}


def test_choices_that_optuna_would_confuse_stay_apart():
    (space,) = resolve([Family("decision_tree", {"max_features": [1, 1.0]})], classification=True)
    assert [type(space.resolved(point)["max_features"]) for point in space.points] == [int, float]


def test_a_fixed_point_is_the_librarys_own_model():
    X, y = numeric_table("regression")
    params = {"max_leaf_nodes": 6, "min_samples_leaf": 5}
    model = quick(families=[Family("decision_tree", params | {"view": "native"}, name="small")]).fit(X, y)
    expected = cross_val_predict(tree.DecisionTreeRegressor(**params), X, y, cv=model.folds_)
    np.testing.assert_allclose(model.member_oof_["small_0"], expected, rtol=1e-5)


def test_a_forests_out_of_bag_score_is_on_the_leaderboard():
    X, y = numeric_table("binary")
    params = {"n_estimators": 25, "max_features": 1.0, "min_samples_leaf": 3, "oob_score": True}
    forest = ensemble.RandomForestClassifier(**params, random_state=1)
    model = quick(families=[Family("random_forest", params | {"random_state": 1})]).fit(X, y)
    scores = [forest.fit(X[rows], y[rows], np.ones(len(rows))).oob_score_ for rows, _ in model.folds_]
    assert model.leaderboard_.oob_score[0] == pytest.approx(np.mean(scores))


def test_select_k_keeps_the_best_columns():
    X, y = mixed_table("regression")
    model = quick(families=[Family("decision_tree", {"select_k": 1})]).fit(X, y)
    assert model.feature_importances_.tolist() == [1, 0, 0, 0, 0]


def costly_to_fall_short(y, said):
    weight = np.where(y > said, 20.0, 1.0)
    return weight * (said - y), weight


@pytest.fixture(scope="module")
def own():
    """One fit for all that needs a worker process."""
    X, y = mixed_table("regression")
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), remainder=SimpleImputer())
    families = [
        Family(make_pipeline(columns, linear_model.Ridge()), {"ridge__alpha": [0.5, 5_000]}, name="ridge"),
        Family(ensemble.BaggingRegressor(neighbors.KNeighborsRegressor(), 3), {"estimator__n_neighbors": 9}),
        Family(
            "xgboost",
            {"objective": costly_to_fall_short, "n_estimators": [30], "max_depth": 1, "learning_rate": 0.5},
        ),
    ]
    model = quick(families=families, max_trials=9, ensemble="mean", column_types={"town": "drop"})
    return model.fit(X, y), X, y


def test_a_pipeline_gets_the_raw_table_without_dropped_columns_in_the_same_folds(own):
    model, X, y = own
    assert model.best_params_["ridge"] == {"ridge__alpha": 0.5}
    best = model.leaderboard_.query("family == 'ridge'").trial.iloc[0]
    pipeline = clone(model.families[0].model)
    expected = cross_val_predict(
        pipeline.set_params(ridge__alpha=0.5), X.drop(columns="town"), y, cv=model.folds_
    )
    np.testing.assert_allclose(model.member_oof_[f"ridge_{best}"], expected, rtol=1e-5)
    assert not hasattr(model.families[0].model[-1], "coef_")


def test_own_estimators_join_the_ensemble_and_predict_like_any_other(own):
    model, X, y = own
    members = model.predict_members(X)
    assert sorted(model.leaderboard_.family) == ["BaggingRegressor", "ridge", "ridge", "xgboost"]
    assert all(np.corrcoef(said, y)[0, 1] > 0.6 for said in members.values())
    np.testing.assert_allclose(model.predict(X), np.mean(list(members.values()), axis=0))
    np.testing.assert_allclose(model.predict(X.iloc[0, ::-1].to_dict()), model.predict(X)[:1])


def test_a_custom_objective_is_what_xgboost_minimises(own):
    model, X, y = own
    (said,) = (said for name, said in model.predict_members(X).items() if name.startswith("xgboost"))
    assert np.mean(said > y) > 0.7
    assert model.best_params_["xgboost"]["objective"] is costly_to_fall_short
    assert model.best_params_["xgboost"]["n_estimators"] == 30


def test_a_loaded_model_needs_its_families_again_to_refit(own, tmp_path):
    model, X, y = own
    model.save(tmp_path / "model.aens")
    loaded = AutoEnsemble.load(tmp_path / "model.aens", allow_pickle=True)
    with pytest.raises(ValueError, match=r"set_params\(families=...\)"):
        loaded.refit(X, y)
    assert loaded.set_params(families=model.families, n_jobs=1).refit(X, y).score(X, y) > 0.6


def test_an_own_meta_learner_is_fitted_on_out_of_fold_predictions_and_judged_on_other_rows():
    X, y = mixed_table("regression")
    meta = linear_model.LinearRegression()
    model = quick(families=["linear", "knn"], max_trials=2, ensemble=meta).fit(X, y)
    seen, new = (
        np.column_stack(list(said.values())) for said in (model.member_oof_, model.predict_members(X))
    )
    np.testing.assert_allclose(
        model.oof_predictions_, cross_val_predict(meta, seen, y, cv=model.folds_), rtol=1e-5
    )
    np.testing.assert_allclose(model.predict(X), meta.fit(seen, y).predict(new), rtol=1e-5)


def test_a_meta_learner_that_memorises_gets_no_credit_for_it():
    X, y = mixed_table("multiclass")
    memory = tree.DecisionTreeClassifier()
    model = quick(families=["linear", "knn"], max_trials=2, ensemble=memory).fit(X, y)
    assert model.cv_score_ > min(log_loss(y, said) for said in model.member_oof_.values())


# From 1.10 on, scikit-learn prefers another name for it, which 1.9 lacks.
@pytest.mark.filterwarnings("ignore:'C' was deprecated:FutureWarning")
@pytest.mark.parametrize(
    ("task", "metric", "families"),
    [*product(TASKS, ["auto"], [list(LIBRARIES)]), ("regression", "mae", ["gbdt", "xgboost", "lightgbm"])],
)
def test_each_library_accepts_its_best_params(task, metric, families):
    X, y = numeric_table(task, rows=90)
    y = (y - y.mean()) / y.std() if task == "regression" else y
    kind = "Regressor" if task == "regression" else "Classifier"
    model = quick(families=families, max_trials=len(families), metric=metric, cv=2).fit(X, y)
    for family in families:
        module, name = LIBRARIES[family]
        make = getattr(module, name[kind] if isinstance(name, dict) else name.format(kind))
        one_thread = {"n_jobs": 1} if family in ("xgboost", "lightgbm") else {}
        assert make(**model.best_params_[family], **one_thread).fit(X, y).score(X, y) > 0.3, family


@pytest.mark.parametrize(
    ("family", "rounds", "patience"),
    [
        ("xgboost", "n_estimators", {"early_stopping_rounds": 5}),
        ("gbdt", "max_iter", {"early_stopping": True}),
    ],
)
def test_best_params_hold_the_round_where_it_stopped_and_do_not_stop_again(family, rounds, patience):
    space = {rounds: 500, "learning_rate": 0.3} | patience
    best = quick(families=[Family(family, space)]).fit(*mixed_table()).best_params_[family]
    assert 1 < best[rounds] < 100
    assert not best.get(*patience)
    assert family == "xgboost" or best["early_stopping"] is False


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc"])
def test_studies_hold_each_familys_trials(metric):
    families = [Family("linear", {"C": FloatDistribution(0.001, 1, log=True), "view": "dense"}), "knn"]
    model = quick(families=families, max_trials=6, metric=metric).fit(*mixed_table())
    assert model.studies_.keys() == {"linear", "knn"}
    for family, study in model.studies_.items():
        board = model.leaderboard_[model.leaderboard_.family == family]
        assert isinstance(study, optuna.Study)
        assert len(study.trials) == len(board)
        assert study.best_value == board.score.iloc[0]
        assert study.best_params.items() <= board.params.iloc[0].items()
    assert "C" in model.studies_["linear"].best_params


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"families": ["lightgmb"]}, "Did you mean 'lightgbm'"),
        ({"families": []}, "families is empty"),
        ({"families": [Family("xgboost", {"max_dept": 3})]}, "Did you mean 'max_depth'"),
        ({"families": [Family("lightgbm", {"min_split_gian": 3})]}, "Did you mean 'min_split_gain'"),
        ({"families": [Family(svm.SVC(), {"kernal": "rbf"})]}, "Did you mean 'kernel'"),
        ({"families": [Family("linear", {"impute": ["mean", "medain"]})]}, "Did you mean 'median'"),
        ({"families": [Family("knn", {"select_k": 0})]}, "select_k=0"),
        ({"families": [Family("knn", {"n_neighbors": []})]}, "is empty"),
        ({"families": [Family("knn", [{"n_neighbors": 3}])]}, "Pass a dict"),
        ({"families": [Family("svm", {"C": stats.uniform()})]}, "optuna.distributions"),
        ({"families": [Family("svm", {"C": range(1, 999), "gamma": range(1, 999)})]}, "996,004 points"),
        ({"families": [svm.SVC]}, "estimator instance"),
        ({"families": [svm.SVR()]}, "needs a classifier"),
        ({"ensemble": linear_model.Ridge()}, "needs a classifier"),
        ({"ensemble": "stak"}, "Did you mean 'stack'"),
        ({"task": "regresion"}, "Did you mean 'regression'"),
        ({"max_trials": 0}, "max_trials=0"),
        ({"max_trials": None, "time_budget": None}, "would never end"),
        ({"time_budget": "soon"}, "time_budget='soon'"),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"random_state": -1}, "random_state=-1"),
    ],
)
def test_mistakes_are_refused_before_training(params, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        quick(**params, run_dir=tmp_path / "run").fit(*mixed_table())
    assert not (tmp_path / "run").exists()
