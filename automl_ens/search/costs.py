"""What a fold will cost, and how to make it fit the time."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, replace

import numpy as np

from automl_ens.features.table import Table
from automl_ens.learners import Params, learner
from automl_ens.learners.lesson import Size
from automl_ens.problem.goal import Goal
from automl_ens.search.proposals import Proposal

_FEWEST_SAMPLED_ROWS = 1_000
_MOST_CELLS = 60e6  # in one view; this bounds a worker's memory, whatever the table's size


@dataclass(frozen=True)
class Plan:
    """A proposal, as it will really run."""

    proposal: Proposal
    params: Params
    expected_seconds: float  # per fold, before calibration
    likely_seconds: float
    allowed_seconds: float = math.inf
    max_rows: int | None = None

    def allowed(self, seconds: float) -> "Plan":
        return replace(self, allowed_seconds=seconds)


class Costs:
    def __init__(self, table: Table, goal: Goal) -> None:
        self.rows = round(np.mean([len(fold.train) for fold in goal.splits.folds]))
        self._outputs, self._levels = goal.target.width, table.levels
        self._texts = len(table.words)
        self._words = sum(matrix.nnz for matrix in table.words.values()) / len(table)
        self._slowness: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=30))

    def observe(self, family: str, slowness: float) -> None:
        self._slowness[family].append(math.log(slowness))

    def _factor(self, family: str) -> float:
        """Until a family has been timed, the others say something about the machine and the table."""
        own, others = self._slowness[family], [np.mean(logs) for logs in self._slowness.values() if logs]
        prior = sum(others) / (len(others) + 3)
        return math.exp((sum(own) + 0.3 * prior) / (len(own) + 0.3))

    def columns(self, view: str) -> int:
        """Roughly how wide a view is."""
        levels, width = self._levels, min(self._outputs, 10)
        if view.startswith("sparse"):
            return round(
                4 * (levels == 0).sum() + (levels > 0).sum() + self._words + 30 * view.endswith("rich")
            )
        columns = len(levels) + width * (self._texts + (view != "native") * (levels >= 6).sum())
        if view.endswith("rich"):
            columns += min(len(levels) / 8, 1) * (55 + width * (20 if width <= 3 else 7))
        return round(columns + view.startswith("dense") * min(600, np.minimum(levels, 32).sum()))

    def expected(self, name: str, params: Params, rows: int) -> float:
        size = Size(rows, max(1, self.columns(params["view"])), self._outputs)
        return 0.003 + learner(name).cost(size, params) + 1e-8 * rows * size.columns

    def as_proposed(self, proposal: Proposal) -> Plan:
        return self._plan(proposal, proposal.params, self._most_rows(proposal))

    def within(self, proposal: Proposal, fair: float, most: float, *, may_sample: bool) -> Plan | None:
        """In seconds per fold: a costly proposal is hastened toward `fair`, and must fit in `most`."""
        plan, space = self.as_proposed(proposal), proposal.space
        goal = min(most / 1.3, max(fair, math.sqrt(fair * plan.likely_seconds)))
        rows, params = plan.max_rows or self.rows, dict(proposal.params)
        for name, limit in learner(space.learner).SHORTCUTS.items():
            while plan.likely_seconds > goal and name not in space.pinned:
                if (hastened := _toward(params[name], limit)) is None:
                    break
                params[name] = hastened
                plan = self._plan(proposal, dict(params), rows)
        while may_sample and plan.likely_seconds > most and rows > 2 * _FEWEST_SAMPLED_ROWS:
            rows = round(rows / 2)  # halves, so that trials share their views
            plan = self._plan(proposal, params, rows)
        if plan.likely_seconds > most and not may_sample:
            return None
        return plan.allowed(min(most, 1.5 * max(goal, plan.likely_seconds)))

    def _most_rows(self, proposal: Proposal) -> int:
        return max(_FEWEST_SAMPLED_ROWS, int(_MOST_CELLS / (1 + self.columns(proposal.params["view"]))))

    def _plan(self, proposal: Proposal, params: Params, rows: int) -> Plan:
        space = proposal.space
        expected = self.expected(
            space.learner,
            {k: v for k, v in params.items() if (k, v) not in space.objects},
            min(rows, self.rows),
        )
        return Plan(
            proposal,
            params,
            expected,
            expected * self._factor(space.name),
            max_rows=rows if rows < self.rows else None,
        )


def _toward(value: float, limit: float) -> float | None:
    """One notch. Rates are floats and rise; counts are whole and fall."""
    if isinstance(value, int):
        return int(max(limit, value / 1.15)) if value > limit else None
    return min(limit, value * 1.15) if value < limit else None
