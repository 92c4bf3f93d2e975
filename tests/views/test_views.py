from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from automl_ens.base.machine import no_warnings
from automl_ens.features import views
from automl_ens.features.schema import read_schema
from automl_ens.features.views import View
from automl_ens.features.views.draft import Draft, Rows
from automl_ens.features.views.encodings import with_counts, with_group_deviations, with_target_encodings
from automl_ens.features.views.keys import as_slots, singles
from automl_ens.features.views.recipes import OPTIONS, Recipe, cook
from automl_ens.features.views.sharing import SharedSteps
from automl_ens.features.views.word_scores import with_word_scores
from automl_ens.problem.goal import Goal
from automl_ens.problem.losses import Loss
from automl_ens.problem.splits import Splits
from automl_ens.problem.target import Target
from tests.tables import mixed_table

ROWS = 400
TOWN, COLOUR, AGE = 4, 3, 0


def rows_of(X, y, weights=None, units=None, times=None):
    splits = Splits(np.zeros(len(y), int), units, times, seed=0)
    goal = Goal(
        Target("regression", ""), y, np.ones(len(y)) if weights is None else weights, Loss("squared"), splits
    )
    return Rows(read_schema(X)[1], goal, np.arange(len(y)))


def wordy_table():
    X, y = mixed_table("regression", ROWS)
    words = np.random.default_rng(0).choice([f"word{letter}" for letter in "abcdefghijklmnop"], (ROWS, 8))
    return X.assign(note=[" ".join(row) for row in words]), (y - 105) / 20 + (words == "worda").any(axis=1)


def fitted(recipe, rows):
    with no_warnings():
        return cook(recipe, rows, lambda _, make: make())


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


@pytest.mark.parametrize(
    "recipe",
    [Recipe(view) for view in OPTIONS["view"]]
    + [
        Recipe(view, impute=method)
        for view, method in product(["native", "dense", "sparse"], OPTIONS["impute"])
    ]
    + [
        Recipe(view, encode=method)
        for view, method in product(["native", "rich", "dense"], OPTIONS["encode"])
    ]
    + [Recipe(view, select_k=k) for view, k in product(OPTIONS["view"], [1, 3])],
    ids=str,
)
def test_a_row_looks_the_same_alone_and_in_a_batch(recipe, monkeypatch):
    monkeypatch.setattr(views, "_ROWS_AT_ONCE", 150)
    rows = rows_of(*wordy_table())
    draft = fitted(recipe, rows)
    batch = dense(View(draft.steps).apply(rows.table))
    assert batch.shape == draft.X.shape
    assert batch.dtype == np.float32
    for row in range(12):
        np.testing.assert_allclose(
            dense(View(draft.steps).apply(rows.table.take([row]))), batch[[row]], rtol=1e-6
        )
    if recipe.impute or not recipe.view.startswith(("native", "encoded", "rich")):
        assert np.isfinite(batch).all()


def test_views_that_share_steps_give_what_each_gives_alone():
    rows = rows_of(*wordy_table())
    every = {name: View(fitted(Recipe(name), rows).steps) for name in OPTIONS["view"]}
    together = dict(SharedSteps(every).apply(rows.table.values, rows.table))
    for name, view in every.items():
        np.testing.assert_array_equal(dense(together[name]), dense(view.apply(rows.table)))


def test_target_encoding_is_a_smoothed_weighted_mean_of_the_other_inner_folds():
    (X, y), weights = wordy_table(), np.random.default_rng(0).uniform(0.2, 2, ROWS)
    rows = rows_of(X, y, weights)
    draft = with_target_encodings(Draft.start(rows), as_slots([(TOWN, TOWN), (TOWN, COLOUR)]))
    for column, keys in [(-2, X.town), (-1, X.town + X.colour.fillna("gap"))]:
        for row in range(20):
            seen = rows.parts.of_row != rows.parts.of_row[row]
            alike = seen & (keys == keys[row]).to_numpy()
            excess = weights[alike] @ (y[alike] - np.average(y[seen], weights=weights[seen]))
            assert draft.X[row, column] == pytest.approx(excess / (weights[alike].sum() + 10), abs=1e-5)


@pytest.mark.parametrize("scheme", ["plain", "groups", "time"])
def test_no_training_row_is_encoded_with_a_target_that_it_may_not_know(scheme):
    (X, y), order = wordy_table(), np.arange(ROWS)
    rules = {"groups": {"units": order // 10}, "time": {"times": order.astype(float)}}.get(scheme, {})
    hidden = {"plain": order == 200, "groups": order // 10 == 20, "time": order >= 200}[scheme]
    before, after = (
        fitted(Recipe("encoded"), rows_of(X, targets, **rules)).X for targets in (y, y - 3 * hidden)
    )
    np.testing.assert_allclose(after[200], before[200], atol=1e-6)
    assert not np.allclose(after, before, equal_nan=True)


def test_counts_and_group_deviations_are_pandas_own():
    X, y = wordy_table()
    draft = with_group_deviations(with_counts(Draft.start(rows_of(X, y)), singles([TOWN])), [TOWN], [AGE])
    ages = X.groupby("town").age
    np.testing.assert_allclose(np.exp(draft.X[:, -2]), ages.transform("size"), rtol=1e-5)
    shrunk = (ages.transform("sum") + X.age.mean()) / (ages.transform("size") + 1)
    np.testing.assert_allclose(draft.X[:, -1], X.age - shrunk, atol=1e-3)


def test_word_scores_are_a_ridge_regression():
    rows = rows_of(*wordy_table())
    (words,), y = rows.table.words.values(), rows.goal.y
    scores = View(with_word_scores(Draft.start(rows)).steps).apply(rows.table)[:, -1]
    oracle = Ridge(2.0, fit_intercept=False).fit(words.toarray(), y - y.mean()).predict(words.toarray())
    np.testing.assert_allclose(scores, oracle, atol=0.02)


@pytest.mark.parametrize(
    ("method", "filler"),
    [("median", 2.5), ("mean", 4), ("most_frequent", 1), ("constant", 0), ("predict", 8)],
)
def test_imputation_fills_the_gap_and_flags_it(method, filler):
    X = pd.DataFrame({"a": [1, 1, 2, 3, 5, 12] * 50 + [None], "b": [10, 10, 20, 30, 50, 120] * 50 + [80]})
    last = fitted(Recipe("native", impute=method), rows_of(X, np.sin(np.arange(301)))).X[-1]
    np.testing.assert_allclose(last, [filler, 80, 1], rtol=0.02)


def test_drop_leaves_out_columns_with_gaps_and_select_k_keeps_the_best():
    X, y = mixed_table("regression", ROWS)
    rows = rows_of(X, (y - 105) / 20)
    assert set(X.columns[fitted(Recipe("native", impute="drop"), rows).sources[:, 0]]) == {
        "age",
        "noise",
        "town",
    }
    assert set(X.columns[fitted(Recipe("native", select_k=1), rows).sources[:, 0]]) == {"age"}


def test_more_levels_than_the_tree_kernel_has_codes():
    rows = rows_of(pd.DataFrame({"shop": pd.Categorical(np.arange(1_200) % 600)}), np.sin(np.arange(1_200)))
    draft = fitted(Recipe("native"), rows)
    assert draft.X[:, 0].max() == 254
    assert len(np.unique(draft.X[:, 1])) == 600
