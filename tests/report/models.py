"""One fitted model of each kind that a report must cope with. Each is made once."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import RepeatedKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

from automl_ens import AutoEnsemble, AutoEnsembleWarning, Family, TimeFolds
from automl_ens.model.findings import FAILED, PRUNED
from tests.tables import mixed_table

MARKUP, FORMULA, SCRIPTS = "<script>alert(1)</script>", r"$\nosuch{x}$", "数据 مرحبا"
LONG = "a_name_without_any_space_" * 8
TREES = Family("lightgbm", {"learning_rate": [0.3], "num_leaves": [4, 6, 8]})


def fit(X, y, sample_weight=None, **params):
    params = {"families": [TREES], "max_trials": 1, "cv": 3, "verbose": 0} | params
    with warnings.catch_warnings(action="ignore", category=AutoEnsembleWarning):
        return AutoEnsemble(**params).fit(X, y, sample_weight)


def with_findings(model, **changes):
    return model._holding(replace(model._result, findings=replace(model._result.findings, **changes)))


def unusual_names():
    X, y = mixed_table("multiclass")
    X.columns = [MARKUP, FORMULA, SCRIPTS, LONG, '"><img src=//localhost/x>']
    family = Family("lightgbm", TREES.space, name=f"{MARKUP}{FORMULA}")

    def score(y_true, y_pred):
        return np.mean(y_true == y_pred)

    score.__name__ = f"{FORMULA} <b>{SCRIPTS}"
    labels = np.array([MARKUP, FORMULA + SCRIPTS, LONG])[y]
    return fit(X, labels, families=[family], max_trials=3, metric=make_scorer(score))


def many_classes():
    y = np.arange(900) % 300
    X = np.random.default_rng(0).normal(size=(300, 3))[y] + np.random.default_rng(1).normal(0, 0.1, (900, 3))
    return fit(X, [f"class number {label}" for label in y], families=["knn"], cv=2)


def many_columns():
    X = np.random.default_rng(0).normal(size=(80, 1_200))
    return fit(
        X, 5 * X[:, 1_100] + X[:, 3], families=[Family("linear", {"view": ["dense"], "select_k": [2]})], cv=2
    )


def many_trials():
    findings, random = model("binary")._result.findings, np.random.default_rng(0)
    first = findings.trials[0]
    more = [
        replace(
            first,
            number=number,
            score=0.4 + random.exponential(0.05),
            finished_at=10.0 * number,
            params=first.params
            | {"num_leaves": int(random.integers(2, 200)), "view": [None, "rich", 3][number % 3]},
        )
        for number in range(10, 5_000)
    ]
    dropped = [replace(first, number=5_000, state=PRUNED, score=np.nan, fold_scores=[])]
    dropped += [
        replace(dropped[0], number=5_001 + at, state=FAILED, error=f"ValueError: {MARKUP} {LONG} {at % 30}")
        for at in range(90)
    ]
    return with_findings(model("binary"), trials=[*findings.trials, *more, *dropped])


def failed_trial():
    refused = Family("decision_tree", {"max_depth": [-5]})
    return fit(*mixed_table(), families=[TREES, refused], max_trials=2)


def time_ordered():
    X, y = mixed_table("regression")
    return fit(X.assign(day=pd.date_range("2024-01-01", periods=len(X))), y, cv=TimeFolds("day", 3))


def own_pipeline():
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["age"])), LogisticRegression())
    return fit(*mixed_table(), families=[Family(pipeline)], n_jobs=1)


def weighted():
    X, y = mixed_table("multiclass")
    return fit(X, y, np.arange(len(y)) % 4, metric="balanced_accuracy")


MAKERS = {
    "binary": lambda: fit(
        *mixed_table(), families=[TREES, "linear"], max_trials=6, metric="roc_auc", ensemble="mean"
    ),
    "regression": lambda: fit(*mixed_table("regression")),
    "weighted": weighted,
    "unusual_names": unusual_names,
    "many_classes": many_classes,
    "many_columns": many_columns,
    "many_trials": many_trials,
    "failed_trial": failed_trial,
    "time_ordered": time_ordered,
    "repeated": lambda: fit(*mixed_table(), cv=RepeatedKFold(n_splits=2, n_repeats=2, random_state=0)),
    "holdout": lambda: fit(*mixed_table(), cv=ShuffleSplit(1, test_size=0.3, random_state=0)),
    "own_pipeline": own_pipeline,
    "own_meta_learner": lambda: fit(*mixed_table(), max_trials=2, ensemble=LogisticRegression()),
    "constant": lambda: fit(np.ones((40, 2)), np.arange(40) % 2),
    "undefined_score": lambda: with_findings(model("binary"), cv_score=np.nan, fold_scores=[np.nan] * 3),
    "refitted": lambda: model("regression").refit(*mixed_table("regression")),
    "compact": lambda: model("binary").compact(*mixed_table()),
}


@cache
def model(kind):
    return MAKERS[kind]()
