"""Stack cached predictions again, to see what each ingredient is worth when it is taken out.

python benchmarks/replay.py --cache FOLDER
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.methods import METHODS
from automl_ens.problem.problem import Problem

Entry = dict[str, Any]


@dataclass
class Cached:
    name: str
    entries: list[Entry]
    evidence: Evidence
    test: Problem
    test_predictions: np.ndarray
    seconds: np.ndarray

    @cached_property
    def test_y(self) -> np.ndarray:
        target = self.test.goal.target
        return self.test.truth if target.n_classes else (self.test.truth - target.center) / target.scale

    def test_error(self, members: Sequence[int], method: str = "stack") -> float:
        """As in the arena: 1 - ROC AUC, log loss or RMSE."""
        chosen, combiner = METHODS[method](self.evidence.of(np.array(members)))
        said = combiner.combine(self.test_predictions[np.array(members)[chosen]])
        return self.test.error(said, np.arange(len(said))) + self.test.metric.greater_is_better

    @cached_property
    def error_of_all(self) -> float:
        return self.test_error(range(len(self.entries)))


def load(folder: Path) -> list[Cached]:
    tables = []
    for path in sorted(folder.glob("*.joblib")):
        stored = joblib.load(path)
        results, problem = list(stored["results"].values()), stored["problem"]
        field = {name: np.array([result[name] for result in results]) for name in results[0]}
        evidence = Evidence(problem, problem.goal.splits.validated(), field["out_of_fold"], field["work"])
        tables.append(
            Cached(path.stem, list(field["entry"]), evidence, stored["test"], field["test"], field["seconds"])
        )
    return tables


def relative_errors(tables: list[Cached], members: list[list[int]], method: str = "stack") -> str:
    ratios = [
        table.test_error(some, method) / table.error_of_all
        for table, some in zip(tables, members, strict=True)
    ]
    return f"{np.exp(np.mean(np.log(ratios))):.4f} ({np.median(ratios):.4f})"


def _family(*names: str) -> Callable[[Entry], bool]:
    return lambda entry: entry["family"] in names


INGREDIENTS: dict[str, Callable[[Entry], bool]] = {
    "gradient boosting": _family("lightgbm", "xgboost", "gbdt"),
    "the MLP": _family("mlp"),
    "kernel ridge": _family("kernel"),
    "linear models": _family("linear"),
    "forests": _family("extra_trees", "random_forest"),
    "kNN and SVM": _family("knn", "svm"),
    "all but trees": _family("mlp", "kernel", "linear", "knn", "svm"),
    "the rich views": lambda entry: "rich" in entry["params"].get("view", ""),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    tables = load(parser.parse_args().cache)
    entries = tables[0].entries
    print("| change | test error: geometric mean (median) |\n|---|---|")
    for name, belongs in INGREDIENTS.items():
        rest = [at for at, entry in enumerate(entries) if not belongs(entry)]
        print(f"| without {name} | {relative_errors(tables, [rest] * len(tables))} |")
    everyone = [list(range(len(entries)))] * len(tables)
    for method in ("greedy", "mean", "best"):
        print(f'| `ensemble="{method}"` | {relative_errors(tables, everyone, method)} |')


if __name__ == "__main__":
    main()
