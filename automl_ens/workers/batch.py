"""Running a fixed list of jobs."""

import math
from dataclasses import replace

from automl_ens.base.clock import Clock
from automl_ens.learners.folds import FoldResult, Job
from automl_ens.workers import Failure, Slot, Workers

_POLL_SECONDS = 0.2


def run_all(workers: Workers, jobs: list[Job], seconds: float = math.inf) -> dict[int, FoldResult | Failure]:
    """Outcomes by trial number, of the jobs that ended in time. A job whose worker dies gets one more try."""
    clock, waiting, retried = Clock(), list(jobs), set()
    running: dict[Slot, Job] = {}
    outcomes: dict[int, FoldResult | Failure] = {}
    while (waiting or running) and (left := seconds - clock.spent()) > 0:
        for slot in workers.slots():
            if waiting and slot not in running:
                running[slot] = waiting.pop(0)
                workers.submit(slot, replace(running[slot], seconds=0.9 * left, threads=workers.threads))
        with clock.waiting(_POLL_SECONDS):
            ended = workers.collect(min(left, _POLL_SECONDS))
        for slot, outcome in ended.items():
            job = running.pop(slot)
            if isinstance(outcome, Failure) and outcome.died and job.trial not in retried:
                retried.add(job.trial)
                waiting.append(job)
            else:
                outcomes[job.trial] = outcome
    return outcomes
