"""A bar in terminals and notebooks, occasional lines in a log file, and a summary at the end."""

import math
from collections import Counter
from pathlib import Path
from typing import Self

from automl_ens.base.clock import format_duration
from automl_ens.features.schema import Schema
from automl_ens.model.file import Fitted
from automl_ens.model.findings import COMPLETE, Trial
from automl_ens.model.tables import family_shares, ranked
from automl_ens.problem.target import Target
from automl_ens.report.console import Console
from automl_ens.report.wording import counted, ensemble_name, number, setting

_LINES_PER_RUN = 10
_SHORTEST_SILENCE, _LONGEST_SILENCE = 2.0, 600.0


class Progress:
    def __init__(self, verbose: int, metric: str, budget: float | None, max_trials: int | None) -> None:
        self._verbose, self._metric, self._budget, self._max_trials = verbose, metric, budget, max_trials
        self._console = Console()
        self._last_line = 0.0, 0.0  # the share done, and the seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._console.close_bar()

    def begin(
        self, target: Target, schema: Schema, rows: int, earlier_trials: int, run_dir: Path | None
    ) -> None:
        if self._verbose <= 0:
            return
        limits = [format_duration(self._budget)] if self._budget else []
        limits += [counted(self._max_trials, "trial")] if self._max_trials else []
        say, kinds = self._console.say, Counter(column.reading.kind for column in schema.columns)
        say(f"Task: {target.task} ({target.reason}). Metric: {self._metric}. Budget: {' or '.join(limits)}.")
        say(f"Table: {rows:,} rows; columns: {_tally(kinds)}.")
        if run_dir:
            resuming = f" (resuming after {counted(earlier_trials, 'trial')})" if earlier_trials else ""
            say(f"Run folder: {run_dir}{resuming}")
        self._console.open_bar()

    def update(self, seconds: float, trials: int, best: float, trial: Trial | None) -> None:
        if self._verbose <= 0:
            return
        if trial and self._verbose > 1:
            self._console.say(_trial_line(trial, self._metric))
        done = min(1, max(seconds / (self._budget or math.inf), trials / (self._max_trials or math.inf)))
        parts = [counted(trials, "trial")]
        parts += [] if math.isnan(best) else [f"best {self._metric} {number(best)}"]
        parts += [f"{format_duration(seconds * (1 - done) / done)} left"] if done else []
        if self._console.has_bar:
            self._console.move_bar(done, ", ".join(parts))
        elif self._is_time_for_a_line(done, seconds):
            self._last_line = done, seconds
            self._console.say(f"{done:4.0%} {', '.join(parts)}")

    def _is_time_for_a_line(self, done: float, seconds: float) -> bool:
        gained, waited = done - self._last_line[0], seconds - self._last_line[1]
        return waited >= (_SHORTEST_SILENCE if gained >= 1 / _LINES_PER_RUN else _LONGEST_SILENCE)

    def end(self, fitted: Fitted, run_dir: Path | None, *, stopped: bool) -> None:
        self._console.close_bar()
        if self._verbose > 0:
            self._console.say(summary(fitted))
        if stopped:  # even when silent: nothing else says where the work is
            self._console.say(f"Stopped. The finished trials are kept: AutoEnsemble.load({str(run_dir)!r})")


def summary(fitted: Fitted) -> str:
    findings = fitted.findings
    families = ", ".join(f"{family} {share:.0%}" for family, share in family_shares(fitted).items())
    best, constant = number(ranked(findings)[0].score), number(findings.baseline_score)
    states = Counter(trial.state for trial in findings.trials)
    lines = [
        f"Cross-validated {findings.metric}: {number(findings.cv_score)} "
        f"(best single model {best}, constant {constant})",
        f"Ensemble: {ensemble_name(fitted)} ({families})",
        f"Trials: {_tally(states)}, in {format_duration(findings.seconds)}",
    ]
    return "\n".join([*lines, *(f"Note: {warning}" for warning in findings.warnings)])


def _trial_line(trial: Trial, metric: str) -> str:
    outcome = f"{metric} {number(trial.score)}" if trial.state == COMPLETE else trial.state
    params = ", ".join(f"{name}={setting(value)}" for name, value in trial.params.items())
    line = f"Trial {trial.number} {trial.family}: {outcome} in {format_duration(trial.seconds)} ({params})"
    return " ".join([line, *trial.error.split()])


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
