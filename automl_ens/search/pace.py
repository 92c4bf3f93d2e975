"""When trials start and how large they are: against the clock, or by count and repeatably."""

import math
from itertools import islice
from typing import Protocol

from automl_ens.base.clock import Throttle
from automl_ens.learners import QUICK_TO_LOAD
from automl_ens.learners.folds import FoldResult
from automl_ens.model.findings import Trial
from automl_ens.search.attempts import Attempt
from automl_ens.search.costs import Costs, Plan
from automl_ens.search.effort import hastened, stretched
from automl_ens.search.ledger import Ledger
from automl_ens.search.proposals import Proposal, Proposer

_BATCH = 8
# Shares of all the time, for one trial.
_FAIR_SHARE, _MOST_SHARE, _FIRST_SHARE, _USERS_SHARE = 0.1, 0.3, 0.5, 0.6
_STRETCHED_SHARE, _STRETCHED_SHARE_OF_FAVOURITE = 0.035, 0.15
_SAMPLING_MEMBERS = 3  # later ones train on whole folds or not at all
_TIME_WORTH_LOADING_ALL = 3.3  # seconds left
_SHORTEST_FOLD = 0.02
_PROPOSALS_LOOKED_AT = 100


class Pace(Protocol):
    def next_trial(self, room: float, slots: int) -> tuple[int, Plan] | None:
        """A number and a plan whose folds take at most `room` seconds each; None if there is none for now."""

    def fold_done(self, attempt: Attempt, result: FoldResult) -> None: ...

    def trial_done(self, attempt: Attempt, trial: Trial) -> None: ...

    def end(self) -> float:
        """The time on the run's clock at which the search must be over."""


class ByCount:
    """Trials go in batches, and a batch knows only those before it. So timing cannot change the model."""

    def __init__(self, ledger: Ledger, proposer: Proposer, costs: Costs, max_trials: int) -> None:
        self._ledger, self._proposer, self._costs, self._max_trials = ledger, proposer, costs, max_trials
        self._done = {trial.number: trial for trial in ledger.trials}
        self._batch: list[int] = []
        self._start = 0
        self._planned: list[tuple[int, Plan]] = []

    def next_trial(self, room: float, slots: int) -> tuple[int, Plan] | None:
        while not self._planned and all(number in self._done for number in self._batch):
            if (
                len(self._done) >= self._max_trials
                or len(self._batch) not in (0, _BATCH)
                or (self._start and not self._batch)
            ):
                return None
            self._plan_batch()
        return self._planned.pop(0) if self._planned else None

    def _plan_batch(self) -> None:
        for number in self._batch:
            self._proposer.learn(self._done[number])
        numbers = range(self._start, self._start + _BATCH)
        if any(number not in self._done for number in numbers):
            self._ledger.refresh(before=self._start)
        self._batch, self._start = [], numbers.stop
        for number in numbers:
            if trial := self._done.get(number):
                self._proposer.started(trial.family, trial.point, trial.expected_seconds)
            elif len(self._done) + len(self._planned) >= self._max_trials:
                continue
            elif proposal := next(self._proposer.proposals(number, self._ledger.pool.shares), None):
                plan = self._costs.as_proposed(proposal)
                self._proposer.started(proposal.space.name, proposal.point, plan.expected_seconds)
                self._planned.append((number, plan))
            else:
                continue
            self._batch.append(number)

    def fold_done(self, attempt: Attempt, result: FoldResult) -> None:
        pass

    def trial_done(self, attempt: Attempt, trial: Trial) -> None:
        self._done[trial.number] = trial

    def end(self) -> float:
        return math.inf


class ByClock:
    """Costs are measured, every result is used at once, and trials are sized to the time."""

    def __init__(
        self,
        ledger: Ledger,
        proposer: Proposer,
        costs: Costs,
        budget: float,
        max_trials: int | None,
        *,
        stacks_slowly: bool = False,
    ) -> None:
        self._ledger, self._proposer, self._costs, self._budget = ledger, proposer, costs, budget
        self._stacks_slowly, self._loads_all = stacks_slowly, proposer.all_first
        self._meta_folds = len(ledger.problem.goal.splits.meta_folds(ledger.pool.rows))
        self._trials_left = (max_trials or math.inf) - len(ledger.trials)
        self._number = 1 + max((trial.number for trial in ledger.trials), default=-1)
        self._n_folds = len(ledger.problem.goal.splits.folds)
        self._refreshes = Throttle(ledger.clock, share=0.06)
        self._slots, self._under_way = 1, 0
        self._fold_seconds = {trial.number: trial.seconds / self._n_folds for trial in ledger.trials}
        self._retrains = ledger.problem.goal.splits.leaves_rows_unlearned()
        for trial in ledger.trials:
            proposer.started(trial.family, trial.point, trial.seconds)
            proposer.learn(trial)
            costs.observe(trial.family, trial.slowness)
        with self._refreshes.timing():
            ledger.refresh()

    def next_trial(self, room: float, slots: int) -> tuple[int, Plan] | None:
        self._slots = slots
        if self._trials_left <= 0 or room < _SHORTEST_FOLD:
            return None
        proposals = self._proposer.proposals(self._number, self._ledger.pool.shares)
        plans = (self._fitted(proposal, room) for proposal in islice(proposals, _PROPOSALS_LOOKED_AT))
        if (plan := next(filter(None, plans), None)) is None:
            return None
        self._proposer.started(
            plan.proposal.space.name, plan.proposal.point, plan.likely_seconds * self._n_folds
        )
        self._costs.started(plan)
        self._number += 1
        self._trials_left -= 1
        self._under_way += 1
        return self._number - 1, plan

    def _fitted(self, proposal: Proposal, room: float) -> Plan | None:
        space, plan = proposal.space, self._costs.as_proposed(proposal)
        whole = self._budget * min(1, self._slots / self._n_folds)  # per fold, if one trial had all the time
        if space.pinned or space.runs_users_code:
            return self._as_the_user_wants(plan, room, whole)
        if space.learner not in QUICK_TO_LOAD and not self._loads_all:
            if self.end() - self._ledger.clock.spent() < _TIME_WORTH_LOADING_ALL:
                return None
            self._loads_all = True
        return self._as_we_see_fit(plan, room, whole)

    def _as_the_user_wants(self, plan: Plan, room: float, whole: float) -> Plan | None:
        """It gets far more time, and a first try even if it looks too slow: the estimate may be wrong."""
        space = plan.proposal.space
        fitted = hastened(self._costs, plan, _FAIR_SHARE * whole, room, may_sample=False)
        if fitted is None and not self._proposer.has_started(space.name):
            limit = min(room, _USERS_SHARE * whole) if self._number else room
            trying = (
                plan if space.runs_users_code else hastened(self._costs, plan, limit, limit, may_sample=True)
            )
            return trying and trying.allowed(limit)
        return fitted and fitted.allowed(min(room, max(_USERS_SHARE * whole, 2 * fitted.likely_seconds)))

    def _as_we_see_fit(self, plan: Plan, room: float, whole: float) -> Plan | None:
        pool, family = self._ledger.pool, plan.proposal.space.name
        members = len(pool.candidates) + self._under_way
        # Where even the first trial needs a sample of the rows, one good model beats several poor ones.
        fair, most = _FAIR_SHARE * whole, min(room, (_MOST_SHARE if members else _FIRST_SHARE) * whole)
        if plan.proposal.from_portfolio and pool.candidates:
            share = _STRETCHED_SHARE + _STRETCHED_SHARE_OF_FAVOURITE * pool.shares.get(family, 0)
            plan, fair = (
                stretched(self._costs, plan, min(share * whole, room / 1.5)),
                max(fair, share * whole),
            )
        may_sample = members < _SAMPLING_MEMBERS or (
            self._proposer.all_first and not self._proposer.has_started(family)
        )
        return hastened(self._costs, plan, fair, most, may_sample=may_sample)

    def fold_done(self, attempt: Attempt, result: FoldResult) -> None:
        self._costs.observe(attempt.family, attempt.slowness(result))

    def trial_done(self, attempt: Attempt, trial: Trial) -> None:
        self._under_way -= 1
        self._fold_seconds[trial.number] = trial.seconds / self._n_folds
        self._proposer.charge(trial.family, trial.seconds - attempt.plan.likely_seconds * self._n_folds)
        self._proposer.learn(trial)
        if trial.error:
            self._costs.observe(trial.family, trial.slowness)
        if self._refreshes.is_due():
            with self._refreshes.timing():
                self._ledger.refresh()

    def end(self) -> float:
        """The final stack is fitted once per fold and once more; then its members may be trained again."""
        pool = self._ledger.pool
        stacking = (
            0.05
            + (3 + self._meta_folds) * self._refreshes.typical
            + 1e-6 * len(pool.rows) * pool.problem.goal.target.width
        )
        if pool.problem.metric.custom or self._stacks_slowly:
            stacking += 2.0 + 1e-4 * min(len(pool.rows), 60_000)
        retraining = 0.0
        if self._retrains:
            growth = 1.3 * len(pool.problem.truth) / self._costs.rows
            each = [growth * self._fold_seconds[number] for number in pool.weights] or [0.0]
            retraining = 0.2 + sum(each) / self._slots + max(each)
        return self._budget - min(stacking + retraining, 0.5 * self._budget)
