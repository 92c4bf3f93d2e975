"""The loop that keeps workers busy with folds until the time or the trials run out."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from automl_ens.base.signals import Stop
from automl_ens.learners.folds import FoldResult
from automl_ens.model.findings import Trial
from automl_ens.search.attempts import Attempt
from automl_ens.search.ledger import Ledger
from automl_ens.search.pace import Pace
from automl_ens.workers import Failure, Slot, Workers

_POLL_SECONDS = 0.2
_UNPRUNED_TRIALS = 8  # until then, the pool is too thin to judge against
_ROWS_TO_JUDGE_ON = 1_500
_EFFORT = {"n_estimators", "max_iter", "max_steps", "n_components"}


@dataclass(frozen=True)
class _Running:
    attempt: Attempt
    fold: int
    started: float
    likely_end: float
    overdue: float


class Orchestrator:
    def __init__(
        self, ledger: Ledger, pace: Pace, workers: Workers, stop: Stop, watch: Callable[[Trial | None], None]
    ) -> None:
        """`watch` is called with each finished trial, and with None a few times a second."""
        self._ledger, self._pace, self._workers, self._stop, self._watch = ledger, pace, workers, stop, watch
        self._clock, self._splits = ledger.clock, ledger.problem.goal.splits
        self._attempts: dict[int, Attempt] = {}
        self._running: dict[Slot, _Running] = {}
        self._home: dict[int, Slot] = {}  # per fold: the slot that last made views of it
        self._stalled = False  # the pace had nothing to start, and no trial has ended since

    def run(self) -> None:
        while not self._stop and (left := self._pace.end() - self._clock.spent()) > 0:
            self._dispatch()
            if self._stalled and not self._attempts:
                break
            with self._clock.waiting(_POLL_SECONDS):
                outcomes = self._workers.collect(min(left, _POLL_SECONDS))
            for slot, outcome in outcomes.items():
                self._receive(self._running.pop(slot), outcome)
            if outcomes and len(self._workers.slots()) > 1 and not self._stop:
                self._dispatch()  # workers should not wait for the bookkeeping
            self._abandon_overdue()
            for attempt in [a for a in self._attempts.values() if not a.waiting and not a.running]:
                self._settle(attempt)
            self._watch(None)

    def free_the_workers(self) -> None:
        """End the folds of trials that can no longer finish."""
        while self._running:
            self._workers.abandon(self._running.popitem()[0])

    def _dispatch(self) -> None:
        slots = self._workers.slots()
        idle = [slot for slot in slots if slot not in self._running]
        while len(idle) > self._waiting() and not self._stalled:
            self._start_trial(slots)
        # Cores that nothing is waiting for go to the remaining folds as threads. That is not repeatable.
        spare = len(idle) // max(1, self._waiting()) if self._workers.shares_cores else 1
        threads = 1 if math.isinf(self._pace.end()) else self._workers.threads * max(1, spare)
        for slot in idle:
            if attempt := next((attempt for attempt in self._attempts.values() if attempt.waiting), None):
                self._submit(
                    slot, attempt, self._room(slots, len(attempt.waiting) + len(attempt.held)), threads
                )

    def _waiting(self) -> int:
        return sum(len(attempt.waiting) for attempt in self._attempts.values())

    def _start_trial(self, slots: list[Slot]) -> None:
        folds = list(range(len(self._splits.folds)))
        promised = sum(
            a.plan.likely_seconds * (len(a.waiting) + len(a.held) / 2) for a in self._attempts.values()
        )
        planned = self._pace.next_trial(self._room(slots, len(folds), promised), len(slots))
        if planned is None:
            self._stalled = True
            return
        number, plan = planned
        probes = len(folds)
        if number >= _UNPRUNED_TRIALS and not plan.proposal.space.is_grid:
            probes = 1 if len(self._splits.folds[0].valid) >= _ROWS_TO_JUDGE_ON else 2
        # Trials take turns at the probe folds, or those rows alone would pick the survivors.
        folds = np.roll(folds, -number * probes).tolist()
        seed = int(np.random.SeedSequence([self._splits.seed, number]).generate_state(1)[0] >> 2)
        self._attempts[number] = Attempt(number, plan, seed, folds[:probes], folds[probes:])

    def _room(self, slots: list[Slot], folds: int, promised: float = 0.0) -> float:
        """The most seconds that each of `folds` more folds can take, if all are to end in time."""
        now, end = self._clock.spent(), self._pace.end()
        free_from = np.array(
            [max(now, self._running[slot].likely_end) if slot in self._running else now for slot in slots]
        )
        free = end - free_from - promised / len(slots)
        return float(np.sort(free[:, None] / np.arange(1, folds + 1), axis=None)[-folds])

    def _submit(self, slot: Slot, attempt: Attempt, room: float, threads: int) -> None:
        fold = min(
            attempt.waiting, key=lambda fold: (self._home.get(fold, slot) != slot, fold not in self._home)
        )
        attempt.waiting.remove(fold)
        attempt.running += 1
        self._home[fold] = slot
        plan, now = attempt.plan, self._clock.spent()
        seconds = min(plan.allowed_seconds, 0.9 * max(room, 0))
        patience = seconds + 1 if plan.proposal.space.runs_users_code else 2.5 * seconds + 3
        likely = np.mean([result.seconds for result in attempt.results.values()] or [plan.likely_seconds])
        self._running[slot] = _Running(attempt, fold, now, now + min(seconds, float(likely)), now + patience)
        self._workers.submit(slot, attempt.job(fold, seconds, threads))

    def _receive(self, running: _Running, outcome: FoldResult | Failure) -> None:
        attempt = running.attempt
        attempt.running -= 1
        if attempt.number not in self._attempts:
            return
        if isinstance(outcome, FoldResult):
            attempt.results[running.fold] = outcome
            self._pace.fold_done(attempt, outcome)
            if outcome.trained.hurried and attempt.plan.proposal.space.pinned & _EFFORT:
                self._close(attempt, self._ledger.cut_short(attempt, outcome.seconds))
        elif self._stop or outcome.earns_retry(running.fold, attempt.retried):
            attempt.waiting.append(running.fold)
        else:
            self._close(attempt, self._ledger.fail(attempt, outcome.cause))

    def _abandon_overdue(self) -> None:
        for slot, running in list(self._running.items()):
            if (now := self._clock.spent()) > running.overdue:
                del self._running[slot]
                self._workers.abandon(slot)
                if running.attempt.number in self._attempts:
                    self._close(
                        running.attempt, self._ledger.cut_short(running.attempt, now - running.started)
                    )

    def _settle(self, attempt: Attempt) -> None:
        """All the folds that it was allowed so far have run."""
        if not attempt.held:
            self._close(attempt, self._ledger.complete(attempt))
        elif (loss := self._ledger.pool.verdict(*attempt.glimpse(self._ledger.problem))) is not None:
            self._close(attempt, self._ledger.prune(attempt, loss))
        else:
            attempt.waiting, attempt.held = attempt.held, []

    def _close(self, attempt: Attempt, trial: Trial) -> None:
        del self._attempts[attempt.number]
        self._stalled = False
        self._pace.trial_done(attempt, trial)
        self._watch(trial)
