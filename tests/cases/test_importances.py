"""Split gains, credited to the user's own columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from automl_ens import Family
from tests.cases.helpers import quick
from tests.tables import mixed_table


def test_they_are_the_trees_own_by_member_weight():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 3))
    y = X @ [3, 2, 1] + random.normal(size=600)
    trees = Family("decision_tree", {"max_leaf_nodes": [3, 12], "min_samples_leaf": 10, "view": "native"})
    model = quick(families=[trees], max_trials=2, ensemble="stack").fit(X, y)
    expected = np.zeros(3)
    for trial in model.leaderboard_.itertuples():
        tree = DecisionTreeRegressor(max_leaf_nodes=trial.params["max_leaf_nodes"], min_samples_leaf=10)
        per_fold = [tree.fit(X[train], y[train]).feature_importances_ for train, _ in model.folds_]
        expected += trial.weight * np.mean(per_fold, axis=0)
    np.testing.assert_allclose(model.feature_importances_, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("family", "view"), [("lightgbm", "rich"), ("xgboost", "native"), ("gbdt", "encoded")]
)
def test_derived_features_credit_the_column_that_they_came_from(family, view):
    X, _ = mixed_table()
    days = pd.date_range("2020-01-01", periods=300)
    X = X.assign(same=1, day=days.astype(str)).iloc[:, ::-1]
    y = 3.0 * (days.day_of_week >= 5) + 2 * (X.town < "town-k") + X.noise / 100
    model = quick(families=[Family(family, {"view": view, "learning_rate": 0.3})]).fit(X, y)
    shares = pd.Series(model.feature_importances_, model.feature_names_in_)
    assert shares.sum() == pytest.approx(1)
    assert shares.nlargest(2).index.tolist() == ["day", "town"]
    assert shares["same"] == 0


def test_a_tree_outside_the_ensemble_stands_in_when_no_member_has_any():
    X, y = mixed_table("regression")
    model = quick(families=["linear", "decision_tree"], max_trials=2, ensemble="best").fit(X, y)
    assert [name.startswith("linear") for name in model.member_oof_] == [True]
    assert X.columns[model.feature_importances_.argmax()] == "age"
