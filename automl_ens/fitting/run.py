"""A search in its folder, from the first trial to the model."""

import math
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import replace

from automl_ens.base.fingerprint import fingerprint
from automl_ens.base.signals import Stop
from automl_ens.fitting.assembling import Assembler
from automl_ens.fitting.fallback import quick_trial
from automl_ens.fitting.retraining import retrained
from automl_ens.fitting.snapshots import Snapshots
from automl_ens.model import file
from automl_ens.model.file import Fitted
from automl_ens.model.findings import FAILED, Trial
from automl_ens.model.members import Bundle
from automl_ens.report.progress import Progress
from automl_ens.search.costs import Costs
from automl_ens.search.ledger import Ledger
from automl_ens.search.orchestrator import Orchestrator
from automl_ens.search.pace import ByClock, ByCount, Pace
from automl_ens.search.proposals import Proposer
from automl_ens.workers import Workers

_GRACE_FOR_RETRAINING = 0.04  # of the budget
_NEARLY_ALL = 0.9  # of the budget


class Run:
    def __init__(
        self, assembler: Assembler, ledger: Ledger, progress: Progress, budget: float | None, stop: Stop
    ) -> None:
        self._assembler, self._ledger, self._progress = assembler, ledger, progress
        self._prepared, self._settings = assembler.prepared, assembler.settings
        self._folder, self._clock = ledger.folder, ledger.clock
        self._budget, self._stop = budget, stop
        self._snapshots = Snapshots(ledger, self._assemble, budget)
        self._was_over = bool(ledger.trials) and self._clock.spent() > _NEARLY_ALL * (budget or 0)
        # Pickles in the folder are trusted only where this very call brings the user's own code.
        self._own_families = {space.name for space in assembler.spaces if space.runs_users_code}

    def earlier_result(self) -> Fitted | None:
        """The model of an earlier call, if that left this one nothing to do."""
        ensemble = self._settings.ensemble
        if self._folder.state.concluded and isinstance(ensemble, str):
            with suppress(ValueError):  # then it is stacked again
                fitted = file.load(self._folder.path, allow_pickle=bool(self._own_families))
                if fitted.settings.get("ensemble") == ensemble:
                    return replace(fitted, settings=self._settings.plain)
        return None

    def result(self, workers: Workers) -> Fitted:
        table, goal = self._prepared.table, self._prepared.problem.goal
        if not len(table.levels) and not table.words and table.raw is None:
            return self._fall_back("X has no usable column (see columns_), so the model predicts a constant.")
        workers.share(table, goal)
        orchestrator = None if self._folder.state.concluded else self._search(workers)
        if not self._ledger.pool.candidates:
            return self._without_candidates(workers)
        if not goal.splits.leaves_rows_unlearned():
            workers.close()
            return self._assemble()
        if orchestrator:
            orchestrator.free_the_workers()
        return self._retrain(self._assemble(), workers)

    def save(self, fitted: Fitted) -> None:
        self._folder.save_model(fitted)
        concluded = bool(self._ledger.pool.candidates) and not self._stop
        self._folder.save_state(seconds=self._clock.spent(), concluded=concluded)

    def _search(self, workers: Workers) -> Orchestrator:
        orchestrator = Orchestrator(self._ledger, self._pace(), workers, self._stop, self._watch)
        try:
            orchestrator.run()
        except Exception:  # such as a cluster that is gone: there is still a model to load
            self._snapshots.take()
            raise
        return orchestrator

    def _pace(self) -> Pace:
        prepared, settings = self._prepared, self._settings
        costs = Costs(prepared.table, prepared.problem.goal)
        proposer = Proposer(
            self._assembler.spaces,
            prepared.problem.metric,
            settings.seed,
            has_words=bool(prepared.table.words),
            skewed=prepared.problem.goal.log_floor is not None,
            all_first=self._budget is None or settings.families is not None,
            burden=costs.burden_of_classes,
        )
        if self._budget is None:
            return ByCount(self._ledger, proposer, costs, settings.max_trials or 0)
        slowly = not isinstance(settings.ensemble, str) or settings.ensemble == "greedy"
        return ByClock(self._ledger, proposer, costs, self._budget, settings.max_trials, stacks_slowly=slowly)

    def _watch(self, trial: Trial | None) -> None:
        self._progress.update(self._clock.spent(), len(self._ledger.trials), self._ledger.best_score, trial)
        if trial is None and self._folder.durable and not self._stop:
            self._snapshots.take_if_due()

    def _assemble(self) -> Fitted:
        ledger = self._ledger
        return self._assembler.assemble(ledger.pool, ledger.trials, self._bundle, self._clock.spent())

    def _bundle(self, number: int) -> Bundle:
        family = self._ledger.pool.candidates[number].family
        return _keyed_by_content(self._folder.bundle(number, allow_pickle=family in self._own_families))

    def _without_candidates(self, workers: Workers) -> Fitted:
        trials = self._ledger.trials
        if trials and all(trial.state == FAILED for trial in trials) and not self._stop:
            raise self._ledger.first_cause or RuntimeError(
                f"Every trial failed. The first: {trials[0].error}"
            )
        when, remedy = "in the time budget", "Give it more time."
        if self._stop:
            when = "before the search was stopped"
        elif self._settings.cluster is not None and not workers.slots():
            remedy = "The cluster had no worker ready."
        workers.close()
        return self._fall_back(f"No trial finished {when}, so the model is a quick linear one. {remedy}")

    def _fall_back(self, warning: str) -> Fitted:
        """It stays out of the journal and the pool, so a resumed search starts properly."""
        trials, pool = self._ledger.trials, copy(self._ledger.pool)
        trial, candidate, bundle = quick_trial(
            self._prepared, 1 + max((t.number for t in trials), default=-1)
        )
        pool.candidates = {trial.number: candidate}
        fitted = self._assembler.assemble(pool, [*trials, trial], lambda _: bundle, self._clock.spent())
        return with_warnings(fitted, [warning])

    def _retrain(self, fitted: Fitted, workers: Workers) -> Fitted:
        """The folds left rows unlearned: the newest ones, or a holdout."""
        spaces, rows, seed = self._assembler.spaces, len(self._prepared.table), self._settings.seed
        fitted = retrained(fitted, spaces, workers, rows, seed, self._seconds_to_retrain())
        if behind := ", ".join(member.name for member in fitted.model.members if not member.saw_all_rows):
            warning = f"There was no time to train {behind} on all rows. Call refit(X, y) to do so."
            return with_warnings(fitted, [warning])
        return fitted

    def _seconds_to_retrain(self) -> float:
        if self._budget is None:
            return math.inf
        if self._was_over:  # killed at the very end, or stacked anew: no time is left, but this is due
            return self._budget
        return self._budget * (1 + _GRACE_FOR_RETRAINING) + 0.3 - self._clock.spent()


def _keyed_by_content(bundle: Bundle) -> Bundle:
    """Members share views by key, but on another machine or day one recipe can give another view."""
    keys = {key: fingerprint(view) for key, view in bundle.views.items()}
    folds = [replace(fold, view=keys[fold.view]) for fold in bundle.member.folds]
    return Bundle(
        replace(bundle.member, folds=folds), {keys[key]: view for key, view in bundle.views.items()}
    )


def with_warnings(fitted: Fitted, warnings: Iterable[str]) -> Fitted:
    return replace(fitted, findings=replace(fitted.findings, warnings=[*warnings, *fitted.findings.warnings]))
