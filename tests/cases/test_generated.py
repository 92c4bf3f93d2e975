"""On any generated table, `fit` refuses clearly or predicts the same in any batch, order and backend."""

import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cases.helpers import quick

DAYS = st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1))
CELLS = [
    st.floats(),
    st.floats(-5, 5, width=32),
    st.integers(0, 3),
    st.integers(-(2**63), 2**63 - 1),
    st.booleans(),
    st.text(max_size=12),
    st.sampled_from(["a", "A", "NA", "7", "07", "7.0", "", "May", "$3"]),
    st.lists(st.sampled_from(["red", "old", "van", "B-12", "好"]), max_size=6).map(" ".join),
    st.integers(0, 9) | st.sampled_from(["x", "3", 2.5]),
    DAYS,
    DAYS.map(lambda day: day.strftime("%d/%m/%Y")),
    st.datetimes(
        datetime.datetime(1970, 1, 1), datetime.datetime(2100, 1, 1), timezones=st.just(datetime.UTC)
    ),
    st.timedeltas(datetime.timedelta(-999), datetime.timedelta(999)),
]


@st.composite
def tables(draw):
    rows, random = draw(st.integers(8, 70)), np.random.default_rng(draw(st.integers(0, 99)))
    columns = {}
    for name in draw(st.lists(st.text(max_size=3) | st.integers(5, 9), min_size=1, max_size=5, unique=True)):
        cells = draw(st.sampled_from(CELLS))
        pool = draw(st.lists(cells, min_size=1, max_size=40)) + [None] * draw(st.integers(0, 2))
        column = pd.Series([pool[at] for at in random.integers(len(pool), size=rows)])
        columns[name] = column.astype("category") if draw(st.integers(0, 5)) == 5 else column
    targets = [random.normal(size=rows), random.random(rows) < 0.4, random.choice(["a", "b", "c"], rows)]
    return pd.DataFrame(columns), targets[draw(st.integers(0, 2))]


def other_backends(X):
    yield X.astype(object)
    # pandas itself overflows in trying whole floats as integers.
    small = [name for name in X if X[name].dtype.kind != "f" or (X[name].abs().fillna(0) < 2**53).all()]
    for backend in ("numpy_nullable", "pyarrow"):
        yield pd.concat([X.drop(columns=small), X[small].convert_dtypes(dtype_backend=backend)], axis=1)


@pytest.mark.filterwarnings("ignore::automl_ens.AutoEnsembleWarning")
@settings(
    max_examples=50, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(tables(), st.sampled_from(["linear", "lightgbm", "decision_tree", "knn"]))
def test_predictions_depend_on_the_cells_alone(table, family):
    X, y = table
    seen = len(X) * 3 // 4
    try:
        model = quick(families=[family], cv=2).fit(X[:seen], y[:seen])
        predict = getattr(model, "predict_proba", model.predict)
        said = predict(X)
    except ValueError as refusal:
        if not str(refusal).startswith(("Column ", "y has one class")):
            raise
        return
    assert np.isfinite(said).all()
    alone = np.concatenate([predict(X[at : at + 1]) for at in range(len(X) - 4, len(X))])
    np.testing.assert_allclose(alone, said[-4:], atol=1e-5)
    for same in (X.iloc[:, ::-1], *other_backends(X)):
        np.testing.assert_array_equal(predict(same), said)
        np.testing.assert_allclose(predict(same.tail(4)), said[-4:], atol=1e-5)
