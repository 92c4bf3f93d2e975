"""Make the files that every later release must open: `python -m tests.stored.make`.

They stand for what users have on their disks, so once a format is released they are not made again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.pipeline import make_pipeline

from automl_ens import AutoEnsemble, Family
from automl_ens.base.archive import VERSION

FOLDER = Path(__file__).with_name(f"version_{VERSION}")
ROWS, ROWS_PREDICTED = 300, 12
MANY_LEVELS = 270  # more than a tree's codes can tell apart


class Nearest(RegressorMixin, BaseEstimator):
    """A user's own estimator whose pickle does not depend on any library's version."""

    def fit(self, X, y):
        self.known_ = list(zip(np.asarray(X)[:, 0].tolist(), y.tolist(), strict=True))[:20]
        return self

    def predict(self, X):
        return np.array([min(self.known_, key=lambda pair: abs(pair[0] - x))[1] for x in np.asarray(X)[:, 0]])


def generate():
    random = np.random.default_rng(0)
    size, weight = random.integers(1, 60, ROWS), random.lognormal(2, 1, ROWS).round(1)
    colour, words = random.choice(list("abcdefg"), ROWS), ["good", "bad", "slow", "kind", "very", "not", "so"]
    notes = [" ".join(random.choice(words, 9)) for _ in range(ROWS)]
    signal = size / 15 + np.log(weight) + (colour == "a") + [0.5 * note.count("good") for note in notes]
    signal += random.normal(0, 0.3, ROWS)
    grade = np.digitize(signal, np.quantile(signal, [0.6, 0.85]))
    return pd.DataFrame(
        {
            "size": size,
            "weight": np.where(random.random(ROWS) < 0.1, np.nan, weight),
            "colour": colour,
            "seat": [f"{random.choice(list('ABC'))}/{random.integers(30)}" for _ in range(ROWS)],
            "day": (np.datetime64("2024-01-01") + random.integers(400, size=ROWS)).astype(str),
            "note": notes,
            "shop": np.arange(ROWS) % MANY_LEVELS,
            "price": np.exp(signal).round(2),
            "grade": grade,
            "sold": np.where(signal > np.quantile(signal, 0.8), "yes", "no"),
            "kind": np.r_[["rare"], np.where(grade[1:], "high", "low")],
        }
    )


def one(family, **params):
    return Family(family, {name: [value] for name, value in params.items()})


FEW = ["size", "weight", "colour"]
# By file name: the columns, the target, and the estimator's parameters.
MODELS = {
    "regression": (
        [*FEW, "seat", "day", "note", "shop"],
        "price",
        {
            "column_types": {"shop": "category", "note": "text"},
            "families": [
                one("lightgbm", view="rich", n_estimators=4, log_target=True),
                one("xgboost", view="native", n_estimators=4, max_depth=3),
                one("linear", view="sparse"),
                one("adaboost", n_estimators=3, select_k=3),
            ],
        },
    ),
    "binary": (
        FEW,
        "sold",
        {
            "metric": "balanced_accuracy",
            "families": [
                one("mlp", width=8, max_steps=20),
                one("kernel", impute="predict"),
                one("knn", select_k=2),
            ],
        },
    ),
    "ordered": (FEW, "grade", {"metric": "quadratic_kappa", "families": [one("knn", n_neighbors=60)]}),
    "rare_class": (FEW, "kind", {"families": [one("extra_trees", n_estimators=2), one("svm", C=1.0)]}),
    "constant": (["size"], "sold", {"column_types": {"size": "drop"}}),
    "own": (["size"], "price", {"families": [make_pipeline(Nearest())], "ensemble": Nearest()}),
}
RUN = ([*FEW, "day", "note"], "price", {"families": ["linear"], "column_types": {"note": "text"}})


def read_table():
    return pd.read_csv(FOLDER / "table.csv")


def fit(table, columns, target, params, **more):
    trials = len(params.get("families", [None]))
    usual = {"cv": 2, "ensemble": "mean", "max_trials": trials, "n_jobs": 1, "verbose": 0}
    return AutoEnsemble(**usual | params | more).fit(table[columns], table[target])


def answers(model, table):
    rows = table.head(ROWS_PREDICTED)
    method = model.predict_interval if model.task_ == "regression" else model.predict_proba
    return {"predict": model.predict(rows).tolist(), method.__name__: method(rows).tolist()}


def make():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    generate().to_csv(FOLDER / "table.csv", index=False)
    table = read_table()
    expected = {"run": answers(fit(table, *RUN, max_trials=2, run_dir=FOLDER / "run"), table)}
    for name, recipe in MODELS.items():
        model = fit(table, *recipe)
        model.save(FOLDER / f"{name}.aens")
        expected[f"{name}.aens"] = answers(model, table)
    (FOLDER / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    from tests.stored import make as module  # so that a pickle names its class, and holds no bytecode

    module.make()
