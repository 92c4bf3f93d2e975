"""Running a fixed list of jobs."""

import math
from dataclasses import replace

from automl_ens.base.clock import Clock
from automl_ens.base.signals import current_stop
from automl_ens.learners.folds import FoldResult, Job
from automl_ens.workers import Failure, Slot, Workers

_POLL_SECONDS = 0.2
_SECONDS_AFTER_A_STOP = 2.0


def run_all(workers: Workers, jobs: list[Job], seconds: float = math.inf) -> dict[int, FoldResult | Failure]:
    """Outcomes by trial number, of the jobs that ended in time. A held stop signal shortens that time."""
    clock, stop, waiting = Clock(), current_stop(), list(jobs)
    retried: set[int] = set()
    running: dict[Slot, Job] = {}
    outcomes: dict[int, FoldResult | Failure] = {}
    while waiting or running:
        if stop:
            seconds = min(seconds, clock.spent() + _SECONDS_AFTER_A_STOP)
        if (left := seconds - clock.spent()) <= 0:
            break
        for slot in [slot for slot in workers.slots() if slot not in running][: len(waiting)]:
            running[slot] = waiting.pop(0)
            threads = 1 if math.isinf(left) else workers.threads  # only one thread is repeatable
            workers.submit(slot, replace(running[slot], seconds=0.9 * left, threads=threads))
        with clock.waiting(_POLL_SECONDS):
            ended = workers.collect(min(left, _POLL_SECONDS))
        for slot, outcome in ended.items():
            job = running.pop(slot)
            if isinstance(outcome, Failure) and outcome.earns_retry(job.trial, retried):
                waiting.append(job)
            else:
                outcomes[job.trial] = outcome
    return outcomes
