"""Folds in this process, for a job that would be over before a worker had started."""

from collections.abc import Collection

from automl_ens.features.table import Table
from automl_ens.learners.folds import FoldResult, Job, Workbench
from automl_ens.problem.goal import Goal
from automl_ens.workers import Failure, Slot
from automl_ens.workers.jobs import CACHE_BYTES, attempt, load_libraries


class InlineWorkers:
    threads, shares_cores = 1, False

    def __init__(self, learners: Collection[str]) -> None:
        if learners:
            load_libraries(learners)
        self._outcomes: dict[Slot, FoldResult | Failure] = {}

    def share(self, table: Table, goal: Goal) -> None:
        self._workbench = Workbench(table, goal, CACHE_BYTES)

    def slots(self) -> list[Slot]:
        return [0]

    def submit(self, slot: Slot, job: Job) -> None:
        self._outcomes[slot] = attempt(self._workbench, job)

    def collect(self, timeout: float) -> dict[Slot, FoldResult | Failure]:
        outcomes, self._outcomes = self._outcomes, {}
        return outcomes

    def abandon(self, slot: Slot) -> None:
        self._outcomes.clear()

    def close(self) -> None:
        self._outcomes.clear()
