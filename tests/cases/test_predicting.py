"""Tables at predict time."""

import numpy as np
import pandas as pd
import pytest

from tests.cases.helpers import features_of, quick, read_column
from tests.tables import mixed_table


@pytest.fixture(scope="module")
def X():
    days = pd.date_range("2020-01-01", periods=300).strftime("%d/%m/%Y")
    return mixed_table()[0].assign(day=days, id=np.arange(300))


@pytest.fixture(scope="module")
def model(X):
    y = mixed_table("regression")[1] + np.arange(300) / 10
    return quick(families=["lightgbm", "linear"], max_trials=2, ensemble="mean").fit(X, y)


def test_a_row_gets_the_same_prediction_in_any_batch(model, X):
    whole = model.predict(X)
    for size in (1, 3, 9):
        parts = [model.predict(X[at : at + size]) for at in range(0, 27, size)]
        np.testing.assert_allclose(np.concatenate(parts), whole[:27], rtol=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.iloc[:, ::-1],
        lambda X: X.assign(extra=[[1]] * len(X)),
        lambda X: X.drop(columns="id"),
        lambda X: X.rename(columns={"age": " Age"}),
        lambda X: X.to_numpy(),
        lambda X: X.to_dict("records"),
    ],
)
@pytest.mark.parametrize("rows", [2, 30])
def test_columns_are_matched_by_name_or_else_by_position(model, X, change, rows):
    np.testing.assert_array_equal(model.predict(change(X[:rows])), model.predict(X[:rows]))


def test_one_record_is_one_row(model, X):
    np.testing.assert_array_equal(model.predict(X.iloc[4].to_dict()), model.predict(X[4:5]))


def test_a_key_that_one_record_lacks_is_a_gap(model, X):
    records = X[:2].to_dict("records")
    del records[0]["age"]
    np.testing.assert_array_equal(model.predict(records), model.predict(X[:2].assign(age=[None, X.age[1]])))


def test_an_absent_column_is_refused_by_name(model, X):
    with pytest.raises(ValueError, match=r"lacks the column.* 'income', 'town'"):
        model.predict(X.drop(columns=["town", "income"]))
    with pytest.raises(ValueError, match="X has 3 features, but AutoEnsemble is expecting 7"):
        model.predict(X.to_numpy()[:, :3])


@pytest.mark.parametrize("rows", [2, 30])
@pytest.mark.parametrize("column", ["age", "colour", "town", "day"])
def test_a_blank_is_a_gap_whatever_its_dtype(model, X, column, rows):
    said = [model.predict(X[:rows].assign(**{column: blank})) for blank in (np.nan, None, pd.NA, pd.NaT, "")]
    assert np.isfinite(said).all()
    assert not np.ptp(said, axis=0).any()


def test_unseen_categories_are_all_alike_and_lie_among_the_known(model, X):
    known = [model.predict(X.assign(town=town)).mean() for town in X.town.unique()]
    unseen = model.predict(X.assign(town="zzz"))
    np.testing.assert_array_equal(unseen, model.predict(X.assign(town="qqq")))
    assert min(known) < unseen.mean() < max(known)


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize(
    ("trained", "given"),
    [
        (["7", "8"], [7, 8]),
        (["7", "8"], [7.0, 8.0]),
        (["7", "8"], ["7.0", " 8"]),
        ([7, 8], ["7", "8"]),
        (["007", "1.50"], [7, 1.5]),
        (["TRUE", "FALSE"], [True, False]),
        (["2020-01-02", "2020-01-03"], pd.to_datetime(["2020-01-02", "2020-01-03"]).tolist()),
    ],
)
def test_a_category_is_the_same_however_a_file_spells_it(trained, given, repeats):
    schema, values = read_column(pd.Series([*trained, "other"], dtype=object), kind="category")
    np.testing.assert_array_equal(features_of(schema, given * repeats)[:2], values[:2])


def test_a_value_far_outside_the_range_predicts_as_the_edge_does(model, X):
    for far, edge in [(1e12, X.age.max()), (np.inf, X.age.max()), (-1e300, X.age.min())]:
        np.testing.assert_array_equal(model.predict(X.assign(age=far)), model.predict(X.assign(age=edge)))
    # The same day of the week and of the year as the last one in training, 400 years on.
    np.testing.assert_array_equal(*(model.predict(X.assign(day=f"26/10/{year}")) for year in (2420, 2020)))


@pytest.mark.parametrize("rows", [1, 30])
def test_text_in_a_numeric_column_is_refused(model, X, rows):
    with pytest.raises(ValueError, match="'age' is read as numbers, but it holds 'forty'"):
        model.predict(X[:rows].assign(age=[*X.age[1:rows], "forty"]))


def test_zero_rows_give_an_empty_result(model, X):
    classifier = quick().fit(X, np.array(["a", "b", "c"])[mixed_table("multiclass")[1]])
    for nothing in (X[:0], []):
        assert model.predict(nothing).shape == classifier.predict(nothing).shape == (0,)
        assert model.predict_interval(nothing).shape == (0, 2)
        assert classifier.predict_proba(nothing).shape == (0, 3)
        assert [said.shape for said in classifier.predict_members(nothing).values()] == [(0, 3)]
