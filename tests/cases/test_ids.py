"""Row ids are dropped, and features that merely look like them are not."""

import uuid

import numpy as np
import pandas as pd
import pytest

from tests.cases.helpers import kind_of, quick, read_column
from tests.tables import mixed_table

ROWS = 200
COUNT = np.arange(ROWS)
NOISE = np.random.default_rng(0).normal(size=ROWS)
SHUFFLED = np.random.default_rng(1).permutation(ROWS)
CLASSES = (NOISE > 0).astype(int)


@pytest.mark.parametrize("y", [CLASSES, np.sort(CLASSES), NOISE, np.sort(NOISE)], ids=["a", "b", "c", "d"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", COUNT),
        (0, COUNT + 1.0),
        ("customer", COUNT + 10_001),
        ("n", np.sort(np.random.default_rng(0).choice(np.arange(1, 260), ROWS, replace=False))),
        ("n", COUNT.astype(str)),
        ("PassengerId", SHUFFLED * 977),
        ("Unnamed: 0", SHUFFLED),
        ("user_id", pd.Series([2**62 + step for step in range(ROWS)], dtype=object)),
        ("code", [f"{number:06}" for number in COUNT]),
        ("code", [f"user_{number}" for number in COUNT]),
        ("code", [str(uuid.uuid5(uuid.NAMESPACE_OID, str(number))) for number in COUNT]),
    ],
)
def test_a_row_id_is_dropped_and_listed(name, values, y):
    reading = read_column(values, name, y)[0].columns[0].reading
    assert (reading.kind, reading.reason[:8]) == ("drop", "a row id")


def test_a_counter_is_dropped_after_a_sorted_table_was_shuffled():
    assert kind_of(SHUFFLED, y=np.sort(CLASSES)[SHUFFLED]) == "drop"


@pytest.mark.parametrize(
    ("name", "values", "y"),
    [
        ("year", COUNT + 1_820, NOISE),
        (0, COUNT + 1_820, np.sort(CLASSES)),
        ("day", COUNT, np.sort(NOISE)),
        ("depth", COUNT + 40, np.sort(CLASSES)),
        ("even", 2 * COUNT, np.sort(NOISE)),
        ("weight", np.sort(NOISE), np.sort(NOISE)),
        ("price_index", SHUFFLED * 3 + 90, NOISE),
        ("paid", SHUFFLED * 7, NOISE),
        ("store_id", COUNT // 4, NOISE),
        ("dose", COUNT, 3 * COUNT + NOISE / 2),
        ("dose", COUNT, COUNT**2.0),
        ("dose", COUNT + 1, np.sin(COUNT / 30) + NOISE / 2),
        ("rank", SHUFFLED, (SHUFFLED + 40 * NOISE > 100).astype(int)),
    ],
)
def test_a_real_feature_is_kept(name, values, y):
    assert kind_of(values, name, y) == "number"


def test_the_shared_parts_of_an_id_are_used_without_its_serial_number():
    schema, values = read_column([f"{'AB'[number % 2]}-{number}" for number in COUNT])
    assert "row id" in schema.columns[0].reading.reason
    assert values.tolist() == [[number % 2] for number in COUNT]


def test_ids_in_a_table_sorted_by_the_target_change_no_prediction():
    (X, y), (X_test, _) = mixed_table(), mixed_table(seed=1)
    X, y = X.iloc[np.argsort(y)], np.sort(y)

    def with_ids(frame, start):
        numbers = start + np.arange(len(frame))
        return frame.assign(n=numbers, ticket=[f"T{number}" for number in numbers])

    plain, model = (quick(families=["lightgbm"]).fit(frame, y) for frame in (X, with_ids(X, 0)))
    np.testing.assert_array_equal(model.predict_proba(with_ids(X_test, 300)), plain.predict_proba(X_test))
