"""What runs inside a Dask worker. The scheduler imports this module too, so it imports little."""

import pickle
import threading
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from automl_ens.workers.jobs import CACHE_BYTES, attempt, load_libraries

if TYPE_CHECKING:
    from automl_ens.features.table import Table
    from automl_ens.learners.folds import Workbench
    from automl_ens.problem.goal import Goal

_MEMORY_FOR_VIEWS = 0.25  # of a worker's limit; Dask starts to spill at 0.6
_importing = threading.Lock()


def get_ready(learners: Collection[str]) -> float:
    """Load the libraries, and give the bytes of views that each of the worker's threads may keep."""
    from distributed import get_worker

    with _importing:  # threads that import one library at once can see it half made
        from automl_ens.learners import learner

        load_libraries(learners)
        for name in learners:
            learner(name).parameters(classification=True)
    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    return min(CACHE_BYTES, _MEMORY_FOR_VIEWS * limit / worker.state.nthreads) if limit else CACHE_BYTES


@dataclass
class Station:
    """One worker's copy of the table. Dask holds it as data, so it goes when the search does, however."""

    table: "Table"
    goal: "Goal"
    cache_bytes: float
    _workbenches: "dict[int, Workbench]" = field(default_factory=dict)

    def workbench(self, thread: int) -> "Workbench":
        """Each has its own, as the libraries' binned matrices cannot serve two models at once."""
        from automl_ens.learners.folds import Workbench

        return self._workbenches.setdefault(thread, Workbench(self.table, self.goal, self.cache_bytes))

    def __getstate__(self) -> dict[str, Any]:
        """Dask may spill it to disk, or move it."""
        return vars(self) | {"_workbenches": {}}

    def __sizeof__(self) -> int:
        return self.table.values.nbytes


def run_job(station: Station, thread: int, job: bytes) -> bytes:
    """Both ways as bytes, so that the scheduler needs neither the libraries nor a user's own classes."""
    import cloudpickle

    with _importing:
        unpickled = pickle.loads(job)
    return cloudpickle.dumps(attempt(station.workbench(thread), unpickled))
