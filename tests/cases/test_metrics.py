"""Each metric against scikit-learn's, scorers, and what a metric steers."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from automl_ens import Family
from automl_ens.ensemble.thresholds import tune_if_it_holds
from automl_ens.problem.metrics import ALIASES, METRICS, builtin_metric
from tests.cases.helpers import prepared, quick
from tests.tables import mixed_table


def of_positive(function, **for_many):
    def oracle(y, said, **weights):
        if said.shape[1] == 2:
            return function(y, said[:, 1], **weights)
        return function(y, said, **weights, **for_many)

    return oracle


def map_at_3(y, said, sample_weight):
    """From scikit-learn's top-k accuracy: a hit at rank r counts 1/r."""
    within = [sk.top_k_accuracy_score(y, said, k=k, sample_weight=sample_weight) for k in (1, 2, 3)]
    return np.diff(within, prepend=0) @ [1, 1 / 2, 1 / 3]


ORACLES = {
    "log_loss": sk.log_loss,
    "roc_auc": of_positive(sk.roc_auc_score, multi_class="ovr"),
    "average_precision": of_positive(sk.average_precision_score),
    "brier": of_positive(sk.brier_score_loss),
    "map@3": map_at_3,
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "f1": sk.f1_score,
    "f1_macro": partial(sk.f1_score, average="macro"),
    "mcc": sk.matthews_corrcoef,
    "quadratic_kappa": partial(sk.cohen_kappa_score, weights="quadratic"),
    "rmse": sk.root_mean_squared_error,
    "mse": sk.mean_squared_error,
    "rmsle": sk.root_mean_squared_log_error,
    "msle": sk.mean_squared_log_error,
    "r2": sk.r2_score,
    "mae": sk.mean_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "pinball@0.9": partial(sk.mean_pinball_loss, alpha=0.9),
}
SIZES = {"f1": [2], "map@3": [5]}


def made_up(metric, classes, ties):
    random = np.random.default_rng(classes)
    if metric.reads == "values":
        y = random.lognormal(size=200)
        return y, y * random.lognormal(0, 0.3, 200)
    y = random.integers(classes, size=200)
    scores = (random.integers(1, 4, (200, classes)) if ties else random.random((200, classes))) * 1.0
    scores[np.arange(200), y] *= 2
    return y, scores.argmax(axis=1) if metric.reads == "labels" else scores / scores.sum(axis=1)[:, None]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", [*METRICS, "map@3", "pinball@0.9"])
def test_each_formula_agrees_with_scikit_learn(name, weighted):
    metric = builtin_metric(name)
    weights = np.random.default_rng(0).choice([0, 0.5, 3], 200) if weighted else np.ones(200)
    for classes in SIZES.get(name, [2, 5]):
        y, said = made_up(metric, classes, ties=name != "map@3")
        score = metric.formula(y, said, weights)
        assert score == pytest.approx(ORACLES[name](y, said, sample_weight=weights))
        perfect = np.eye(classes)[y] if metric.reads == "probabilities" else y
        assert metric.error(metric.formula(y, perfect, weights)) < metric.error(score)


@pytest.mark.parametrize("alias", sorted(ALIASES.keys() & sk.get_scorer_names()))
def test_scikit_learns_names_give_its_scores(alias):
    regression = builtin_metric(alias).reads == "values"
    X, y = mixed_table("regression" if regression else "binary", rows=100)
    model = quick(metric=alias).fit(X, y)
    said = getattr(model, "predict_proba" if builtin_metric(alias).reads == "probabilities" else "predict")(X)
    assert abs(sk.get_scorer(alias)(model, X, y)) == pytest.approx(ORACLES[model.metric_](y, said))


def cost(y, said, sample_weight=None):
    """A miss costs ten false alarms."""
    return np.average(
        10 * (y == "sick") * (said == "well") + (y == "well") * (said == "sick"), weights=sample_weight
    )


def closeness(estimator, X, y):
    return -np.abs(estimator.predict(X) - y).max()


@pytest.mark.parametrize(
    ("task", "metric", "oracle"),
    [
        ("binary", "roc_auc", ORACLES["roc_auc"]),
        ("multiclass", "map@3", lambda y, p: np.mean(1 / (p >= p[np.arange(len(y)), y, None]).sum(axis=1))),
        ("multiclass", "roc_auc_ovo", partial(sk.roc_auc_score, multi_class="ovo")),
        ("binary", sk.get_scorer("roc_auc"), ORACLES["roc_auc"]),
        (
            "binary",
            sk.make_scorer(sk.log_loss, response_method="predict_proba", greater_is_better=False),
            sk.log_loss,
        ),
        ("regression", "rmse", sk.root_mean_squared_error),
        ("regression", "neg_median_absolute_error", sk.median_absolute_error),
        ("regression", "explained_variance", sk.explained_variance_score),
        ("regression", closeness, lambda y, said: -sk.max_error(y, said)),
    ],
)
def test_cv_score_is_the_metric_of_the_out_of_fold_predictions(task, metric, oracle):
    X, y = mixed_table(task, rows=120)
    model = quick(metric=metric).fit(X, y)
    assert model.cv_score_ == pytest.approx(oracle(y, model.oof_predictions_))


@pytest.mark.parametrize(("metric", "oracle"), [("rmse", sk.root_mean_squared_error), ("r2", sk.r2_score)])
def test_the_leaderboard_is_in_the_natural_sign_and_best_first(metric, oracle):
    X, y = mixed_table("regression")
    ridges = Family("linear", {"alpha": [1_000, 1, 100]})
    model = quick(metric=metric, families=[ridges], max_trials=3, ensemble="mean").fit(X, y)
    board = model.leaderboard_
    assert [params["alpha"] for params in board.params] == [1, 100, 1_000]
    assert board.score.tolist() == pytest.approx(
        [oracle(y, model.member_oof_[f"linear_{n}"]) for n in board.trial]
    )


def test_a_users_function_gets_their_labels_and_moves_the_threshold():
    (X, y), (X_test, y_test) = mixed_table(rows=400), mixed_table(rows=1_000, seed=1)
    names = np.array(["sick", "well"])
    model = quick(metric=sk.make_scorer(cost, greater_is_better=False)).fit(X, names[y])
    likeliest = names[model.predict_proba(X_test).argmax(axis=1)]
    assert model.metric_ == "cost"
    assert cost(names[y_test], model.predict(X_test)) < 0.7 * cost(names[y_test], likeliest)


def test_a_scorer_that_is_undefined_on_a_fold_without_a_class_still_works():
    X, y = mixed_table("multiclass", rows=90)
    y[0] = 3
    model = quick(metric="roc_auc_ovo").fit(X, y)
    assert model.cv_score_ == pytest.approx(sk.roc_auc_score(y, model.oof_predictions_, multi_class="ovo"))


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        ("neg_mean_poisson_deviance", sk.mean_poisson_deviance),
        ("neg_mean_squared_log_error", sk.mean_squared_log_error),
        (
            sk.make_scorer(sk.root_mean_squared_log_error, greater_is_better=False),
            sk.root_mean_squared_log_error,
        ),
    ],
)
def test_predictions_stay_where_the_metric_is_defined(metric, oracle):
    X, y = mixed_table("regression")
    counts = np.maximum(y - 110, 0).round()
    model = quick(metric=metric).fit(X, counts)
    assert oracle(counts, model.predict(X)) < oracle(counts, np.full(300, counts.mean()))


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("rocauc", "Did you mean 'roc_auc'"),
        ("pinball@90", "Did you mean 'pinball@0.9'"),
        (sk.f1_score, "make_scorer"),
        (None, "neither a name nor a scorer"),
        (sk.make_scorer(sk.mean_absolute_error), "greater_is_better=False"),
        (sk.make_scorer(lambda y, said, sample_weight: 1 / 0), "cannot score .* division by zero"),
        (sk.make_scorer(lambda y, said: 0), "takes no sample_weight"),
    ],
)
def test_bad_metrics_are_refused_before_training(metric, message):
    with pytest.raises(ValueError, match=message):
        prepared(*mixed_table(), sample_weight=np.arange(300), metric=metric)


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "gbdt"])
@pytest.mark.parametrize(
    ("metric", "share_below"),
    [
        ("rmse", 0.69),  # of a standard lognormal, below its mean
        ("mae", 0.5),
        ("mape", 0.16),
        ("pinball@0.9", 0.9),
        (sk.make_scorer(sk.mean_pinball_loss, alpha=0.2, greater_is_better=False), 0.2),
    ],
)
def test_the_metric_steers_the_learners_to_its_own_optimum(family, metric, share_below):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"kind": random.integers(3, size=900)})
    y = (1 + X.kind) * random.lognormal(size=900)
    steered = Family(family, {"log_target": False, "learning_rate": 0.3})
    (said,) = quick(metric=metric, families=[steered], cv=2).fit(X, y).predict_members(X).values()
    assert np.mean(y < said) == pytest.approx(share_below, abs=0.06)


def rare_classes(rows, seed, cuts):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    return X, np.digitize(X[:, 0] + random.logistic(0, 0.7, rows), cuts)


@pytest.mark.parametrize(
    ("metric", "cuts"),
    [
        ("f1", [2.5]),
        ("mcc", [2.5]),
        ("balanced_accuracy", [2.5]),
        ("f1_macro", [1.5, 2.5]),
        ("quadratic_kappa", [-2.5, -1.5, 1.5, 2.5]),
    ],
)
def test_thresholds_beat_the_likeliest_class_and_leave_probabilities_alone(metric, cuts):
    (X, y), (X_test, y_test) = rare_classes(1_500, 0, cuts), rare_classes(10_000, 1, cuts)
    tuned, plain = (quick(metric=name, ensemble="stack").fit(X, y) for name in (metric, "log_loss"))
    score = ORACLES[metric](y_test, tuned.predict(X_test))
    assert score > ORACLES[metric](y_test, plain.predict(X_test)) + 0.03
    assert tuned.cv_score_ == pytest.approx(score, abs=0.08)
    np.testing.assert_allclose(tuned.predict_proba(X_test), plain.predict_proba(X_test))


def test_a_threshold_that_does_not_hold_up_is_not_used():
    """True probabilities need none for accuracy, though some threshold always wins on the rows at hand."""
    random, rows, used = np.random.default_rng(0), np.arange(300), []
    for _ in range(20):
        chances = random.random((300, 1))
        problem = prepared(chances, random.random(300) < chances[:, 0], metric="accuracy").problem
        used.append(tune_if_it_holds(problem, rows, chances, problem.goal.splits.folds)[0] is not None)
    assert np.mean(used) <= 0.35
