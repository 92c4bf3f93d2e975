"""How many folds the budget can afford, and where they should run."""

from contextlib import AbstractContextManager, closing
from multiprocessing import current_process
from numbers import Integral
from pathlib import Path

import numpy as np

from automl_ens.fitting.preparing import Prepared
from automl_ens.fitting.settings import Settings
from automl_ens.problem.schemes import WithExtraRows
from automl_ens.problem.splits import Splits
from automl_ens.workers import Workers
from automl_ens.workers.inline import InlineWorkers
from automl_ens.workers.local import LocalWorkers, affordable_workers

_TYPICAL_TRIAL = {"view": "encoded", "learning_rate": 0.08, "num_leaves": 24, "colsample_bytree": 0.5}
_TRIALS_WORTH_MORE_THAN_A_FOLD = 12
_TRIALS_WORTH_MORE_THAN_A_REPEAT = 200
_ROWS_ENOUGH_TO_STACK_ON = 8_000
_SMALL_TABLE, _MOST_REPEATS = 2_500, 3
# A worker takes about a second to start.
_SHORTEST_BUDGET_FOR_PROCESSES = 3.0
_MOST_WORK_INLINE = 20_000  # trials x cells, over ten


def affordable_folds(prepared: Prepared, settings: Settings, budget: float | None) -> int:
    """Fewer than all on a large table and a short budget; repeats on a small table with time to spare."""
    from automl_ens.search.costs import Costs

    folds = prepared.problem.goal.splits.folds
    cv = settings.cv.cv if isinstance(settings.cv, WithExtraRows) else settings.cv
    if budget is None or settings.cluster is not None or not isinstance(cv, Integral):
        return len(folds)
    costs = Costs(prepared.table, prepared.problem.goal)
    jobs = budget * settings.cores / costs.expected("lightgbm", _TYPICAL_TRIAL, costs.rows)
    if len(prepared.table) <= _SMALL_TABLE and settings.max_trials is None and settings.families is None:
        return len(folds) * int(
            np.clip(jobs / len(folds) // _TRIALS_WORTH_MORE_THAN_A_REPEAT, 1, _MOST_REPEATS)
        )
    needed = max(2, -(-_ROWS_ENOUGH_TO_STACK_ON // len(folds[0].valid)))
    return int(min(len(folds), max(needed, jobs // _TRIALS_WORTH_MORE_THAN_A_FOLD)))


def with_folds(splits: Splits, count: int) -> Splits:
    return splits.repeated(count // len(splits.folds)) if count > len(splits.folds) else splits.first(count)


def start_workers(
    settings: Settings, learners: set[str], cells: int, scratch: Path, *, brief: bool
) -> AbstractContextManager[Workers]:
    """`brief` says that the work is too short to be worth a process, and safe to do without one."""
    if settings.cluster is not None:
        from automl_ens.workers.cluster import ClusterWorkers

        return closing(ClusterWorkers(settings.cluster, learners))
    if brief or current_process().daemon:  # a daemon may not have children
        return closing(InlineWorkers(learners))
    count = affordable_workers(settings.cores, cells)
    return closing(LocalWorkers(count, settings.cores // count, learners, scratch))


def is_brief(budget: float | None, max_trials: int | None, cells: int) -> bool:
    if budget is not None and budget <= _SHORTEST_BUDGET_FOR_PROCESSES:
        return True
    return max_trials is not None and max_trials * (1_000 + cells / 10) <= _MOST_WORK_INLINE
