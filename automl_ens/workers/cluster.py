"""A Dask cluster: a slot for each thread of each worker, as they come and go."""

import asyncio
import logging
import threading
import time
from collections.abc import Collection, Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, NamedTuple, cast

import cloudpickle

from automl_ens.features.table import Table
from automl_ens.learners.folds import FoldResult, Job
from automl_ens.problem.goal import Goal
from automl_ens.workers import Failure, Slot

try:
    from distributed import Client

    from automl_ens.workers.link import LOST, Link
except ModuleNotFoundError as error:
    raise ValueError(f"cluster needs Dask ({error}). Run: pip install 'automl-ens[dask]'") from error

_SECONDS_BETWEEN_LOOKS = 0.25
_SECONDS_OF_SILENT_WAITING = 10.0
_SECONDS_TO_TIDY_UP = 5.0

_log = logging.getLogger("automl_ens")


class _Thread(NamedTuple):
    link: Link
    number: int


class ClusterWorkers:
    """The talking is done on the client's event loop, so the search never waits for the network."""

    threads, shares_cores = 1, False

    def __init__(self, cluster: Any, learners: Collection[str]) -> None:
        self._client, self._is_our_client = _connect(cluster), not isinstance(cluster, Client)
        self._loop: asyncio.AbstractEventLoop = cast(Any, self._client.loop).asyncio_loop
        self._learners = learners
        self._links: dict[str, Link] = {}
        self._running: dict[Slot, Future[FoldResult | Failure]] = {}
        self._abandoned: dict[Slot, Future[FoldResult | Failure]] = {}
        self._suspects: set[tuple[int, int]] = set()  # trials' folds that were running when a worker died
        self._news, self._closing = threading.Event(), asyncio.Event()
        self._watching: Future[Any] | None = None
        self._last_served: float | None = None
        self._started, self._said = time.monotonic(), set[str]()

    def share(self, table: Table, goal: Goal) -> None:
        self._watching = self._in_background(self._watch(table, goal))

    def slots(self) -> list[Slot]:
        """Dask cannot end a running task, so an abandoned job keeps its thread until it is over."""
        self._abandoned = {slot: future for slot, future in self._abandoned.items() if not future.done()}
        ready = [link for link in list(self._links.values()) if link.is_ready]
        every = [_Thread(link, number) for link in ready for number in range(link.threads)]
        return [slot for slot in every if slot not in self._abandoned]

    def submit(self, slot: Slot, job: Job) -> None:
        self._running[slot] = self._in_background(self._run(cast(_Thread, slot), job))

    def collect(self, timeout: float) -> dict[Slot, FoldResult | Failure]:
        self._news.wait(timeout)
        self._news.clear()
        self._check_health()
        ended = [slot for slot, future in self._running.items() if future.done()]
        return {slot: self._running.pop(slot).result() for slot in ended}

    def abandon(self, slot: Slot) -> None:
        self._abandoned[slot] = self._running.pop(slot)

    def close(self) -> None:
        watching, self._watching = self._watching, None
        if watching and self._is_connected():
            self._loop.call_soon_threadsafe(self._closing.set)
            wait([watching, *self._running.values(), *self._abandoned.values()], _SECONDS_TO_TIDY_UP)
        if self._is_our_client:
            self._client.close()

    def _in_background(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        if not self._is_connected():
            work.close()
            raise _connection_lost()
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        future.add_done_callback(lambda _: self._news.set())
        return future

    async def _run(self, slot: _Thread, job: Job) -> FoldResult | Failure:
        key = job.trial, job.fold
        try:
            outcome = await slot.link.run(slot.number, cloudpickle.dumps(job), alone=key in self._suspects)
        except Exception as error:  # the job or its result could not travel
            return Failure(error)
        if isinstance(outcome, Failure) and outcome.died and not outcome.blameless:
            self._suspects.add(key)
        return outcome

    async def _watch(self, table: Table, goal: Goal) -> None:
        """Keep a link to each of the cluster's workers, until the search is over."""
        uplink = asyncio.Lock()
        async with asyncio.TaskGroup() as openings:
            while not self._closing.is_set() and self._is_connected():
                with suppress(*LOST, OSError):  # the client is reconnecting
                    for link in await self._newcomers():
                        opening = openings.create_task(link.open(self._learners, table, goal, uplink))
                        opening.add_done_callback(lambda _: self._news.set())
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._closing.wait(), _SECONDS_BETWEEN_LOOKS)
            while self._links:
                await self._links.popitem()[1].close()

    async def _newcomers(self) -> list[Link]:
        present = await self._client.nthreads()
        for address, link in list(self._links.items()):
            if address not in present or link.is_lost:
                await self._links.pop(address).close()
        new = {
            at: Link(self._client, at, threads) for at, threads in present.items() if at not in self._links
        }
        self._links |= new
        return list(new.values())

    def _check_health(self) -> None:
        if not self._is_connected():
            raise _connection_lost()
        if self._watching and self._watching.done():
            self._watching.result()
        links, now = list(self._links.values()), time.monotonic()
        refusals = [_refusal(link) for link in links if link.refusal]
        if any(link.is_ready for link in links):
            self._last_served = now
        if self._last_served is None and links and len(refusals) == len(links):
            raise ValueError(refusals[0])
        # Once the search is under way, one bad worker must not end it.
        for refusal in refusals if self._last_served else ():
            self._say_once(refusal)
        if not links and now > (self._last_served or self._started) + _SECONDS_OF_SILENT_WAITING:
            self._say_once("The Dask cluster has no workers. The search is waiting for one to join.")

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            _log.warning(message)

    def _is_connected(self) -> bool:
        return self._client.status in ("running", "connecting")


def _connect(cluster: Any) -> Client:
    if isinstance(cluster, Client):
        if cluster.status != "running" or cluster.asynchronous:
            raise ValueError("cluster is a closed or asynchronous Client. Pass an open one, or its address.")
        return cluster
    if not isinstance(cluster, str) and not hasattr(cluster, "scheduler_address"):
        raise ValueError(f"cluster={cluster!r} is not a Dask Client, cluster or scheduler address.")
    try:
        return Client(cluster, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cluster={cluster!r} cannot be reached ({error}). Check the address.") from error


def _refusal(link: Link) -> str:
    return (
        f"The Dask worker at {link.address} cannot run trials ({link.refusal}). "
        "The scheduler and every worker need this version of automl-ens, with its libraries."
    )


def _connection_lost() -> ConnectionError:
    return ConnectionError("The connection to the Dask scheduler was lost.")
