"""Names, dtypes, containers and useless columns."""

import copy
import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from automl_ens import AutoEnsembleWarning
from automl_ens.features.schema import read_schema
from automl_ens.problem.inputs import as_frame
from tests.cases.helpers import assert_same_in_any_batch, features_of, kind_of, prepared, quick, read_column
from tests.tables import mixed_table

LONG = 2**62


@pytest.mark.parametrize(
    "names",
    [
        ["a b", "a_b", 'x:,[]<"', "größe", "城市"],
        [4, 3, 2, 1, 0],
        [1, "1", 2.5, ("a", "b"), None],
        ["a", "A", " a", "", "a "],
    ],
)
def test_any_names_give_the_same_table_in_any_order(names):
    X, _ = mixed_table()
    named = X.set_axis(pd.Index(names, dtype=object, tupleize_cols=False), axis=1)
    schema, table = read_schema(named)
    np.testing.assert_array_equal(table.values, read_schema(X)[1].values)
    np.testing.assert_array_equal(schema.transform(named.iloc[:, ::-1]).values, table.values)


def test_boosters_take_odd_names_and_reports_show_them():
    X, y = mixed_table()
    names = ["a b", "a_b", 'x:,[]<"', "größe", 7]
    model = quick(families=["lightgbm", "xgboost"], max_trials=2).fit(X.set_axis(names, axis=1), y)
    assert model.columns_.index.tolist() == names
    assert model.leaderboard_.state.tolist() == ["complete", "complete"]


def test_two_columns_with_one_name_are_refused():
    X, y = mixed_table()
    with pytest.raises(ValueError, match="two columns named 'age'"):
        quick().fit(X.rename(columns={"noise": "age"}), y)


def plain_table():
    random = np.random.default_rng(0)
    frame = mixed_table(rows=60)[0].assign(
        count=random.integers(9, size=60),
        gappy=np.where(random.random(60) < 0.2, np.nan, random.integers(9, size=60)),
        flag=random.random(60) < 0.5,
        unsure=random.choice([True, False, None], 60),
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(10**7, size=60), "s"),
        wait=pd.to_timedelta(random.integers(10**5, size=60), "s"),
    )
    frame.loc[3, ["day", "wait"]] = pd.NaT
    return frame


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.astype(object),
        lambda X: X.astype(object).where(X.notna(), None),
        lambda X: X.astype(object).where(X.notna(), pd.NA),
        lambda X: X.astype({"gappy": pd.SparseDtype(float), "count": np.uint8}),
        lambda X: X.astype({"age": str, "gappy": str, "flag": str, "day": str}),
        lambda X: X.to_dict("records"),
        lambda X: X.to_dict("list"),
        lambda X: X.to_numpy(),
        lambda X: X.to_numpy().tolist(),
        pa.Table.from_pandas,
        pl.from_pandas,
    ],
    ids=[
        "nullable",
        "arrow",
        "object",
        "none",
        "na",
        "sparse",
        "text",
        "records",
        "lists",
        "array",
        "rows",
        "pyarrow",
        "polars",
    ],
)
def test_every_dtype_and_container_gives_the_same_table(convert):
    X = plain_table()
    schema, table = read_schema(X)
    converted = as_frame(convert(X))
    np.testing.assert_array_equal(read_schema(converted)[1].values, table.values)
    np.testing.assert_array_equal(assert_same_in_any_batch(schema, converted.head(6)), table.values[:6])


MOMENTS = pd.Series(["2021-03-28 00:30:00.000001999", None, "1969-07-20 23:59:59.5"] * 2, dtype="M8[ns]")
LONG_CODES = [LONG + 1, None, LONG + 2, LONG + 1, LONG + 2, LONG + 3]


@pytest.mark.parametrize("kind", [None, "category"])
@pytest.mark.parametrize(
    "column",
    [
        pd.Series([LONG + 1, LONG + 2, LONG + 3] * 2),
        pd.Series([2**64 - 1, 2**64 - 2, 5] * 2, dtype=np.uint64),
        *(pd.Series(LONG_CODES, dtype=dtype) for dtype in ("Int64", "int64[pyarrow]", object)),
        pd.Series(LONG_CODES, dtype=object).astype(pd.CategoricalDtype([LONG + 1, LONG + 2, LONG + 3])),
        *(
            pd.Series([0.1, None, -0.0] * 2, dtype=dtype)
            for dtype in ("float32", "Float32", "float[pyarrow]")
        ),
        pd.Series([0.1, 7, np.inf] * 2, dtype=np.float16),
        pd.Series([True, None, False] * 2, dtype="bool[pyarrow]"),
        pd.Series([Decimal("1.10"), None, Decimal("2.25")] * 2, dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
        MOMENTS,
        MOMENTS.dt.tz_localize("Asia/Kolkata"),
        MOMENTS.dt.tz_localize("America/Lima").convert_dtypes(dtype_backend="pyarrow"),
        MOMENTS.dt.date,
        MOMENTS.dt.to_period("M"),
        MOMENTS.astype("category"),
        pd.Series([datetime.date(2020, 2, 29), None, datetime.date(1, 1, 1)] * 2, dtype="date32[pyarrow]"),
        MOMENTS - MOMENTS[0],
        (MOMENTS - MOMENTS[0]).convert_dtypes(dtype_backend="pyarrow"),
        pd.Series([datetime.time(9, 30), None, datetime.time(17)] * 2),
        pd.Series(pd.cut([1, 5, 9] * 2, 3)),
    ],
    ids=lambda column: str(column.dtype),
)
def test_a_few_rows_are_read_exactly_as_a_batch_is(column, kind):
    frame = pd.DataFrame({"x": column, "beside": np.linspace(0.1, 0.9, 6)})
    for table in (frame, frame[["x"]]):
        schema, read = read_schema(pd.concat([table] * 5), kind and {"x": kind})
        assert len(np.unique(read.values[:, 0])) == column.nunique(dropna=False) or kind is None
        np.testing.assert_array_equal(assert_same_in_any_batch(schema, table), read.values[:6])


def test_a_pandas_category_of_numbers_is_a_category_without_its_unused_levels():
    schema, values = read_column(pd.Categorical([10, 10, 30, 10, 20, 30], categories=[10, 20, 30, 99]))
    assert schema.levels.tolist() == [3]
    assert values[:, 0].tolist() == [0, 0, 1, 0, 2, 1]


def test_an_ordered_category_keeps_its_order_when_it_comes_back_as_text():
    sizes = pd.Categorical(["L", "S", "M", "L"], categories=["XS", "S", "M", "L"], ordered=True)
    schema, values = read_column(sizes)
    assert values[:, 0].tolist() == [3, 1, 2, 3]
    np.testing.assert_array_equal(features_of(schema, ["M", "S", "XXL"])[:, 0], [2, 1, np.nan])


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_a_sparse_matrix_is_its_dense_form(kind):
    dense = sparse.random_array((30, 4), density=0.4, rng=0).toarray()
    np.testing.assert_array_equal(as_frame(kind(dense)), dense)


def test_a_masked_cell_is_a_gap():
    np.testing.assert_array_equal(
        as_frame(np.ma.masked_equal([[1.0, -9], [2, 3]], -9)), [[1, np.nan], [2, 3]]
    )


def test_infinite_and_huge_values_keep_their_order_at_fit_and_predict():
    x = np.r_[-np.inf, -3, np.linspace(-1, 1, 30), 1e9, 1e40, np.inf]
    schema, values = read_column(x)
    assert np.isfinite(values).all()
    assert (np.diff(values[:-1, 0]) > 0).all()
    np.testing.assert_array_equal(features_of(schema, x), values)


@pytest.mark.parametrize("scale", [1e-300, 1e-40, 1e40, 1e290])
def test_columns_of_any_magnitude_keep_their_values_apart(scale):
    _, values = read_column(scale * np.linspace(1, 2, 50))
    assert (np.diff(values[:, 0]) > 0).all()


def test_unix_times_a_second_apart_stay_distinct():
    starts = 1_700_000_000 + np.random.default_rng(0).choice(10**6, 200, replace=False) * 20
    _, values = read_column(np.r_[starts, starts + 1], "when")
    assert len(np.unique(values)) == 400


@pytest.mark.parametrize("dtype", ["int64", "Int64", object, str])
def test_long_codes_that_repeat_stay_distinct(dtype):
    codes = [base + step for base in (10**15, LONG) for step in range(5)]
    _, values = read_column(pd.Series(codes * 5).astype(dtype))
    assert len(np.unique(values[:, 0])) == 10


def test_long_codes_in_records_and_arrow_tables_keep_their_digits_beside_a_gap():
    for X in ([{"x": LONG + 1}, {"x": None}], [[LONG + 1], [None]], pl.DataFrame({"x": [LONG + 1, None]})):
        assert int(as_frame(X).iloc[0, 0]) == LONG + 1


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", " 2 ", "-3e1", 4], [1.5, 2, -30, 4]),
        (["$1,200.50", "-$3", "7%", "?"], [1200.5, -3, 7, np.nan]),
        (["TRUE", "false", "N/A", ""], [1, 0, np.nan, np.nan]),
        (["1", "2", "-Infinity", "inf"], [1, 2, 0, 3]),
    ],
)
def test_numbers_held_as_text_are_numbers(cells, numbers):
    schema, values = read_column(pd.Series(cells, dtype=object))
    assert schema.columns[0].reading.kind == "number"
    np.testing.assert_array_equal(values[:, 0], numbers)


@pytest.mark.parametrize(
    "cells",
    [[1, 2, "many", 3], [*range(9), "10+"], ["02134", "10001", "94110"], ["1,5", "2,5"], ["NA", "EU"]],
)
def test_a_mix_of_numbers_and_text_is_a_category(cells):
    schema, _ = read_column(pd.Series(cells * 3, dtype=object))
    assert schema.columns[0].reading.kind == "category"
    assert schema.levels[0] == len(cells)


def test_useless_columns_are_dropped_and_listed():
    X, y = mixed_table()
    ticked = np.where(X.age > 45, 1, np.nan)
    X = X.assign(same=3, word="a", blank=np.nan, empty=" ", twin=X.age, hue=X.colour, ticked=ticked)
    columns = quick().fit(X, y).columns_
    assert columns[columns.type == "drop"].reason.to_dict() == {
        "same": "it is constant",
        "word": "it is constant",
        "blank": "every value is missing",
        "empty": "every value is missing",
        "twin": "a duplicate of 'age'",
        "hue": "a duplicate of 'colour'",
    }


@pytest.mark.parametrize(("y", "expected"), [([0, 0, 0, 1] * 15, [0.75, 0.25]), ([0.5, 1.5, 4] * 20, 2)])
def test_no_usable_column_gives_a_constant_and_says_so(y, expected):
    X = pd.DataFrame({"same": [1] * 60, "blank": None})
    with pytest.warns(AutoEnsembleWarning, match="no usable column"):
        model = quick().fit(X, y)
    said = getattr(model, "predict_proba", model.predict)(X.head(2))
    np.testing.assert_allclose(said, [expected] * 2, atol=0.05)


@pytest.mark.parametrize("rows", [2, 20])
@pytest.mark.parametrize("cell", [[1, 2], {"a": 1}, (1, 2), {1}, np.arange(2)])
def test_cells_that_hold_collections_are_refused(cell, rows):
    schema, _ = read_column(["a", "b"])
    for attempt in (read_column, lambda cells: features_of(schema, cells)):
        with pytest.raises(ValueError, match="Column 'x' holds a"):
            attempt(pd.Series(["a"] + [cell] * (rows - 1)))


def test_a_column_of_lists_can_be_dropped_by_name():
    assert read_column(pd.Series([[1], [2]]), kind="drop")[1].shape == (2, 0)


@pytest.mark.parametrize(
    ("task", "restate"),
    [
        ("binary", lambda y: np.where(y, "paid", "open")),
        ("binary", lambda y: np.where(y, np.arange(len(y)) / 7, np.nan)),
        ("multiclass", lambda y: y * 10.5),
        ("regression", lambda y: -np.log(y)),
    ],
)
def test_a_column_that_restates_the_target_is_named(task, restate):
    X, y = mixed_table(task)
    with pytest.warns(AutoEnsembleWarning) as caught:
        quick().fit(X.assign(outcome=restate(y)), y)
    assert ["'outcome'" in str(warning.message) for warning in caught] == [True]


def test_a_very_rare_class_does_not_make_columns_look_like_leaks():
    X = np.random.default_rng(0).normal(size=(40_000, 3))
    assert prepared(X, np.arange(40_000) < 2).warnings == []


def test_a_code_for_missing_is_noted():
    X, y = mixed_table()
    (note,) = prepared(X.fillna({"income": -999}), y).notes
    assert f"'income' holds -999 in {X.income.isna().sum()} rows" in note


@pytest.mark.parametrize("as_array", [False, True])
def test_the_callers_data_is_never_changed(as_array):
    X, y = mixed_table("regression")
    X.loc[0, "age"] = np.inf
    given = X[["age", "income"]].to_numpy(copy=True) if as_array else X, y, np.arange(300.0) % 3
    before = copy.deepcopy(given)
    quick(families=["lightgbm", "linear"], max_trials=2).fit(*given).predict(given[0])
    for now, then in zip(given, before, strict=True):
        pd.testing.assert_frame_equal(pd.DataFrame(now), pd.DataFrame(then), check_exact=True)


def test_column_types_override_detection():
    X = pd.DataFrame({"zip": [10, 20, 10], "code": ["01", "02", "03"], "day": [20200131, 20200201, 20200301]})
    schema, table = read_schema(
        X.assign(leak=[1, 2, 3]), {"zip": "category", "code": "number", "day": "date", "leak": "drop"}
    )
    assert schema.describe().type.tolist() == ["category", "number", "date", "drop"]
    assert table.values[:, :2].tolist() == [[0, 1], [1, 2], [0, 3]]
    assert np.diff(table.values[:, 2]).tolist() == [1, 29]


@pytest.mark.parametrize(
    ("types", "message"),
    [
        ({"colur": "category"}, "Did you mean 'colour'"),
        ({"age": "categorical"}, "Did you mean 'category'"),
        ({"colour": "number"}, "'colour' is read as numbers, but it holds '"),
        (["age"], "is not a dict"),
    ],
)
def test_bad_column_types_are_refused(types, message):
    with pytest.raises(ValueError, match=message):
        quick(column_types=types).fit(*mixed_table())


def test_free_text_is_read_by_its_words():
    random = np.random.default_rng(0)
    filler, y = [f"word{letter}" for letter in "abcdefghijklmnopqrst"], random.integers(2, size=200)
    texts = [" ".join([*random.choice(filler, 6), ["poor", "good"][label]]) for label in y]
    assert kind_of(texts) == "text"
    model = quick().fit(pd.DataFrame({"review": texts}), y)
    assert model.predict([{"review": "Really GOOD!"}, {"review": "worda, and poor"}]).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("male", "MALE"),
        ("caf\u00e9", "cafe\u0301"),
        ("it's so", "It\u2019s  so"),
        ("abc", "\uff41bc"),
        ("y", "Y"),
    ],
)
def test_a_stray_spelling_of_a_label_gives_the_clean_table(usual, other):
    clean = pd.DataFrame({"label": [usual] * 30 + ["else"] * 10})
    untidy = clean.assign(label=[other, *clean.label[1:]])
    np.testing.assert_array_equal(read_schema(untidy)[1].values, read_schema(clean)[1].values)


def test_short_codes_that_differ_in_case_stay_apart():
    assert read_schema(pd.DataFrame({"code": ["a", "A", "b"] * 10}))[1].levels.tolist() == [3]
