"""Local processes: one loky executor per slot, so that a crash or a hang costs one fold."""

import io
import os
import signal
import sys
from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from automl_ens.base.files import writing_to
from automl_ens.base.machine import free_memory
from automl_ens.base.signals import blocked_signals
from automl_ens.workers import Failure, Slot
from automl_ens.workers.jobs import CACHE_BYTES, load_libraries
from automl_ens.workers.process import run_shared, settle_in, warm_up

if TYPE_CHECKING:
    from automl_ens.features.table import Table
    from automl_ens.learners.folds import FoldResult, Job
    from automl_ens.problem.goal import Goal

_BYTES_PER_WORKER, _BYTES_PER_CELL = 400e6, 20
_FAILED_STARTS_ALLOWED = 4
_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1") | {
    # Otherwise glibc hands every large temporary array back to the system, and faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
}


def affordable_workers(cores: int, cells: int) -> int:
    return max(1, min(cores, int(free_memory() / (_BYTES_PER_WORKER + _BYTES_PER_CELL * cells))))


class LocalWorkers:
    """They start at once, and import their libraries while the parent reads the columns."""

    shares_cores = True

    def __init__(self, count: int, threads: int, learners: Collection[str], scratch: Path) -> None:
        self.threads = threads
        self._learners, self._path = learners, scratch / "table.joblib"
        self._workers: dict[Slot, _Worker] = {}
        self._starting: dict[Slot, Future[None]] = {}
        self._running: dict[Slot, Future[Any]] = {}
        self._failed_starts = 0
        for slot in range(count):
            self._start(slot)

    def _start(self, slot: Slot) -> None:
        self._workers[slot] = _Worker(self._learners)
        self._starting[slot] = self._workers[slot].ready

    def share(self, table: "Table", goal: "Goal") -> None:
        load_libraries(self._learners)
        with writing_to(self._path):
            joblib.dump((table, goal), self._path)

    def slots(self) -> list[Slot]:
        return [slot for slot in self._workers if slot not in self._starting]

    def submit(self, slot: Slot, job: "Job") -> None:
        try:
            self._running[slot] = self._workers[slot].executor.submit(
                run_shared, self._path, CACHE_BYTES, job
            )
        except BrokenProcessPool:  # it died while idle, which is no fault of this job
            self._restart(slot)
            del self._starting[slot]
            self.submit(slot, job)

    def collect(self, timeout: float) -> "dict[Slot, FoldResult | Failure]":
        wait([*self._starting.values(), *self._running.values()], timeout, FIRST_COMPLETED)
        for slot in [slot for slot, future in self._starting.items() if future.done()]:
            self._finish_starting(slot)
        return {slot: self._outcome(slot) for slot, future in list(self._running.items()) if future.done()}

    def _finish_starting(self, slot: Slot) -> None:
        try:
            self._starting.pop(slot).result()
            self._failed_starts = 0
        except BrokenProcessPool as error:
            ending = self._restart(slot)
            self._failed_starts += 1
            if self._failed_starts > _FAILED_STARTS_ALLOWED * len(self._workers):
                raise RuntimeError(f"Worker processes keep dying as they start ({ending}).") from error

    def _outcome(self, slot: Slot) -> "FoldResult | Failure":
        try:
            return self._running.pop(slot).result()
        except BrokenProcessPool as error:
            cause = RuntimeError(f"The worker process died ({self._restart(slot)}): a crash, or no memory.")
            cause.__cause__ = error
            return Failure(cause, died=True)
        except Exception as error:  # the job or its result could not be pickled
            return Failure(error)

    def abandon(self, slot: Slot) -> None:
        del self._running[slot]
        self._restart(slot)

    def _restart(self, slot: Slot) -> str:
        """Gives how the old process ended."""
        ending = self._workers[slot].end()
        self._start(slot)
        return ending

    def close(self) -> None:
        while self._workers:
            self._workers.popitem()[1].end()
        self._path.unlink(missing_ok=True)


class _Worker:
    def __init__(self, learners: Collection[str]) -> None:
        with _flushable_streams(), blocked_signals():  # making the executor starts loky's own helper
            self.executor = ProcessPoolExecutor(
                1, initializer=settle_in, initargs=(os.getpid(),), env=_ENVIRONMENT
            )
            self.ready: Future[None] = self.executor.submit(warm_up, learners)
        self._processes = list(self.executor._processes.values())
        # While we hold this end open too, loky waits for ever on a worker that died halfway through a result.
        self.executor._result_queue._writer.close()

    def end(self) -> str:
        self.executor.shutdown(kill_workers=True)
        code = next((process.exitcode for process in self._processes), None) or 0
        return f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"


@contextmanager
def _flushable_streams() -> Iterator[None]:
    """To start a process loky flushes both, which fails once the terminal or the pipe is closed."""
    with ExitStack() as stack:
        for stream, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            try:
                stream.flush()
            except (OSError, ValueError, AttributeError):
                stack.enter_context(redirect(io.StringIO()))
        yield
