"""Time every feature at a usual size, and at ten times each dimension. A factor far above ten is a fault."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from generated import generated

import search_spaces
from automl_ens import AutoEnsemble
from automl_ens.base.machine import blas_threads
from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.judging import build_ensemble
from automl_ens.features.schema import read_schema
from automl_ens.features.views.draft import Rows
from automl_ens.features.views.recipes import OPTIONS, Recipe, cook
from automl_ens.fitting.preparing import Inputs, prepare
from automl_ens.learners.folds import Job, Workbench
from automl_ens.problem.metrics import METRICS
from automl_ens.problem.problem import settle_task

USUAL = {"rows": 3_000, "columns": 20, "classes": 3, "levels": 50, "trials": 3}
# A fixed effort, so that the time shows the size and not where early stopping ended.
EFFORT = {"n_estimators": 10, "max_iter": 10, "max_steps": 100, "n_components": 400}

Features = Iterator[tuple[str, Callable[[], object]]]


def inner_features(X: pd.DataFrame, y: np.ndarray, trials: int) -> Features:
    yield "column detection", partial(read_schema, X)
    inputs = Inputs.checked(X, y, None, None)
    prepared = prepare(
        inputs,
        *settle_task(inputs.y, inputs.weights, "multiclass", "auto"),
        AutoEnsemble()._settings(),
        raw=False,
    )
    problem, rows = prepared.problem, np.arange(len(y))
    for view in OPTIONS["view"]:
        yield (
            f"view {view}",
            partial(cook, Recipe(view), Rows(prepared.table, problem.goal, rows), lambda _, make: make()),
        )
    workbench = Workbench(prepared.table, problem.goal, 1e9)
    for family in search_spaces.FAMILIES:
        params = search_spaces.defaults(family, classification=True)
        effort = (
            {"max_iter" if family == "gbdt" else "n_estimators"}
            if family in ("gbdt", "xgboost", "lightgbm")
            else params
        )
        yield (
            f"family {family}",
            partial(
                workbench.run, Job(0, 0, family, params | {k: v for k, v in EFFORT.items() if k in effort}, 0)
            ),
        )
    width = problem.goal.target.width
    noisy = np.eye(width)[y] + np.random.default_rng(0).exponential(size=(4 * trials, len(y), width))
    said = (noisy / noisy.sum(axis=2, keepdims=True)).astype(np.float32)
    yield "stacking", partial(build_ensemble, Evidence(problem, rows, said, np.ones(len(said))), "auto")
    readings = {"probabilities": said[0], "labels": said[0].argmax(axis=1), "values": said[0, :, 0]}
    for metric in METRICS.values():
        yield (
            f"metric {metric.name}",
            partial(metric.formula, y + (metric.reads == "values"), readings[metric.reads], inputs.weights),
        )


def python_features(X: pd.DataFrame, y: np.ndarray, trials: int, folder: Path) -> Features:
    model = AutoEnsemble(
        task="multiclass", max_trials=trials, families=["linear"], cv=2, run_dir=folder / "run", verbose=0
    )
    yield "fit", partial(model.fit, X, y)
    yield "resume", partial(model.fit, X, y)
    yield "predict", partial(model.predict_proba, X)
    yield "predict one row", partial(model.predict_proba, X.head(1))
    yield "importances", lambda: model.feature_importances_
    yield "save", partial(model.save, folder / "model.aens")
    yield "load", partial(AutoEnsemble.load, folder / "model.aens")
    yield "refit", partial(model.refit, X, y)
    yield "compact", partial(model.compact, X, y)
    yield "report", partial(model.report, folder / "report.html")
    regression = AutoEnsemble(task="regression", max_trials=1, families=["linear"], cv=2, verbose=0).fit(X, y)
    yield "intervals", partial(regression.predict_interval, X)


def command_features(X: pd.DataFrame, y: np.ndarray, trials: int, folder: Path) -> Features:
    X.copy().assign(target=y).to_csv(folder / "train.csv", index=False)
    X.to_csv(folder / "test.csv", index=False)
    options = f"--task multiclass --families linear --cv 2 --max-trials {trials} --run-dir command"
    fit = f"fit train.csv --test test.csv --out a.csv {options}"
    for line in (fit, "predict command test.csv --out b.csv", "status command"):
        command = [sys.executable, "-m", "automl_ens", *line.split()]
        yield (
            f"command {line.split()[0]}",
            partial(subprocess.run, command, cwd=folder, check=True, capture_output=True),
        )


def time_all(size: dict[str, int]) -> dict[str, float]:
    X, y = generated(size["rows"], size["columns"], size["classes"], size["levels"])
    seconds = {}
    with tempfile.TemporaryDirectory() as folder, blas_threads(1):
        outer = (
            features(X, y, size["trials"], Path(folder)) for features in (python_features, command_features)
        )
        for features in (inner_features(X, y, size["trials"]), *outer):
            for name, run in features:
                started = time.perf_counter()
                run()
                seconds[name] = time.perf_counter() - started
    return seconds


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    time_all(USUAL | {"rows": 100})  # imports and compiles
    usual = pd.Series(time_all(USUAL))
    factors = {
        f"10x {name}": pd.Series(time_all(USUAL | {name: 10 * size})) / usual for name, size in USUAL.items()
    }
    print(pd.DataFrame({"ms": 1_000 * usual} | factors).round(1).to_string())


if __name__ == "__main__":
    main()
