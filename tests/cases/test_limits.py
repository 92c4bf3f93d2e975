"""Tables beyond the limits are refused at once; those within them are read in bounded memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from automl_ens.features.schema import read_schema
from automl_ens.problem.limits import MAX_CLASSES, MAX_COLUMNS, MAX_TEXT_LENGTH
from tests.cases.helpers import kind_of, prepared, quick


def test_a_table_that_cannot_fit_is_refused_with_its_size():
    y = np.arange(1_000_000) % 2
    with pytest.raises(ValueError, match=r"1,000,000 x 90,000 matrix, made dense, needs about 720\.0 GB"):
        quick().fit(sparse.csr_array((len(y), 90_000)), y)
    with pytest.raises(
        ValueError, match=r"1,000,000 x 90,000 needs about 1,440\.0 GB of memory, and .* is free"
    ):
        quick().fit(np.broadcast_to(np.float32(1), (len(y), 90_000)), y)


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="100,001 columns; the limits are"):
        quick().fit(np.zeros((4, MAX_COLUMNS + 1)), [0, 1, 0, 1])


def test_classes_are_taken_up_to_the_limit():
    X, labels = np.random.default_rng(0).normal(size=(3_000, 1)), np.arange(3_000)
    assert prepared(X, labels % MAX_CLASSES, task="multiclass").problem.goal.target.n_classes == 1_000
    with pytest.raises(ValueError, match="1,001 classes; the limit is 1,000"):
        prepared(X, labels % (MAX_CLASSES + 1), task="multiclass")


def test_texts_are_taken_up_to_the_limit():
    assert kind_of(["a", "9" * (MAX_TEXT_LENGTH - 1) + "x"]) == "category"
    with pytest.raises(ValueError, match="'x' holds a text of 1,000,001 characters"):
        kind_of(["a", "b" * (MAX_TEXT_LENGTH + 1)])


def test_reading_a_table_takes_little_more_than_two_float32_copies():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 30)))
    tracemalloc.start()
    _, table = read_schema(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(table.values, frame.astype(np.float32))
    assert peak < 2.3 * table.values.nbytes
