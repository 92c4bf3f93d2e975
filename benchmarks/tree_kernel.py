"""The tree kernel against LightGBM's own predict: the same trees, one thread, gaps and categories.

python benchmarks/tree_kernel.py --suite TABLES
"""

import argparse
import json
import statistics
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from cache import Bench

from automl_ens.features.views import View
from automl_ens.features.views.draft import Rows
from automl_ens.features.views.recipes import Recipe, cook
from automl_ens.learners import lightgbm
from automl_ens.learners.lesson import Examples, Lesson

TABLES = ("adult", "melbourne_housing", "lending_club", "house_prices")


def speedup(bench: Bench, leaves: int) -> float:
    table, goal = bench.workbench.table, bench.problem.goal
    draft = cook(Recipe("native"), Rows(table, goal, np.arange(len(table))), lambda _, make: make())
    params = {"num_leaves": leaves, "n_estimators": 300, "min_child_samples": 3, "learning_rate": 0.03}
    examples = Examples(draft.X, goal.y, goal.weights)
    trained = lightgbm.train(Lesson(examples, None, draft.levels, goal.target.n_classes, goal.loss, params))
    X = View(draft.steps).apply(bench.test)
    ours, theirs = partial(trained.at(-1).predict, X), partial(trained.source.predict, X, num_threads=1)
    np.testing.assert_allclose(ours()[:, 0], theirs(), atol=1e-5)
    return min(timeit.repeat(theirs, number=1, repeat=3)) / min(timeit.repeat(ours, number=1, repeat=3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", type=Path, required=True)
    suite = parser.parse_args().suite
    benches = [
        Bench(suite, table)
        for table in json.loads((suite / "manifest.json").read_text())
        if table["name"] in TABLES
    ]
    for leaves in (8, 31, 63, 255):
        ratios = [speedup(bench, leaves) for bench in benches]
        print(f"{leaves} leaves: {statistics.geometric_mean(ratios):.1f}x, at least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
