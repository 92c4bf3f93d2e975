"""Evaluate many configurations on the tuning tables once, so that choices among them replay in seconds.

python benchmarks/cache.py --suite TABLES --cache FOLDER
"""

import argparse
import json
import math
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from arena import Row, split
from configurations import configurations
from entrants import METRIC

from automl_ens import AutoEnsemble
from automl_ens.base.fingerprint import fingerprint
from automl_ens.base.machine import blas_threads
from automl_ens.fitting.preparing import Inputs, prepare
from automl_ens.fitting.sizing import with_folds
from automl_ens.learners.folds import Workbench
from automl_ens.problem.problem import settle_task, truth_of
from automl_ens.search.attempts import Attempt
from automl_ens.search.costs import Costs
from automl_ens.search.proposals import Proposal
from automl_ens.search.spaces import resolve

MOST_ROWS, MOST_TEST_ROWS, ROWS_VALIDATED = 7_000, 4_000, 1_800
MOST_SECONDS = 2.0  # for a fold


@dataclass(frozen=True)
class Result:
    out_of_fold: np.ndarray
    test: np.ndarray
    seconds: float  # of processor time, per fold, with the view already made
    expected_seconds: float
    work: float
    steps: int | None


def key_of(entry: Row) -> str:
    return fingerprint(json.dumps(entry, sort_keys=True))


class Bench:
    """One table, split as in the arena and cut down so that a hundred configurations are affordable."""

    def __init__(self, suite: Path, table: Row) -> None:
        X, X_test, y, y_test = split(suite, table, seed=0)
        settings = AutoEnsemble(task=table["task"], metric=METRIC[table["task"]])._settings()
        inputs = Inputs.checked(X.head(MOST_ROWS), y.head(MOST_ROWS), None, None)
        target, metric = settle_task(inputs.y, inputs.weights, settings.task, settings.metric)
        prepared = prepare(inputs, target, metric, settings, raw=False)
        splits = prepared.problem.goal.splits
        n_folds = int(np.clip(math.ceil(ROWS_VALIDATED / len(splits.folds[0].valid)), 2, 5))
        self.problem = prepared.problem.with_splits(with_folds(splits, n_folds))
        self.test = prepared.schema.transform(X_test.head(MOST_TEST_ROWS))
        self.test_truth = truth_of(y_test.head(MOST_TEST_ROWS), target)
        self.workbench = Workbench(prepared.table, self.problem.goal, cache_bytes=1e9)
        self.costs = Costs(prepared.table, self.problem.goal)
        self.spaces = {space.name: space for space in resolve(None, bool(target.n_classes))}
        self._test_views: dict[str, Any] = {}

    def evaluate(self, entry: Row, most_seconds: float = math.inf) -> Result:
        space = self.spaces[entry["family"]]
        params = {name: entry["params"].get(name, default) for name, default in space.defaults.items()}
        plan = self.costs.as_proposed(Proposal(space, params))
        attempt, seconds = Attempt(0, plan, int(key_of(entry)[:6], 16), []), []
        for fold in range(len(self.problem.goal.splits.folds)):
            started = time.process_time()
            result = attempt.results[fold] = self.workbench.run(attempt.job(fold, most_seconds, 1))
            seconds.append((time.process_time() - started) * (1 - result.view_seconds / result.seconds))
        trial, candidate, bundle = attempt.conclude(self.problem)
        for key in bundle.views.keys() - self._test_views.keys():
            self._test_views[key] = bundle.views[key].apply(self.test)
        test = np.mean([fold.predict(self._test_views[fold.view]) for fold in bundle.member.folds], axis=0)
        work = candidate.work * 5 / len(seconds)
        return Result(
            candidate.prediction,
            test.astype(np.float32),
            float(np.mean(seconds)),
            plan.expected_seconds,
            work,
            trial.steps,
        )


def fill(suite: Path, table: Row, folder: Path, entries: list[Row]) -> None:
    """Add what the table's file lacks."""
    path, bench = folder / f"{table['name']}.joblib", Bench(suite, table)
    results = joblib.load(path)["results"] if path.exists() else {}
    with blas_threads(1):
        for entry in entries:
            if key_of(entry) not in results:
                results[key_of(entry)] = vars(bench.evaluate(entry, MOST_SECONDS)) | {"entry": entry}
    test = replace(bench.problem, truth=bench.test_truth, weights=np.ones(len(bench.test_truth)))
    joblib.dump({"problem": bench.problem, "test": test, "results": results}, path)
    print(table["name"], f"{sum(result['seconds'] for result in results.values()):.1f} s a fold", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    args.cache.mkdir(exist_ok=True)
    tables = json.loads((args.suite / "manifest.json").read_text())
    joblib.Parallel(args.jobs)(
        joblib.delayed(fill)(args.suite, table, args.cache, configurations()) for table in tables
    )


if __name__ == "__main__":
    main()
