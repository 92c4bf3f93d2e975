"""How busy the coordinator keeps 64 workers, if their folds take as long as recorded ones, scaled.

The workers are simulated: they replay the results of a real short fit. All else is the real `fit` with a
durable run folder. Its clock is the coordinator's CPU time, plus the waits that were skipped.
"""

import argparse
import math
import pickle
import random
import tempfile
import time
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from generated import generated

from automl_ens import AutoEnsemble
from automl_ens.base.clock import Clock
from automl_ens.base.signals import Stop
from automl_ens.fitting import fit as fitting
from automl_ens.fitting.preparing import Inputs
from automl_ens.learners.folds import FoldResult, Job
from automl_ens.search.costs import Costs
from automl_ens.workers import Slot, Workers
from automl_ens.workers.inline import InlineWorkers

FOLDS = 5
Recordings = dict[str, list[dict[int, FoldResult]]]  # per family, per trial, per fold


class Recorder(InlineWorkers):
    def __init__(self) -> None:
        super().__init__(["lightgbm", "xgboost"])
        self.trials: dict[tuple[str, int], dict[int, FoldResult]] = defaultdict(dict)

    def submit(self, slot: Slot, job: Job) -> None:
        started = time.process_time()
        result = self._outcomes[slot] = self._workbench.run(job)
        seconds = time.process_time() - started
        self.trials[job.learner, job.trial][job.fold] = replace(result, seconds=seconds, view_seconds=0.0)

    def recordings(self) -> Recordings:
        whole: Recordings = defaultdict(list)
        for (family, _), folds in self.trials.items():
            if len(folds) == FOLDS:
                whole[family].append(folds)
        return dict(whole)


class Simulated:
    threads, shares_cores = 1, False

    def __init__(self, count: int, recordings: Recordings, scale: float, budget: float) -> None:
        self._count, self._scale, self._budget = count, scale, budget
        self._recordings = {
            family: [{fold: pickle.dumps(r) for fold, r in trial.items()} for trial in trials]
            for family, trials in recordings.items()
        }
        self._running: dict[Slot, tuple[float, FoldResult]] = {}
        self.skipped, self._origin = 0.0, time.process_time()
        self.durations: list[float] = []

    def now(self) -> float:
        return time.process_time() - self._origin + self.skipped

    def share(self, table: object, goal: object) -> None:
        pass

    def slots(self) -> list[Slot]:
        return list(range(self._count))

    def submit(self, slot: Slot, job: Job) -> None:
        """A real learner stops at its deadline too."""
        result = pickle.loads(random.Random(job.trial).choice(self._recordings[job.learner])[job.fold])
        seconds = min(self._scale * result.seconds, job.seconds)
        self._running[slot] = self.now() + seconds, replace(result, seconds=seconds)

    def collect(self, timeout: float) -> dict[Slot, FoldResult]:
        first_end = min((end for end, _ in self._running.values()), default=math.inf)
        self.skipped += max(0, min(timeout, first_end - self.now()))
        ended = [slot for slot, (end, _) in self._running.items() if end <= self.now()]
        results = {slot: self._running.pop(slot)[1] for slot in ended}
        self.durations += [result.seconds for result in results.values()]
        return results

    def abandon(self, slot: Slot) -> None:
        del self._running[slot]

    def close(self) -> None:
        pass

    def busy_share(self) -> float:
        """Of the whole budget, start and final stacking included. Folds that never ended do not count."""
        return sum(self.durations) / (self._count * self._budget)


def fit_on(workers: Workers, clock: Clock, rows: int, **params: object) -> int:
    inputs = Inputs.checked(*generated(rows), None, None)
    with (
        tempfile.TemporaryDirectory() as run,
        patch.object(fitting, "start_workers", lambda *_, **__: nullcontext(workers)),
        patch.object(fitting, "affordable_folds", lambda *_: FOLDS),
    ):
        settings = AutoEnsemble(run_dir=run, verbose=0, **params)._settings()
        return len(fitting.fit(inputs, settings, clock, Stop()).fitted.findings.trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--rows", type=int, default=1_000)
    parser.add_argument("--fold-seconds", type=float, nargs="+", default=[5, 2, 1])
    parser.add_argument("--folds-per-worker", type=int, default=40, help="sets the budget")
    args = parser.parse_args()
    fit_on(recorder := Recorder(), Clock(), args.rows, max_trials=8)
    recordings, expected = recorder.recordings(), Costs.expected
    typical = np.mean([r.seconds for trials in recordings.values() for t in trials for r in t.values()])
    print(f"Recorded {sum(map(len, recordings.values()))} trials of {len(recordings)} families.")
    print("budget s  mean fold s  trials  workers busy  coordinator busy  its ms/trial")
    for seconds in args.fold_seconds:
        scale, budget = seconds / typical, seconds * args.folds_per_worker
        workers = Simulated(args.workers, recordings, scale, budget)
        # A larger table would raise the estimates along with the costs.
        with patch.object(Costs, "expected", lambda *given, by=scale: by * expected(*given)):
            trials = fit_on(
                workers, Clock(workers.now), args.rows, time_budget=budget, families=[*recordings]
            )
        cpu = workers.now() - workers.skipped
        print(
            f"{budget:8.0f}  {np.mean(workers.durations):11.2f}  {trials:6}  {workers.busy_share():12.1%}"
            f"  {cpu / budget:16.1%}  {1000 * cpu / trials:12.1f}"
        )


if __name__ == "__main__":
    main()
