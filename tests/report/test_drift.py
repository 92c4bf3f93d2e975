"""A test table that differs from training is noticed, and one that does not is left alone."""

import numpy as np
import pandas as pd
import pytest

from automl_ens.features.drift import find_drift
from automl_ens.features.schema import read_schema
from tests.tables import mixed_table


def table(rows, seed):
    random = np.random.default_rng([seed, 1])
    return mixed_table(rows=rows, seed=seed)[0].assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(365, size=rows), unit="D"),
        user=pd.Categorical(random.integers(1_000, size=rows)),
        note=[" ".join(words) for words in random.choice(["red", "fox", "ran", "far", "away"], (rows, 8))],
    )


def drifts(train, test):
    return {drift.column: drift.description for drift in find_drift(*read_schema(train), test)}


@pytest.mark.parametrize(("train_rows", "test_rows"), [(30, 1), (40, 500), (600, 20), (600, 600), (300, 0)])
def test_fresh_rows_of_the_same_kind_raise_no_alarm(train_rows, test_rows):
    for seed in range(5):
        assert drifts(table(train_rows, seed), table(600, seed + 100).head(test_rows)) == {}


@pytest.mark.parametrize(
    ("column", "change", "words"),
    [
        ("age", lambda x: x + 10, "higher"),
        ("income", lambda x: x / 100, "lower"),
        ("noise", lambda x: x * 10, "spread differently"),
        ("age", lambda x: x * np.nan, "missing in 100% of rows, against 0%"),
        ("colour", lambda x: x + "ish", "100% of its values were never seen"),
        ("colour", lambda x: x.replace("green", "red"), "one label fills"),
        ("day", lambda x: x + pd.Timedelta(days=365), "later"),
        ("note", lambda x: x + " " + x, "spread differently"),
        ("note", lambda x: x.str.replace("fox", "elk"), "other words"),
    ],
)
def test_a_changed_column_is_named_alone(column, change, words):
    test = table(400, seed=1)
    found = drifts(table(600, seed=0), test.assign(**{column: change(test[column])}))
    assert list(found) == [column]
    assert words in found[column]


def test_a_thousand_columns_raise_no_alarm_by_chance():
    train, test = (pd.DataFrame(values) for values in np.random.default_rng(0).normal(size=(2, 200, 1_000)))
    assert drifts(train, test) == {}
