"""The model of last resort, for when no trial has finished."""

from automl_ens.fitting.preparing import Prepared
from automl_ens.learners.folds import Workbench
from automl_ens.model.findings import Trial
from automl_ens.model.members import Bundle
from automl_ens.search.attempts import Attempt
from automl_ens.search.costs import Plan
from automl_ens.search.pool import Candidate
from automl_ens.search.proposals import Proposal
from automl_ens.search.spaces import resolve

_MOST_CELLS = 40_000


def quick_trial(prepared: Prepared, number: int) -> tuple[Trial, Candidate, Bundle]:
    """A linear model on a sample, trained in this process. With no usable column, it is a constant."""
    table, goal = prepared.table, prepared.problem.goal
    (space,) = resolve(["linear"], bool(goal.target.n_classes))
    params = space.defaults | {"view": "dense" if len(table.levels) else "native"}
    rows = max(300, _MOST_CELLS // (len(table.levels) + 10 * goal.target.width))
    attempt = Attempt(
        number, Plan(Proposal(space, params), params, 1.0, 1.0, max_rows=rows), goal.splits.seed, []
    )
    workbench = Workbench(table, goal, cache_bytes=0)
    attempt.results = {
        fold: workbench.run(attempt.job(fold, float("inf"), 1)) for fold in range(len(goal.splits.folds))
    }
    return attempt.conclude(prepared.problem)
