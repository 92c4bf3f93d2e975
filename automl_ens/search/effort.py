"""Fitting a trial's effort to its time. All times are per fold, and what the user fixed stays fixed."""

import math
from collections.abc import Iterator

from automl_ens.learners import learner
from automl_ens.search.costs import FEWEST_SAMPLED_ROWS, Costs, Plan

_NOTCH = 1.15
_MOST_NOTCHES_UP = 10  # four times the effort
_SLACK = 1.5


def hastened(costs: Costs, plan: Plan, fair: float, most: float, *, may_sample: bool) -> Plan | None:
    """A costly plan goes part of the way to `fair`. None if it cannot be made to fit in `most`."""
    goal = min(most / 1.3, max(fair, math.sqrt(fair * plan.likely_seconds)))
    for quicker in _notches(costs, plan, up=False):
        if plan.likely_seconds <= goal:
            break
        plan = quicker if quicker.likely_seconds < plan.likely_seconds else plan
    while (
        may_sample
        and plan.likely_seconds > most
        and (rows := plan.max_rows or costs.rows) > 2 * FEWEST_SAMPLED_ROWS
    ):
        plan = costs.plan(plan.proposal, plan.params, rows // 2)  # halves, so that trials share their views
    if plan.likely_seconds > most and not may_sample:
        return None
    return plan.allowed(min(most, _SLACK * max(goal, plan.likely_seconds)))


def stretched(costs: Costs, plan: Plan, seconds: float) -> Plan:
    """The portfolio holds quick versions. Given time, a lower rate or more steps is better at no risk."""
    for _, slower in zip(range(_MOST_NOTCHES_UP), _notches(costs, plan, up=True), strict=False):
        if not plan.likely_seconds < slower.likely_seconds <= seconds:
            break
        plan = slower
    return plan


def _notches(costs: Costs, plan: Plan, *, up: bool) -> Iterator[Plan]:
    """The plan with more, or less, effort each time, within the family's space."""
    space = plan.proposal.space
    for name, quickest in learner(space.learner).SHORTCUTS.items():
        if name in space.pinned or space.is_grid:
            continue
        value, spread = plan.params[name], space.distributions[name]
        is_count = isinstance(value, int)  # effort rises with a count, and falls with a rate
        end = getattr(spread, "high" if is_count else "low") if up else quickest
        rising = is_count == up
        while value < end if rising else value > end:
            value = min(end, value * _NOTCH) if rising else max(end, value / _NOTCH)
            params = plan.params | {name: round(value) if is_count else value}
            yield costs.plan(plan.proposal, params, plan.max_rows)
