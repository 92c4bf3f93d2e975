"""Where folds run. Local processes, a Dask cluster and this process share one interface."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:  # a starting worker imports this package before it may import anything slow
    from automl_ens.features.table import Table
    from automl_ens.learners.folds import FoldResult, Job
    from automl_ens.problem.goal import Goal

Slot = Hashable


@dataclass(frozen=True)
class Failure:
    cause: BaseException
    died: bool = False  # the worker was lost, so the job itself may be sound
    blameless: bool = False  # the job had no part in that: the worker was sent away, or was gone already

    def earns_retry(self, key: Hashable, retried: set[Any]) -> bool:
        """A job may kill one worker. `retried` holds the keys of those that have, and is kept up to date."""
        if self.blameless or not self.died or key in retried:
            return self.blameless
        retried.add(key)
        return True


class Workers(Protocol):
    threads: int  # that each slot may use
    shares_cores: bool  # whether a slot can use the cores of idle ones

    def share(self, table: "Table", goal: "Goal") -> None:
        """Give the workers the data that all later jobs are about."""

    def slots(self) -> list[Slot]:
        """Those that are ready now, busy or not. Each runs one job at a time."""

    def submit(self, slot: Slot, job: "Job") -> None: ...

    def collect(self, timeout: float) -> "dict[Slot, FoldResult | Failure]":
        """Wait until a job ends or a slot gets ready, and give the outcomes of the jobs that ended."""

    def abandon(self, slot: Slot) -> None:
        """Give up on the slot's job. It has no outcome."""

    def close(self) -> None: ...
