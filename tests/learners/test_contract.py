"""What every family owes: its library's predictions, early stopping, and respect for a deadline."""

import math
import time
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import xgboost
from scipy.special import expit
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import search_spaces
from automl_ens.base import archive
from automl_ens.base.machine import no_warnings
from automl_ens.learners import kernel, learner
from automl_ens.learners.lesson import Examples, Lesson, Size
from automl_ens.learners.svm import MARGIN_SLOPE
from automl_ens.model.members import FoldModel
from automl_ens.predictors.adapters import Rescale
from automl_ens.problem.losses import Loss

TREES = ["lightgbm", "xgboost", "gbdt", "random_forest", "extra_trees", "decision_tree"]
CLASSES = [0, 2, 4]
LEVELS = np.array([0, 5, 0, 60, 0, 0])
QUICK = {"max_steps": 120, "n_estimators": 12, "min_samples_leaf": 3, "learning_rate": 0.2}


def examples(family, n_classes, rows, seed):
    """Trees get gaps, categories, and in new rows also unseen codes and gaps where training had none."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 6)).astype(np.float32)
    X[:, 1], X[:, 3] = random.integers(5, size=rows), random.integers(60, size=rows)
    signal = X[:, 0] + X[:, 2] + (X[:, 1] % 2) + np.sin(3 * X[:, 3]) + random.normal(0, 0.3, rows)
    if family in TREES:
        signal += (gaps := random.random(rows) < 0.15)
        X[gaps, 0], X[random.random(rows) < 0.1, 1], X[:, 5] = np.nan, np.nan, np.nan
        if seed:
            X[::7, 2], X[::11, 3], X[::13, 3], X[::5, 1] = np.nan, 60, np.nan, 5
    else:
        X[:, 1], X[:, 3] = X[:, 1] % 2, np.sin(3 * X[:, 3])
    y = np.digitize(signal, {2: [0.5], 4: [-0.7, 0.5, 1.7]}[n_classes]) if n_classes else signal / 2
    return Examples(X, y, random.uniform(0.5, 1.5, rows))


def lesson_for(family, n_classes, rows=900, **params):
    defaults = search_spaces.library_params(search_spaces.defaults(family, bool(n_classes)))
    quick = {name: QUICK[name] for name in QUICK.keys() & defaults.keys()} | (
        {"learning_rate": 0.02} if family == "mlp" else {}
    )
    valid, loss = examples(family, n_classes, 300, seed=1), Loss("log" if n_classes else "squared")
    return Lesson(
        examples(family, n_classes, rows, seed=0),
        valid,
        LEVELS * (family in TREES),
        n_classes,
        loss,
        defaults | quick | params,
        validation_loss=lambda said: loss(valid.y, said, valid.weights),
    )


def train(family, lesson):
    with no_warnings():
        return learner(family).train(lesson)


def library_prediction(family, source, lesson):
    X = lesson.valid.X
    if family == "knn":
        source = (KNeighborsClassifier if lesson.n_classes else KNeighborsRegressor)(**lesson.params)
        source.fit(lesson.train.X.astype(float), lesson.train.y)
    if family == "lightgbm":
        return source.predict(X)
    if family == "xgboost":
        return source.predict(xgboost.DMatrix(X, feature_types=source.feature_types, enable_categorical=True))
    if not lesson.n_classes:
        return source.predict(X)
    if family == "svm":
        return expit(MARGIN_SLOPE * source.decision_function(X))
    return source.predict_proba(X)[:, -lesson.width :]


@pytest.mark.parametrize("n_classes", CLASSES)
@pytest.mark.parametrize("family", sorted({*search_spaces.FAMILIES} - {"mlp", "kernel"}))
def test_frozen_model_predicts_what_its_library_does(family, n_classes):
    lesson = lesson_for(family, n_classes)
    if family == "knn":  # scikit-learn's takes no weights
        lesson = replace(lesson, train=lesson.train._replace(weights=np.ones(900)))
    trained = train(family, lesson)
    said = trained.at(-1).predict(lesson.valid.X)
    if family == "svm" and n_classes > 2:  # the library gives no probabilities, so the margins are compared
        said = MARGIN_SLOPE * expit(replace(trained.at(-1), link="identity").predict(lesson.valid.X)) / 2
    expected = library_prediction(family, trained.source, lesson)
    np.testing.assert_allclose(said, expected.reshape(said.shape), atol=2e-5)


@pytest.mark.parametrize("n_classes", CLASSES)
@pytest.mark.parametrize("family", search_spaces.FAMILIES)
def test_it_learns_and_its_predictions_survive_batching_and_a_file(family, n_classes, tmp_path):
    lesson = lesson_for(family, n_classes)
    trained, (X, y, _) = train(family, lesson), lesson.valid
    said = trained.predictions(X)[-1]
    if n_classes:
        labels = said.argmax(axis=1) if n_classes > 2 else said[:, 0] > 0.5
        assert np.mean(labels == y) > np.bincount(y).max() / len(y) + 0.1
    else:
        assert np.mean((said[:, 0] - y) ** 2) < 0.7 * y.var()
    for back, known in enumerate(reversed(trained.curve.predictions), start=1):
        np.testing.assert_allclose(trained.at(-back).predict(X), known, atol=2e-5)
    archive.write(tmp_path / "model", FoldModel("", trained.at(-1), Rescale()))
    loaded = archive.read(tmp_path / "model", FoldModel)
    np.testing.assert_allclose(
        np.vstack([loaded.predict(X[[row]]) for row in range(40)]), said[:40], atol=1e-6
    )
    assert learner(family).cost(Size(900, 6, lesson.width), lesson.params | {"view": "dense"}) > 0


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "gbdt"])
def test_boosters_stop_early_and_every_stage_is_a_prefix(family):
    lesson = lesson_for(family, 4)
    trained = train(family, lesson)
    stages = trained.predictions(lesson.valid.X)
    assert np.argmin([lesson.validation_loss(said) for said in stages]) < len(stages) - 1
    assert trained.steps[-1] < 300
    shorter = train(family, replace(lesson, valid=None, steps=trained.steps[5], cache={}))
    np.testing.assert_allclose(shorter.at(-1).predict(lesson.valid.X), stages[5], atol=1e-6)
    np.testing.assert_array_equal(trained.at(5).predict(lesson.valid.X), stages[5])


def test_the_network_stops_early_on_noise():
    lesson = lesson_for("mlp", 2, rows=200, max_steps=1000)
    shuffled = lesson.train._replace(y=np.random.default_rng(0).permutation(lesson.train.y))
    assert train("mlp", replace(lesson, train=shuffled)).steps[-1] < 1000


@pytest.mark.parametrize("family", search_spaces.FAMILIES)
def test_a_deadline_gives_a_smaller_model_and_says_so(family, monkeypatch):
    lesson = lesson_for(family, 0, rows=45_000 if family in ("linear", "decision_tree") else 1_200)
    ticks = count()
    monkeypatch.setattr(time, "monotonic", lambda: float(next(ticks)))
    trained = train(family, replace(lesson, deadline=0.0))
    assert trained.hurried
    assert np.isfinite(trained.at(-1).predict(lesson.valid.X)).all()


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "gbdt", "mlp"])
def test_a_quantile_loss_leaves_that_share_below(family):
    lesson, loss = lesson_for(family, 0, rows=2_000), Loss("quantile", 0.85)
    valid = examples(family, 0, 1_000, seed=0)
    lesson = replace(
        lesson, loss=loss, valid=valid, validation_loss=lambda said: loss(valid.y, said, valid.weights)
    )
    said = train(family, lesson).at(-1).predict(valid.X)[:, 0]
    assert 0.68 < np.mean(valid.y < said) < 0.95  # overfitting pulls it toward a half


@pytest.mark.parametrize("kind", ["poly", "sigmoid", "linear"])
def test_other_svm_kernels(kind):
    lesson = lesson_for("svm", 0, rows=200, kernel=kind, coef0=0.3)
    trained = train("svm", lesson)
    np.testing.assert_allclose(
        trained.at(-1).predict(lesson.valid.X)[:, 0], trained.source.predict(lesson.valid.X), atol=1e-4
    )


@pytest.mark.parametrize(("centres", "tolerance"), [(900, 0.01), (400, 0.15)])
def test_kernel_ridge_is_scikit_learns_with_the_same_kernel(centres, tolerance, monkeypatch):
    monkeypatch.setattr(kernel, "likeliest_penalty", lambda rows: 0.2)
    lesson = lesson_for("kernel", 0, n_components=centres)
    machine, (X, y, weights) = train("kernel", lesson).at(-1), lesson.train

    def similarity(rows):
        return np.exp(-np.linalg.norm((rows[:, None] - X) * machine.projection, axis=2)).astype(float)

    mean = np.average(y, weights=weights)
    oracle = KernelRidge(alpha=0.2, kernel="precomputed").fit(similarity(X), y - mean, sample_weight=weights)
    error = machine.predict(lesson.valid.X)[:, 0] - mean - oracle.predict(similarity(lesson.valid.X))
    assert math.sqrt(np.mean(error**2)) < tolerance * y.std()
    assert machine.projection[4] < 0.5 * machine.projection[0], "a column of noise is shrunk"


def test_a_forest_on_many_classes_has_a_bounded_size():
    random = np.random.default_rng(0)
    many = Examples(random.random((4_000, 2), np.float32), np.arange(4_000) % 400, np.ones(4_000))
    trees = train("extra_trees", Lesson(many, None, np.zeros(2), 400, Loss("log"), {"n_estimators": 8})).at(
        -1
    )
    assert trees.values.nbytes < 17e6  # unbounded, it would be 51 MB


@pytest.mark.parametrize("centres", [300, 1_000])
def test_kernel_ridge_copes_with_many_near_copies_far_from_the_centre(centres):
    random = np.random.default_rng(0)
    X = (random.integers(3, size=(2_000, 2)) ** 8 + random.normal(0, 1e-2, (2_000, 2))).astype(np.float32)
    y = (X[:, 0] > 100).astype(float)
    params = {"alpha": 0.1, "bandwidth": 0.3, "rounds": 1, "diagonal": False, "n_components": centres}
    trained = train(
        "kernel", Lesson(Examples(X, y, np.ones(2_000)), None, np.zeros(2), 0, Loss("squared"), params)
    )
    assert np.abs(trained.at(-1).predict(X)[:, 0] - y).mean() < 0.05


@pytest.mark.parametrize(
    ("family", "objective"),
    [
        ("lightgbm", "cross_entropy"),
        ("lightgbm", "poisson"),
        ("xgboost", "reg:logistic"),
        ("xgboost", "reg:gamma"),
    ],
)
def test_a_named_objective_keeps_its_link(family, objective):
    lesson = lesson_for(family, 0, objective=objective, n_estimators=5)
    lesson = replace(lesson, train=lesson.train._replace(y=expit(lesson.train.y)))
    trained = train(family, lesson)
    expected = library_prediction(family, trained.source, lesson)
    np.testing.assert_allclose(trained.at(-1).predict(lesson.valid.X)[:, 0], expected, atol=2e-5)


def test_an_objective_whose_link_we_lack_is_refused():
    with pytest.raises(ValueError, match="objective 'multiclassova'"):
        train("lightgbm", lesson_for("lightgbm", 4, objective="multiclassova"))


def test_a_long_patience_keeps_the_best_round_within_reach():
    trained = train(
        "lightgbm", lesson_for("lightgbm", 2, rows=200, n_estimators=900, early_stopping_rounds=400)
    )
    assert len(trained.curve.predictions) == len(trained.steps) > 25
