"""Order the cached configurations by gain to the ensemble per second, and check that on tables left out.

python benchmarks/portfolio.py --cache FOLDER --out search_spaces/portfolio.json
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from replay import Cached, Entry, load, relative_errors
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from automl_ens.ensemble.stacking import stack

LENGTH = 36
OVERHEAD = 0.6  # a trial's fixed cost, as a share of the typical one's
PARTS = 4
MARKDOWN = 2
KINDRED = [("lightgbm", "xgboost", "gbdt"), ("extra_trees", "random_forest"), ("kernel", "svm", "knn")]


class Surrogate:
    """A table's ensembles by squared error, from products made once. The real stack would be too slow."""

    def __init__(self, table: Cached) -> None:
        goal, residuals = table.evidence.problem.goal, []
        for at in range(len(table.entries)):
            blend = stack(table.evidence.of(np.array([at])), choose=False)[1]  # calibrates it
            pairs = (table.evidence.predictions, table.evidence.y), (table.test_predictions, table.test_y)
            truths = [
                np.eye(goal.target.n_classes)[y][:, -goal.target.width :]
                if goal.target.n_classes
                else y[:, None]
                for _, y in pairs
            ]
            residuals.append(
                [
                    (blend.combine(said[[at]]) - truth).ravel()
                    for (said, _), truth in zip(pairs, truths, strict=True)
                ]
            )
        self.fitting, self.testing = (part @ part.T for part in map(np.array, zip(*residuals, strict=True)))
        # Judged on the out-of-fold rows too, which halves the noise.
        self.testing += self.fitting
        self.fitting *= len(table.evidence.rows) / self.fitting.diagonal().min()
        self.costs = table.seconds / np.median(table.seconds)
        everything = self._error(range(len(table.entries)))
        # Tables where models differ a lot would otherwise decide everything.
        self.unit = np.sqrt(max(np.log(np.median(self.testing.diagonal()) / everything), 0) + 0.02)

    def _error(self, members: Sequence[int]) -> float:
        grid = np.ix_(members, members)
        upper = cholesky(self.fitting[grid] + 60 * np.eye(len(members)), check_finite=False)
        weights = nnls(upper, solve_triangular(upper, np.ones(len(members)), trans="T", check_finite=False))[
            0
        ]
        return float(weights @ self.testing[grid] @ weights / weights.sum() ** 2)

    def regret(self, members: Sequence[int]) -> float:
        return float(
            np.log(self._error(members) if members else 1.1 * np.median(self.testing.diagonal())) / self.unit
        )


def kind_of(entry: Entry) -> tuple[str, bool]:
    family = entry["family"]
    group = next((kin[0] for kin in KINDRED if family in kin), family)
    return group, group in ("lightgbm", "mlp") and "rich" in entry["params"].get("view", "")


def order_for(tables: list[Surrogate], kinds: list[tuple[str, bool]]) -> list[int]:
    """Greedy, but a kind that has had its turn is marked down: two dozen tables cannot show every need."""
    costs = np.exp(np.mean([np.log(table.costs) for table in tables], axis=0)) + OVERHEAD
    order: list[int] = []
    while len(order) < LENGTH:
        now, turns = np.mean([table.regret(order) for table in tables]), Counter(kinds[at] for at in order)
        worth = {
            at: (now - np.mean([t.regret([*order, at]) for t in tables]))
            / cost
            / (1 + turns[kinds[at]]) ** MARKDOWN
            for at, cost in enumerate(costs)
            if at not in order
        }
        order.append(max(worth, key=worth.__getitem__))
    return order


def within(order: Sequence[int], table: Cached, typical_trials: float) -> list[int]:
    """The start of `order` that fits in the time of so many typical trials."""
    spent = np.cumsum(table.seconds[list(order)]) / np.median(table.seconds)
    return list(order[: max(1, int((spent <= typical_trials).sum()))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    tables = load(args.cache)
    surrogates = [Surrogate(table) for table in tables]
    kinds = [kind_of(entry) for entry in tables[0].entries]
    order = order_for(surrogates, kinds)
    args.out.write_text("[\n" + ",\n".join(json.dumps(tables[0].entries[at]) for at in order) + "\n]\n")
    without = [
        order_for([s for at, s in enumerate(surrogates) if at % PARTS != part], kinds)
        for part in range(PARTS)
    ]
    random = np.random.default_rng(0)
    print("Test error over that of stacking every configuration: geometric mean (median)")
    print("| time, in typical trials | learned on all | table left out | random order |\n|---|---|---|---|")
    for time in (3, 8, 20):
        orders = [
            [order] * len(tables),
            [without[at % PARTS] for at in range(len(tables))],
            [random.permutation(len(table.entries)).tolist() for table in tables],
        ]
        cells = [
            relative_errors(tables, [within(o, t, time) for o, t in zip(each, tables, strict=True)])
            for each in orders
        ]
        print(f"| {time} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
