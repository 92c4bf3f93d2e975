"""One Dask worker, as the search sees it. All of this runs on the client's event loop."""

import asyncio
import pickle
import pkgutil
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import CancelledError
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError

from automl_ens.features.table import Table
from automl_ens.learners.folds import FoldResult
from automl_ens.problem.goal import Goal
from automl_ens.workers import Failure
from automl_ens.workers.station import Station, get_ready, run_job

# How Dask says that a worker, or the way to it, is gone.
LOST = (CancelledError, KilledWorker, ClosedClientError, ConnectionError, TimeoutError)
_VERSION = "automl_ens:__version__"


class Link:
    def __init__(self, client: Client, address: str, threads: int) -> None:
        self.address, self.threads = address, threads
        self.refusal: Exception | None = None  # why this worker cannot serve
        self._client = client
        self._station: Future | None = None
        self._tasks: set[Future] = set()
        self._closed = False
        self._queue, self._free_threads = asyncio.Lock(), asyncio.Semaphore(threads)

    @property
    def is_ready(self) -> bool:
        return self._station is not None and not self.is_lost

    @property
    def is_lost(self) -> bool:
        return self._closed or (self._station is not None and self._station.status != "finished")

    async def open(self, learners: Collection[str], table: Table, goal: Goal, uplink: asyncio.Lock) -> None:
        try:
            await self._check_version()
            cache_bytes = await self._call(get_ready, tuple(learners))
        except LOST:
            self._closed = True
        except Exception as error:
            self.refusal = error
        else:
            async with uplink:  # every copy passes through the scheduler's memory
                await self._send(Station(table, goal, cache_bytes))

    async def _check_version(self) -> None:
        """With Python's own library only: a task that it cannot unpickle would bring the worker down."""
        ours, theirs = pkgutil.resolve_name(_VERSION), await self._call(pkgutil.resolve_name, _VERSION)
        if theirs != ours:
            raise ValueError(f"it has version {theirs}, not {ours}")

    async def _send(self, station: Station) -> None:
        if not self._closed:
            # It is a KeyError if the worker left a moment ago.
            with suppress(*LOST, OSError, KeyError):
                self._station = await self._client.scatter(station, workers=[self.address], hash=False)
        if self._closed or self._station is None:
            await self.close()

    async def run(self, thread: int, job: bytes, *, alone: bool) -> FoldResult | Failure:
        """`alone` gives the job the whole worker: all of its memory, and no neighbour to crash with."""
        async with self._occupying(self.threads if alone else 1):
            was_ready = self.is_ready
            with suppress(*LOST):
                if was_ready:
                    return pickle.loads(await self._call(run_job, self._station, thread, job))
            await self.close()
        cause = RuntimeError(f"The Dask worker died: a crash, or no memory. See the log of {self.address}.")
        return Failure(cause, died=True, blameless=not was_ready or await self._left_in_good_order())

    @asynccontextmanager
    async def _occupying(self, threads: int) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            async with self._queue:
                for _ in range(threads):
                    await held.enter_async_context(self._free_threads)
            yield

    async def _call(self, function: Callable[..., Any], *args: object) -> Any:
        task = self._client.submit(function, *args, workers=[self.address], pure=False)
        self._tasks.add(task)
        try:
            return await task
        finally:
            self._tasks.discard(task)
            task.release()

    async def _left_in_good_order(self) -> bool:
        """As when a cluster scales down, or a batch job's time is up."""
        with suppress(*LOST, OSError):
            events = [event for _, event in await self._client.get_events(self.address)]
            return any(
                event.get("action") == "closing-worker" or event.get("expected") for event in events[-3:]
            )
        return True  # it is the scheduler that cannot be reached

    async def close(self) -> None:
        """Dask would keep a task waiting for its worker for ever."""
        self._closed = True
        held, self._station = [*self._tasks, *filter(None, [self._station])], None
        if held:
            with suppress(*LOST):
                await self._client.cancel(held)
