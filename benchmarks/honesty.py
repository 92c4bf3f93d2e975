"""Measure whether the scores and the intervals that a model reports come true.

python benchmarks/honesty.py shuffled --trials 100
python benchmarks/honesty.py schemes --trials 12
python benchmarks/honesty.py intervals TABLES --trials 12
python benchmarks/honesty.py metrics TABLES --trials 12

TABLES is a folder as the arena takes it. Each command prints a Markdown table.
"""

import argparse
import json
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arena import split
from sklearn.metrics import f1_score, mean_absolute_error, roc_auc_score, root_mean_squared_error

from automl_ens import AutoEnsemble, AutoEnsembleWarning, TimeFolds

Row = dict[str, Any]
MOST_AUC_BY_CHANCE = 0.55
COVERAGE = 0.9
SMALL_TABLE = 5_000  # rows, below which one split says too little about coverage
STEERED = {"lending_club": ("f1", f1_score), "melbourne_housing": ("mae", mean_absolute_error)}


def model(args: argparse.Namespace, seed: int, **params: Any) -> AutoEnsemble:
    return AutoEnsemble(
        max_trials=args.trials,
        families=args.families,
        n_jobs=args.jobs,
        random_state=seed,
        verbose=0,
        **params,
    )


def tables(args: argparse.Namespace) -> list[Row]:
    listed = json.loads((args.suite / "manifest.json").read_text())
    return [table for table in listed if not args.only or table["name"] in args.only]


def with_error(values: Any) -> str:
    """The mean, and its standard error."""
    return f"{np.mean(values):.3f} ± {pd.Series(values).sem():.3f}"


def shuffled(args: argparse.Namespace) -> Iterator[Row]:
    """ROC AUC on 300 rows whose labels have nothing to do with them."""
    scores = []
    for seed in range(args.seeds):
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.normal(size=(3_300, 8))).add_prefix("x")
        X["code"] = pd.Categorical(random.integers(100, size=len(X)))
        y = random.permutation(len(X)) % 2
        fitted = model(args, seed, metric="roc_auc").fit(X[:300], y[:300])
        test = roc_auc_score(y[300:], fitted.predict_proba(X[300:])[:, 1])
        scores.append(
            {"cv_score_": fitted.cv_score_, "best trial": fitted.leaderboard_.score.max(), "test": test}
        )
        yield {"seed": seed} | scores[-1]
    yield {"seed": f"mean (limit {MOST_AUC_BY_CHANCE})"} | pd.DataFrame(scores).apply(with_error).to_dict()


def patients(random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, int, Row, Row]:
    """Ten visits each. A patient is easy to recognise, and has a level that says nothing about others."""
    who = np.arange(12_000) // 10
    X = pd.DataFrame(random.normal(size=(1_200, 4))[who] + random.normal(0, 0.03, (len(who), 4)))
    y = X[0].to_numpy() + random.normal(size=1_200)[who] + random.normal(0, 0.3, len(who))
    return X, y, 2_000, {}, {"groups": who[:2_000]}


def days(random: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, int, Row, Row]:
    """Ten rows a day. Each day has a level of its own, which earlier days do not foretell."""
    day = np.arange(4_000) // 10
    X = pd.DataFrame({"day": day, "x": random.normal(size=len(day)), "noise": random.normal(size=len(day))})
    y = X.x.to_numpy() + random.normal(size=400)[day] + random.normal(0, 0.3, len(day))
    return X, y, 2_000, {"cv": TimeFolds("day")}, {}


def schemes(args: argparse.Namespace) -> Iterator[Row]:
    """cv_score_ against the RMSE on new groups and on later days."""
    for generate in (patients, days):
        for right in (False, True):
            said, found = [], []
            for seed in range(args.seeds):
                X, y, seen, params, metadata = generate(np.random.default_rng(seed))
                fitted = model(args, seed, **params if right else {})
                fitted.fit(X[:seen], y[:seen], **metadata if right else {})
                said.append(fitted.cv_score_)
                found.append(root_mean_squared_error(y[seen:], fitted.predict(X[seen:])))
            yield {
                "data": generate.__name__,
                "folds": ("by group" if metadata else "in time") if right else "random",
                "cv_score_": with_error(said),
                "test": with_error(found),
                "cv_score_ - test": with_error(np.subtract(said, found)),
            }


def intervals(args: argparse.Namespace) -> Iterator[Row]:
    """The share of test rows inside the 90% interval: overall, and in each fifth by prediction."""
    for table in (table for table in tables(args) if table["task"] == "regression"):
        shares = []
        for seed in range(args.seeds if table["rows"] < SMALL_TABLE else 1):
            X, X_test, y, y_test = split(args.suite, table, seed)
            fitted = model(args, seed, task="regression").fit(X[: args.rows], y[: args.rows])
            hits = y_test.between(*fitted.predict_interval(X_test, COVERAGE).T).to_numpy()
            fifths = np.array_split(np.argsort(fitted.predict(X_test)), 5)
            shares.append([hits.mean(), *(hits[rows].mean() for rows in fifths)])
        names = ["all", *(f"fifth {number}" for number in range(1, 6))]
        yield {"table": table["name"], "splits": len(shares)} | dict(
            zip(names, np.mean(shares, 0), strict=True)
        )


def metrics(args: argparse.Namespace) -> Iterator[Row]:
    """The test result of a model fitted for a metric, against that of the default metric's model."""
    for table in (table for table in tables(args) if table["name"] in STEERED):
        name, measure = STEERED[table["name"]]
        for seed in range(args.seeds):
            X, X_test, y, y_test = split(args.suite, table, seed)
            if name == "f1":  # of the rarer class
                y, y_test = (labels == y.value_counts().idxmin() for labels in (y, y_test))
            row = {"table": table["name"], "metric": name, "split": seed}
            for title, metric in (("fitted for it", name), ("default metric", "auto")):
                row[title] = measure(y_test, model(args, seed, metric=metric).fit(X, y).predict(X_test))
            yield row


def print_table(rows: Iterator[Row]) -> None:
    for number, row in enumerate(rows):
        if not number:
            print(f"| {' | '.join(row)} |\n{'|---' * len(row)}|")
        cells = (f"{cell:,.3f}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    usual_seeds: dict[Callable[..., Iterator[Row]], int] = {
        shuffled: 10,
        schemes: 5,
        intervals: 5,
        metrics: 1,
    }
    for action, seeds in usual_seeds.items():
        command = commands.add_parser(action.__name__, help=str(action.__doc__).replace("%", "%%"))
        command.add_argument("--trials", type=int, default=100 if action is shuffled else 12)
        command.add_argument("--families", nargs="+", help="all by default")
        command.add_argument("--seeds", type=int, default=seeds)
        command.add_argument("--jobs", type=int, default=-1)
        if action in (intervals, metrics):
            command.add_argument("suite", type=Path, help="the tables' folder")
            command.add_argument("--only", nargs="+", help="table names")
        if action is intervals:
            command.add_argument("--rows", type=int, help="the most to train on")
        command.set_defaults(action=action)
    args = parser.parse_args()
    warnings.simplefilter("ignore", AutoEnsembleWarning)
    print_table(args.action(args))


if __name__ == "__main__":
    main()
