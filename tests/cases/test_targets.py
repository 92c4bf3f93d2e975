"""Labels, values and the task that they imply."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from automl_ens import Family
from automl_ens.problem.limits import MIN_ROWS
from tests.cases.helpers import prepared, quick
from tests.tables import mixed_table

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("labels", "wrap"),
    [
        ([True, False], np.array),
        ([True, False], lambda y: pd.Series(y, dtype="boolean")),
        ([1, -1], list),
        ([6, 1, 2, 4, 5], lambda y: pd.Series(y, dtype="Int8")),
        (["yes", "no", "NA"], np.array),
        (["yes", "no"], lambda y: pd.Series(y, dtype="string[pyarrow]")),
        (["yes", "no"], pl.Series),
        ([str(number) for number in range(1, 13)], list),
        ([3.0, 1.0, 2.0], np.array),
        ([0.5, 1.5], np.array),
        (["b", "a"], lambda y: pd.DataFrame({"target": y})),
        (["low", "high"], lambda y: pd.Categorical(y, ["unused", "low", "high"], ordered=True)),
        ([30, 10, 20], pd.Categorical),
    ],
)
def test_predictions_are_the_users_own_labels(labels, wrap):
    which = np.arange(15 * len(labels)) % len(labels)
    y = [labels[at] for at in which]
    X = pd.DataFrame({"clue": [f"clue {chr(97 + at)}" for at in which]})
    model = quick().fit(X, wrap(y))
    said = model.predict(X).tolist()
    assert said == y
    assert type(said[0]) is type(y[0])
    assert model.classes_.tolist() == sorted(labels)
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == y
    assert model.score(X, wrap(y)) == 1


@pytest.mark.parametrize(
    ("y", "task"),
    [
        *((RANDOM.poisson(mean, 600), "regression") for mean in (1.5, 2, 4, 30)),
        (RANDOM.integers(50, 900, 600) * 1_000, "regression"),
        (RANDOM.integers(50, 900, 600).astype(str), "regression"),
        (pd.Series(RANDOM.normal(size=600).astype(str), dtype="string[pyarrow]"), "regression"),
        (RANDOM.integers(26, size=600), "multiclass"),
        (RANDOM.choice(7, 600, p=[0.36, 0.46, 0.06, 0.01, 0.01, 0.03, 0.07]), "multiclass"),
        (RANDOM.choice(3, 600, p=[0.9, 0.08, 0.02]), "multiclass"),
        (RANDOM.choice([1, 2, 3, 5, 6], 600), "multiclass"),
        (RANDOM.choice([0.0, 250.0], 600), "binary"),
    ],
)
def test_the_task_is_inferred_from_y(y, task):
    assert prepared(RANDOM.normal(size=(600, 1)), y).problem.goal.target.task == task


def test_the_task_and_its_reason_are_printed(capsys):
    X, y = mixed_table("regression")
    quick(verbose=1).fit(X, y.round())
    printed = "".join(capsys.readouterr())
    assert "regression" in printed
    assert "like counts or prices" in printed


@pytest.mark.parametrize(
    ("params", "values", "task"),
    [
        ({"task": "regression"}, 3, "regression"),
        ({"metric": "mae"}, 3, "regression"),
        ({"metric": "neg_median_absolute_error"}, 2, "regression"),
        ({"task": "multiclass"}, 40, "multiclass"),
        ({"metric": "accuracy"}, 40, "multiclass"),
    ],
)
def test_the_task_or_the_metric_overrides(params, values, task):
    y = 7 * (np.arange(200) % values)
    assert prepared(RANDOM.normal(size=(200, 1)), y, **params).problem.goal.target.task == task


@pytest.mark.parametrize("family", ["linear", "lightgbm", "xgboost", "gbdt", "svm", "knn", "decision_tree"])
def test_a_class_with_one_row_keeps_its_column(family):
    X, y = mixed_table(rows=90)
    y = 2 * y
    y[0] = 1
    model = quick(families=[family]).fit(X, y)
    probabilities = model.predict_proba(X)
    assert model.oof_predictions_.shape == probabilities.shape == (90, 3)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert roc_auc_score(y == 2, probabilities[:, 2]) > 0.7
    assert all(sorted([*train, *valid]) == list(range(90)) for train, valid in model.folds_)


@pytest.mark.parametrize("metric", ["auto", "roc_auc", "f1"])
def test_one_positive_row_finishes(metric):
    X, _ = mixed_table(rows=40)
    model = quick(metric=metric).fit(X, np.arange(40) == 7)
    assert np.isfinite([model.cv_score_, *model.predict_proba(X).ravel()]).all()


def test_a_sample_of_the_rows_keeps_every_class():
    y = np.r_[np.arange(997) % 2, 2, 3, 4]
    splits = prepared(RANDOM.normal(size=(1_000, 1)), y).problem.goal.splits
    sample = splits.sample(np.arange(1_000), 20)
    assert set(y[sample]) == {0, 1, 2, 3, 4}
    assert len(set(sample)) == len(sample) <= 25


@pytest.mark.parametrize(
    ("y", "params", "message"),
    [
        ([0, 1, np.nan, 1, 0, 1], {}, "missing .* first at row 2"),
        (["a", "b", "a", None, "a", "b"], {}, "first at row 3"),
        (pd.Series([0, 1, 0, 1, pd.NA, 1], dtype="Int64"), {}, "first at row 4"),
        ([0.5, -np.inf, 1, 2, 3, 4], {}, "infinite .* first at row 1"),
        (["a"] * 6, {}, "one class only"),
        ([1] * 6, {}, "one class"),
        ([0, 1] * 2, {}, "X has 6 rows and y has 4"),
        (np.eye(6, 2), {}, r"shape \(6, 2\)"),
        (None, {}, "y is None"),
        (pd.date_range("2020", periods=6), {}, "dates or durations"),
        ([0, 1, 2] * 2, {"task": "binary"}, "3 classes, but the task is binary"),
        (["a", "b"] * 3, {"task": "regression"}, "needs numbers, but y holds 'a'"),
        ([0, 1] * 3, {"task": "binary", "metric": "rmse"}, "is for regression"),
        ([0, 1, 2] * 2, {"metric": "f1"}, "f1_macro"),
        ([1, 2, -3, 4, 5, 6], {"metric": "rmsle"}, "zero or more, but y holds -3"),
        ([-1, 2, 0, 4, 5, 6], {"metric": "mape"}, r"zero \(row 2\)"),
    ],
)
def test_bad_targets_are_refused(y, params, message):
    with pytest.raises(ValueError, match=message):
        quick(**params).fit(np.linspace(0, 1, 6)[:, None], y)


@pytest.mark.parametrize("rows", [0, 1, MIN_ROWS - 1])
def test_too_few_rows_are_refused(rows):
    X, y = mixed_table()
    with pytest.raises(ValueError, match=f"X has {rows} row.*at least {MIN_ROWS}"):
        quick().fit(X[:rows], y[:rows])


@pytest.mark.parametrize("y", [[0, 1, 0, 1], [0.1, 0.5, 0.2, 0.9]])
def test_fewer_rows_than_folds_give_fewer_folds_in_every_family(y):
    X = np.array([[0.1], [0.7], [0.3], [0.8]])
    model = quick(cv=10, families=None, max_trials=12).fit(X, y)
    assert sorted(valid.tolist() for _, valid in model.folds_) == [[0], [1], [2], [3]]
    assert model.leaderboard_.query("state == 'failed'").error.tolist() == []
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("family", ["linear", "lightgbm"])
def test_the_size_of_the_target_does_not_change_the_relative_error(family):
    X, y = mixed_table("regression")
    plain = quick(families=[family]).fit(X, y)
    for scale, shift in [(1e10, 0), (1e-11, 0), (0.01, 1e9)]:
        model = quick(families=[family]).fit(X, y * scale + shift)
        assert model.cv_score_ / scale == pytest.approx(plain.cv_score_, rel=0.02)
        np.testing.assert_allclose((model.predict(X) - shift) / scale, plain.predict(X), atol=0.1 * y.std())


def test_rmsle_trains_on_logs_and_never_predicts_below_zero():
    X, y = mixed_table("regression")
    logs = np.maximum(y - 100, 0) / 10
    model = quick(metric="rmsle", ensemble="stack").fit(X, np.expm1(logs))
    on_logs = quick(ensemble="stack", families=[Family("linear", {"log_target": False})]).fit(X, logs)
    assert on_logs.predict(X).min() < 0
    np.testing.assert_allclose(model.predict(X), np.expm1(on_logs.predict(X).clip(0)), atol=0.01, rtol=0.01)
    assert model.predict(X).min() == model.predict_interval(X).min() == 0


@pytest.mark.parametrize("index", [np.arange(300)[::-1], np.zeros(300, int)])
def test_series_are_used_by_position(index):
    X, y = mixed_table()
    given = y, 1 + np.arange(300) % 3, np.arange(300) // 5
    indexed = quick().fit(X.set_axis(np.arange(300) // 2), *(pd.Series(values, index) for values in given))
    np.testing.assert_array_equal(indexed.oof_predictions_, quick().fit(X, *given).oof_predictions_)
