"""The numbers behind the report, each against another way to get it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold

from automl_ens import Family
from automl_ens.report.headline import standard_error
from automl_ens.report.importances import importances
from automl_ens.report.mistakes import calibration_points
from automl_ens.report.search_charts import telling_parameters
from automl_ens.report.wording import number
from tests.report.models import fit, model, with_findings
from tests.tables import mixed_table

LEAST_SQUARES = Family("linear", {"view": ["dense"], "alpha": [0.01]})


def test_importances_match_the_theory_for_a_linear_model():
    """Shuffling a column of variance 1 and coefficient b adds 2 b^2 to the squared error."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.uniform(-(3**0.5), 3**0.5, (2_000, 3)), columns=["idle", "strong", "weak"])
    y = 1_000 + 2 * X.strong + X.weak + random.normal(size=len(X))
    found = importances(fit(X, y, families=[LEAST_SQUARES])._result).by_column
    assert list(found) == ["strong", "weak", "idle"]
    assert list(found.values()) == pytest.approx([8, 2, 0], rel=0.15, abs=0.02)


def test_importances_use_only_models_that_did_not_see_the_row():
    """A full-grown tree learns noise by heart, so on its own rows every column would look vital."""
    random = np.random.default_rng(0)
    tree = Family("decision_tree", {"view": ["native"], "min_samples_leaf": [1], "max_leaf_nodes": [1_000]})
    folds = [fold for seed in (0, 1) for fold in KFold(3, shuffle=True, random_state=seed).split(range(600))]
    fitted = fit(random.normal(size=(600, 2)), random.normal(size=600), families=[tree], cv=folds)
    assert fitted.cv_score_ > 1
    assert max(map(abs, importances(fitted._result).by_column.values())) < 0.2


def test_the_words_of_a_text_are_shuffled_with_it():
    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    fillers = random.choice(["cat", "dog", "hen", "owl", "ant", "bee"], (300, 7))
    texts = [
        " ".join(random.permutation([*words, ["bad", "top"][label]]))
        for words, label in zip(fillers, y, strict=True)
    ]
    X = pd.DataFrame({"noise": random.normal(size=300), "review": texts})
    found = importances(fit(X, y, families=["linear"])._result).by_column
    assert found["review"] > 0.5 > 10 * abs(found["noise"])


def test_the_column_that_matters_is_found_among_thousands_without_trees():
    assert next(iter(importances(model("many_columns")._result).by_column)) == 1_100


def test_split_gains_stand_in_where_no_row_is_held_out():
    fitted = model("time_ordered")
    found = importances(fitted._result)
    assert "trained again" in found.obstacle
    assert found.by_column["age"] == fitted.feature_importances_[0] > 0


def test_the_standard_error_of_an_accuracy_is_the_binomial_one():
    X, y = mixed_table()
    fitted = with_findings(fit(X, y, metric="accuracy"), fold_scores=[])
    binomial = (fitted.cv_score_ * (1 - fitted.cv_score_) / len(y)) ** 0.5
    assert standard_error(fitted._result) == pytest.approx(binomial, rel=0.15)


def test_repeating_the_folds_does_not_shrink_the_standard_error():
    scores = [0.0, 1.0, 0.0, 1.0]
    fitted = with_findings(model("repeated"), fold_scores=scores)
    assert standard_error(fitted._result) == pytest.approx(np.std(scores, ddof=1) / 2**0.5)


def test_a_custom_metric_is_not_taken_for_its_built_in_namesake():
    def mae(y_true, y_pred):
        return np.abs(y_true - y_pred).mean() / 1_000

    fitted = fit(*mixed_table("regression"), metric=make_scorer(mae, greater_is_better=False))
    assert 0 < standard_error(fitted._result) < fitted.cv_score_


def test_calibration_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    stated = random.random(1_000)
    happened = random.random(1_000) < stated**2
    observed, predicted = calibration_curve(happened, stated, n_bins=10, strategy="quantile")
    assert calibration_points(stated, happened, np.ones(1_000)) == pytest.approx(
        np.array([predicted, observed])
    )


def test_the_parameter_that_sets_the_score_comes_first_even_with_its_best_in_the_middle():
    random, first = np.random.default_rng(0), model("binary")._result.findings.trials[0]
    trials = [
        replace(
            first,
            score=(leaves - 30) ** 2,
            params={
                "fixed": 1,
                "idle": random.random(),
                "choice": str(random.integers(12)),
                "leaves": leaves,
            },
        )
        for leaves in range(0, 60, 2)
    ]
    found = telling_parameters(trials)
    assert found[0] == "leaves"
    assert set(found[1:]) == {"idle", "choice"}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.5, "0.50000"),
        (25_626.4, "25,626"),
        (-1.234567, "-1.2346"),
        (3e-9, "3.0000e-09"),
        (9_999.99, "10000"),
        (0, "0"),
    ],
)
def test_numbers_keep_five_digits(value, text):
    assert number(value) == text
