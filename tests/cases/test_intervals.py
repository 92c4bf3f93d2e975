"""Prediction intervals cover what they say, and are wide where the model is unsure."""

import numpy as np
import pandas as pd
import pytest

from automl_ens import AutoEnsemble
from tests.cases.helpers import quick
from tests.tables import mixed_table


def uneven(rows, seed):
    """The noise is skewed, grows with the prediction, and is four times as large where `rough`."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"size": random.uniform(1, 5, rows), "rough": random.random(rows) < 0.3})
    return X, (10 * X["size"] + X["size"] * (1 + 3 * X.rough) * (random.gamma(4, 0.25, rows) - 1)).to_numpy()


def covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage).T
    return (low <= y) & (y <= high)


X_TEST, Y_TEST = uneven(10_000, 1)


@pytest.fixture(scope="module")
def model():
    return quick().fit(*uneven(4_000, 0))


@pytest.mark.parametrize(("coverage", "within"), [(0.5, 0.03), (0.9, 0.02), (0.99, 0.006), (0.999, 0.002)])
def test_coverage_is_as_asked(model, coverage, within):
    assert covered(model, X_TEST, Y_TEST, coverage).mean() == pytest.approx(coverage, abs=within)


def test_coverage_holds_in_each_fifth_and_where_the_noise_is_large(model):
    hits = covered(model, X_TEST, Y_TEST)
    fifths = np.array_split(np.argsort(model.predict(X_TEST)), 5)
    assert min(hits[rows].mean() for rows in [*fifths, X_TEST.rough]) > 0.85
    width = np.diff(model.predict_interval(X_TEST))[:, 0]
    assert width[X_TEST.rough].mean() > 2.5 * width[~X_TEST.rough].mean()


def test_intervals_are_nested_around_the_prediction_in_any_batch(model):
    X = X_TEST[:50]
    wide, narrow = (model.predict_interval(X, coverage) for coverage in (0.95, 0.2))
    assert (
        np.diff([wide[:, 0], narrow[:, 0], model.predict(X), narrow[:, 1], wide[:, 1]], axis=0) >= 0
    ).all()
    np.testing.assert_allclose(model.predict_interval(X[:1], 0.95), wide[:1], rtol=1e-6)


def test_small_tables_are_covered_on_average():
    shares = [
        covered(quick().fit(*uneven(100, seed)), X_TEST[:999], Y_TEST[:999]).mean() for seed in range(2, 10)
    ]
    assert 0.87 < np.mean(shares) < 0.95


def test_weights_say_whose_coverage_counts():
    X, y = uneven(2_000, 0)
    X, X_rough = X[["size"]], X_TEST[X_TEST.rough]
    model = quick().fit(X, y, sample_weight=np.where(uneven(2_000, 0)[0].rough, 100, 1))
    assert covered(model, X_rough, Y_TEST[X_TEST.rough]).mean() == pytest.approx(0.9, abs=0.04)


def test_intervals_outlive_a_refit_and_a_file(model, tmp_path):
    model.refit(*uneven(1_000, 2)).save(tmp_path / "model.aens")
    loaded = AutoEnsemble.load(tmp_path / "model.aens")
    assert covered(loaded, X_TEST, Y_TEST).mean() == pytest.approx(0.9, abs=0.025)


def test_bad_requests_are_refused(model):
    with pytest.raises(ValueError, match=r"coverage=90 .* pass 0\.9"):
        model.predict_interval(X_TEST, 90)
    X, y = mixed_table()
    with pytest.raises(ValueError, match="is for regression"):
        quick().fit(X, y).predict_interval(X)
