"""The single owner of what the search knows: finished trials, the pool, and what they teach."""

import math
from dataclasses import replace

from automl_ens.base.clock import Clock
from automl_ens.model.findings import COMPLETE, FAILED, PRUNED, Trial
from automl_ens.problem.problem import Problem
from automl_ens.search.attempts import Attempt
from automl_ens.search.pool import Pool
from automl_ens.search.run_folder import RunFolder, changed_run

_TRIALS_SCORED_AGAIN = 3


class Ledger:
    def __init__(self, problem: Problem, folder: RunFolder, clock: Clock) -> None:
        self.problem, self.folder, self.clock = problem, folder, clock
        self.pool = Pool(problem)
        self.pool.candidates = {candidate.number: candidate for candidate in folder.candidates()}
        self._check_metric()
        clock.add(folder.seconds)
        folder.begin(problem.goal.splits.folds)
        self.first_cause: BaseException | None = None
        self.best_score = min(
            (t.score for t in self.trials if t.state == COMPLETE), key=problem.metric.error, default=math.nan
        )

    @property
    def trials(self) -> list[Trial]:
        return self.folder.trials

    def _check_metric(self) -> None:
        """Code has no fingerprint, so stored trials are scored again."""
        for candidate in list(self.pool.candidates.values())[:_TRIALS_SCORED_AGAIN]:
            error = self.problem.error(candidate.prediction, self.pool.rows)
            if not math.isclose(error, candidate.error, rel_tol=1e-6, abs_tol=1e-12):
                raise changed_run(self.folder.path, "metric")

    def complete(self, attempt: Attempt) -> Trial:
        try:
            trial, candidate, bundle = attempt.conclude(self.problem)
        except Exception as error:  # the trial boundary again: a user's metric runs here
            return self.fail(attempt, error)
        trial = replace(trial, finished_at=self.clock.spent())
        self.folder.add(trial, attempt.plan.proposal.space, (candidate, bundle))
        self.pool.candidates[trial.number] = candidate
        self.best_score = min(trial.score, self.best_score, key=self.problem.metric.error)
        return trial

    def fail(self, attempt: Attempt, cause: BaseException) -> Trial:
        self.first_cause = self.first_cause or cause
        return self._drop(attempt, FAILED, error=f"{type(cause).__name__}: {cause}"[:1_000])

    def prune(self, attempt: Attempt, loss: float) -> Trial:
        return self._drop(attempt, PRUNED, loss=loss)

    def cut_short(self, attempt: Attempt, seconds: float) -> Trial:
        """`seconds` is how long a fold had run when the clock ended it."""
        slowness = 3 * seconds / attempt.plan.expected_seconds
        return self._drop(
            attempt, PRUNED, error="Cut short by the clock.", slowness=slowness, seconds=seconds
        )

    def _drop(self, attempt: Attempt, state: str, **known: object) -> Trial:
        trial = attempt.record(state, finished_at=self.clock.spent(), **known)
        self.folder.add(trial, attempt.plan.proposal.space, None)
        return trial

    def refresh(self, before: float = math.inf) -> None:
        if evicted := self.pool.refresh(before):
            self.folder.evict(evicted)
