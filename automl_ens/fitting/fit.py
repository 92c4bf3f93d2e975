"""`fit`, as a list of stages."""

import os
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from automl_ens.base import archive
from automl_ens.base.clock import Clock, Throttle
from automl_ens.base.fingerprint import fingerprint
from automl_ens.base.machine import blas_threads
from automl_ens.base.scratch import scratch_folder
from automl_ens.base.signals import Stop
from automl_ens.fitting.assembling import Assembler
from automl_ens.fitting.fallback import quick_trial
from automl_ens.fitting.preparing import Inputs, Prepared, prepare
from automl_ens.fitting.retraining import retrained
from automl_ens.fitting.settings import LONGEST_AUTOMATIC_BUDGET, Settings
from automl_ens.fitting.sizing import affordable_folds, is_brief, start_workers, with_folds
from automl_ens.model.file import MODEL_NAME, Fitted
from automl_ens.model.findings import FAILED, Trial
from automl_ens.problem.problem import settle_task
from automl_ens.report.progress import Progress
from automl_ens.search.costs import Costs
from automl_ens.search.ledger import Ledger
from automl_ens.search.orchestrator import Orchestrator
from automl_ens.search.pace import ByClock, ByCount, Pace
from automl_ens.search.proposals import Proposer
from automl_ens.search.run_folder import DEFAULT_PARENT, RunState, open_run
from automl_ens.search.spaces import Space, check_estimator_kind, resolve
from automl_ens.workers import Workers

_SECONDS_BETWEEN_SAVES_OF_THE_CLOCK = 5.0
_GRACE_FOR_RETRAINING = 0.04  # of the budget
_SECONDS_FOR_RETRAINING_WHEN_STOPPED = 2.0


@dataclass(frozen=True)
class Outcome:
    fitted: Fitted
    warnings: list[str]
    run_dir: Path | None  # if the folder was kept


def fit(inputs: Inputs, settings: Settings, clock: Clock, stop: Stop) -> Outcome:
    target, metric = settle_task(inputs.y, inputs.weights, settings.task, settings.metric)
    spaces = resolve(settings.families, bool(target.n_classes))
    if not isinstance(settings.ensemble, str):
        check_estimator_kind(settings.ensemble, bool(target.n_classes), "ensemble")
    budget, cells = settings.budget_for(*inputs.frame.shape), inputs.frame.size
    brief = is_brief(budget, settings.max_trials, cells) and not any(
        space.runs_users_code for space in spaces
    )
    with scratch_folder() as scratch, blas_threads(1), ExitStack() as stack:
        workers = stack.enter_context(
            start_workers(settings, {s.learner for s in spaces}, cells, scratch, brief=brief)
        )
        prepared = prepare(
            inputs, target, metric, settings, raw=any(s.fixed.get("view") == "raw" for s in spaces)
        )
        state = _run_state(inputs, prepared, settings, spaces, budget)
        kept = settings.run_dir or (
            _named_folder(state) if budget and budget > LONGEST_AUTOMATIC_BUDGET else None
        )
        with open_run(kept or scratch / "run", state) as folder:
            problem = prepared.problem.with_splits(
                with_folds(prepared.problem.goal.splits, folder.state.n_folds)
            )
            assembler = Assembler(replace(prepared, problem=problem), settings, spaces)
            progress = stack.enter_context(
                Progress(settings.verbose, metric.name, budget, settings.max_trials)
            )
            run = _Run(assembler, Ledger(problem, folder, clock), progress, budget, durable=kept is not None)
            progress.begin(target, prepared.schema, len(prepared.table), len(folder.trials), kept)
            fitted, warnings = run.search(workers, stop)
            if kept or stop:
                run.save(fitted)
        if stop and not kept:
            kept = Path(shutil.move(folder.path, tempfile.mkdtemp(prefix="automl-ens-run-")))
        progress.end(fitted, kept, stopped=bool(stop))
    return Outcome(fitted, [*prepared.warnings, *warnings], kept)


def _run_state(
    inputs: Inputs, prepared: Prepared, settings: Settings, spaces: list[Space], budget: float | None
) -> RunState:
    table, problem = prepared.table, prepared.problem
    words = [(matrix.indices, matrix.indptr) for matrix in table.words.values()]
    labels = [
        getattr(reader, "labels", None)
        for column in prepared.schema.columns
        for reader in column.reading.readers
    ]
    identity = {
        "data (the columns of X, their values or column_types)": fingerprint(
            prepared.schema.names, repr(labels), table.values, words
        ),
        "target (the data in y)": fingerprint(
            problem.truth, problem.goal.target.classes, problem.goal.target.task
        ),
        "weights (sample_weight)": fingerprint(inputs.weights),
        "groups": fingerprint(inputs.groups),
        "metric": fingerprint(problem.metric.name, problem.metric.greater_is_better),
        "random_state, and so its folds": fingerprint(settings.seed),
        "folds (cv)": fingerprint(problem.goal.splits.folds),
    }
    n_folds = affordable_folds(prepared, settings, budget)
    fingerprints = {space.name: space.fingerprint() for space in spaces}
    return RunState(
        identity,
        fingerprints,
        problem.metric.name,
        problem.metric.greater_is_better,
        n_folds,
        budget,
        settings.max_trials,
    )


def _named_folder(state: RunState) -> Path:
    parent = DEFAULT_PARENT if os.access(".", os.W_OK) else tempfile.gettempdir() / DEFAULT_PARENT
    return parent / fingerprint(state.identity, state.spaces)


class _Run:
    """A search in its folder, from the first trial to the model."""

    def __init__(
        self, assembler: Assembler, ledger: Ledger, progress: Progress, budget: float | None, *, durable: bool
    ) -> None:
        self._assembler, self._ledger, self._progress, self._budget, self._durable = (
            assembler,
            ledger,
            progress,
            budget,
            durable,
        )
        self._clock = ledger.clock
        self._snapshots = Throttle(ledger.clock, share=0.03)
        self._was_over = bool(ledger.trials) and self._clock.spent() > 0.9 * (budget or 0)
        self._unsaved = bool(ledger.pool.candidates)

    def search(self, workers: Workers, stop: Stop) -> tuple[Fitted, list[str]]:
        """The model, and any warnings about it."""
        prepared, ledger = self._assembler.prepared, self._ledger
        if not len(prepared.table.levels) and not prepared.table.words and prepared.table.raw is None:
            return self._fall_back("X has no usable column (see columns_), so the model predicts a constant.")
        workers.share(prepared.table, prepared.problem.goal)
        orchestrator = Orchestrator(ledger, self._pace(), workers, stop, self._watch)
        orchestrator.run()
        if not ledger.pool.candidates:
            if ledger.trials and all(trial.state == FAILED for trial in ledger.trials) and not stop:
                raise ledger.first_cause or RuntimeError(
                    f"Every trial failed. The first: {ledger.trials[0].error}"
                )
            workers.close()
            why = "before the search was stopped" if stop else "in the time budget"
            return self._fall_back(
                f"No trial finished {why}, so the model is a quick linear one. Give it more time."
            )
        if not prepared.problem.goal.splits.leaves_rows_unlearned():
            workers.close()
            return self._assemble(), []
        orchestrator.free_the_workers()
        return self._retrain(self._assemble(), workers, stop)

    def _pace(self) -> Pace:
        prepared, settings = self._assembler.prepared, self._assembler.settings
        proposer = Proposer(
            self._assembler.spaces,
            prepared.problem.metric,
            settings.seed,
            has_words=bool(prepared.table.words),
            skewed=prepared.problem.goal.log_floor is not None,
            all_first=self._budget is None or settings.families is not None,
        )
        costs = Costs(prepared.table, prepared.problem.goal)
        if self._budget is None:
            return ByCount(self._ledger, proposer, costs, settings.max_trials or 0)
        return ByClock(self._ledger, proposer, costs, self._budget, settings.max_trials)

    def _watch(self, trial: Trial | None) -> None:
        ledger, seconds = self._ledger, self._clock.spent()
        self._progress.update(seconds, len(ledger.trials), ledger.best_score, trial)
        self._unsaved |= trial is not None and trial.number in ledger.pool.candidates
        if not self._durable or trial is not None:
            return
        if seconds > ledger.folder.state.seconds + _SECONDS_BETWEEN_SAVES_OF_THE_CLOCK:
            ledger.folder.save_state(seconds=seconds)
        nearly_over = self._budget is not None and seconds + 3 * self._snapshots.typical > self._budget
        if self._unsaved and self._snapshots.is_due() and not nearly_over:
            with self._snapshots.timing():
                self.save(self._assemble())

    def _assemble(self) -> Fitted:
        return self._assembler.assemble(
            self._ledger.pool, self._ledger.trials, self._ledger.folder.bundle, self._clock.spent()
        )

    def _fall_back(self, warning: str) -> tuple[Fitted, list[str]]:
        """It stays out of the journal, so a resumed search starts properly."""
        ledger = self._ledger
        trial, candidate, bundle = quick_trial(
            self._assembler.prepared, 1 + max((t.number for t in ledger.trials), default=-1)
        )
        ledger.pool.candidates[trial.number] = candidate
        fitted = self._assembler.assemble(
            ledger.pool, [*ledger.trials, trial], lambda _: bundle, self._clock.spent()
        )
        return _noting(fitted, warning), [warning]

    def _retrain(self, fitted: Fitted, workers: Workers, stop: Stop) -> tuple[Fitted, list[str]]:
        """The folds left rows unlearned: the newest ones, or a holdout."""
        seconds = float("inf")
        if stop:
            seconds = _SECONDS_FOR_RETRAINING_WHEN_STOPPED
        elif (
            self._budget is not None
        ):  # a finished run that is called again has no time left, but needs the same model
            seconds = max(
                self._budget * (1 + _GRACE_FOR_RETRAINING) + 0.3 - self._clock.spent(),
                self._budget if self._was_over else 0.0,
            )
        assembler = self._assembler
        fitted = retrained(
            fitted, assembler.spaces, workers, len(assembler.prepared.table), assembler.settings.seed, seconds
        )
        if behind := [member.name for member in fitted.model.members if not member.saw_all_rows]:
            warning = (
                f"There was no time to train {', '.join(behind)} on all rows. Call refit(X, y) to do so."
            )
            return _noting(fitted, warning), [warning]
        return fitted, []

    def save(self, fitted: Fitted) -> None:
        archive.write(self._ledger.folder.path / MODEL_NAME, fitted)
        self._ledger.folder.save_state(seconds=self._clock.spent())
        self._unsaved = False


def _noting(fitted: Fitted, warning: str) -> Fitted:
    return replace(fitted, findings=replace(fitted.findings, warnings=[warning, *fitted.findings.warnings]))
