"""What a fold will cost: an estimate from the table's shape, corrected by what has been measured."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np

from automl_ens.features.table import Table
from automl_ens.learners import Params, learner
from automl_ens.learners.lesson import Size
from automl_ens.problem.goal import Goal
from automl_ens.search.proposals import Proposal

FEWEST_SAMPLED_ROWS = 1_000
# A view that is both this large and this much wider than the table is made from a sample of the rows.
_MOST_CELLS, _MOST_GROWTH = 45_000_000, 1.3
# How many rounds a table needs is what the shape cannot tell, and it is much the same for these.
_BOOSTERS = ("lightgbm", "xgboost", "gbdt")
_FEW_CLASSES = 4
_CELLS_THAT_STAY_CACHED = 6e6
_SLOWNESS_BESIDE_OTHERS = 1.3  # the estimates are for a core that has the machine to itself


@dataclass(frozen=True)
class Plan:
    """A proposal, as it will really run. Times are per fold."""

    proposal: Proposal
    params: Params
    expected_seconds: float  # from the shape alone
    likely_seconds: float
    allowed_seconds: float = math.inf
    max_rows: int | None = None

    def allowed(self, seconds: float) -> "Plan":
        return replace(self, allowed_seconds=seconds)


class Costs:
    def __init__(self, table: Table, goal: Goal) -> None:
        self.rows = round(np.mean([len(fold.train) for fold in goal.splits.folds]))
        self._outputs, self._levels, self._texts = goal.target.width, table.levels, len(table.words)
        self._words = sum(matrix.nnz for matrix in table.words.values()) / len(table)
        self._slowness: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=20))
        self._views_made: set[tuple[str, int | None]] = set()
        self._widths: dict[str, int] = {}

    def observe(self, family: str, slowness: float) -> None:
        self._slowness[family].append(math.log(slowness))

    def as_proposed(self, proposal: Proposal) -> Plan:
        columns = self._columns(proposal.params["view"])
        is_plain = columns <= _MOST_GROWTH * len(self._levels)
        most_rows = None if is_plain else max(FEWEST_SAMPLED_ROWS, _MOST_CELLS // columns)
        return self.plan(proposal, proposal.params, most_rows)

    def plan(self, proposal: Proposal, params: Params, max_rows: int | None) -> Plan:
        space, rows = proposal.space, min(max_rows or self.rows, self.rows)
        plain = {name: value for name, value in params.items() if (name, value) not in space.objects}
        expected = self.expected(space.learner, plain, rows)
        sampled = rows if rows < self.rows else None
        likely = expected * self._factor(space.name) + self._view_seconds(params["view"], sampled)
        return Plan(proposal, params, expected, likely, max_rows=sampled)

    def started(self, plan: Plan) -> None:
        self._views_made.add((plan.params["view"], plan.max_rows))

    def _view_seconds(self, view: str, max_rows: int | None) -> float:
        cells = (max_rows or self.rows) * self._columns(view)
        if (view, max_rows) in self._views_made and cells < _CELLS_THAT_STAY_CACHED:
            return 0.0
        return 0.08 + 1e-7 * cells if view.endswith("rich") else 2e-8 * cells

    def expected(self, name: str, params: Params, rows: int) -> float:
        size = Size(rows, self._columns(params["view"]), self._outputs)
        return 0.003 + learner(name).cost(size, params) + 1e-8 * rows * size.columns

    def burden_of_classes(self, proposal: Proposal) -> float:
        """How many times dearer this table's classes make it than the portfolio reckons with."""
        if self._outputs <= _FEW_CLASSES or proposal.space.objects:
            return 1.0
        cost, columns = learner(proposal.space.learner).cost, self._columns(proposal.params["view"])
        many, few = (Size(self.rows, columns, outputs) for outputs in (self._outputs, _FEW_CLASSES))
        return cost(many, proposal.params) / cost(few, proposal.params)

    def _factor(self, family: str) -> float:
        own = self._slowness[family]
        kin = [log for name in _BOOSTERS for log in self._slowness[name]] if family in _BOOSTERS else []
        prior = (sum(kin) + 0.3 * math.log(_SLOWNESS_BESIDE_OTHERS)) / (len(kin) + 0.3)
        return math.exp((sum(own) + 0.3 * prior) / (len(own) + 0.3))

    def _columns(self, view: str) -> int:
        """Roughly how wide a view is."""
        if view not in self._widths:
            levels, width, rich = self._levels, min(self._outputs, 10), view.endswith("rich")
            if view.startswith("sparse"):
                columns = len(levels) + 3 * np.sum(levels == 0) + self._words + 30 * rich
            else:
                columns = len(levels) + width * (self._texts + (view != "native") * np.sum(levels >= 6))
                columns += rich * min(len(levels) / 8, 1) * (55 + width * (20 if width <= 3 else 7))
                columns += view.startswith("dense") * min(600, np.minimum(levels, 32).sum())
            self._widths[view] = max(1, round(columns))
        return self._widths[view]
