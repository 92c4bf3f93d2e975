"""A bar in terminals and notebooks, occasional lines in a log file, and a summary at the end."""

import math
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from automl_ens.base.clock import format_duration
from automl_ens.features.schema import Schema
from automl_ens.model.file import Fitted
from automl_ens.model.findings import COMPLETE, Trial
from automl_ens.model.tables import best_trials, member_shares
from automl_ens.problem.target import Target

_BAR = "{percentage:3.0f}%|{bar:20}| {desc}"
_LINES_PER_RUN = 10
_LONGEST_SILENCE = 600.0


class Progress:
    """It writes to stderr. If that is closed, the search goes on in silence."""

    def __init__(self, verbose: int, metric: str, budget: float | None, max_trials: int | None) -> None:
        self._verbose, self._metric, self._budget, self._max_trials = verbose, metric, budget, max_trials
        self._bar: Any = None
        self._last_line = 0.0, 0.0  # the share done, and the seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close_bar()

    def begin(
        self, target: Target, schema: Schema, rows: int, earlier_trials: int, run_dir: Path | None
    ) -> None:
        if self._verbose <= 0:
            return
        kinds = Counter(column.reading.kind for column in schema.columns)
        limits = [format_duration(self._budget)] if self._budget else []
        limits += [f"{self._max_trials} trials"] if self._max_trials else []
        self._say(
            f"Task: {target.task} ({target.reason}). Metric: {self._metric}. Budget: {' or '.join(limits)}."
        )
        self._say(
            f"Table: {rows:,} rows; columns: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}."
        )
        if run_dir:
            self._say(
                f"Run folder: {run_dir}"
                + (f" (resuming after {earlier_trials} trials)" if earlier_trials else "")
            )
        with suppress(OSError, ValueError, AttributeError):
            if sys.stderr.isatty() or "ipykernel" in sys.modules:
                from tqdm import tqdm

                self._bar = tqdm(
                    total=1, bar_format=_BAR, file=sys.stderr, leave=False, mininterval=0.25, miniters=0
                )

    def update(self, seconds: float, trials: int, best: float, trial: Trial | None) -> None:
        if trial and self._verbose > 1:
            outcome = (
                f"{self._metric} {trial.score:.5g}"
                if trial.state == COMPLETE
                else f"{trial.state} {trial.error}".strip()
            )
            self._say(
                f"Trial {trial.number} {trial.family}: {outcome} in {format_duration(trial.seconds)} {trial.params}"
            )
        done = min(1, max(seconds / (self._budget or math.inf), trials / (self._max_trials or math.inf)))
        line = f"{trials} trials" + ("" if math.isnan(best) else f", best {self._metric} {best:.5g}")
        line += f", {format_duration(seconds * (1 - done) / done)} left" if done else ""
        if self._bar is not None:
            with suppress(OSError, ValueError):
                self._bar.set_description_str(line, refresh=False)
                self._bar.update(done - self._bar.n)
        elif self._verbose > 0 and self._is_time_for_a_line(done, seconds):
            self._last_line = done, seconds
            self._say(f"{done:4.0%} {line}")

    def _is_time_for_a_line(self, done: float, seconds: float) -> bool:
        gained, waited = done - self._last_line[0], seconds - self._last_line[1]
        return (gained >= 1 / _LINES_PER_RUN and waited >= 2) or waited >= _LONGEST_SILENCE

    def end(self, fitted: Fitted, run_dir: Path | None, *, stopped: bool) -> None:
        self._close_bar()
        if self._verbose > 0:
            self._say(summary(fitted))
        if stopped:  # even when silent: nothing else says where the work is
            self._say(f"Stopped. The finished trials are kept: AutoEnsemble.load({str(run_dir)!r})")

    def _close_bar(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            with suppress(OSError, ValueError):
                bar.close()

    def _say(self, text: str) -> None:
        with suppress(OSError, ValueError, AttributeError):
            if self._bar is None:
                sys.stderr.write(f"{text}\n")
                sys.stderr.flush()
            else:
                self._bar.write(text, file=sys.stderr)


def summary(fitted: Fitted) -> str:
    findings, shares = fitted.findings, member_shares(fitted)
    states = ", ".join(
        f"{count} {state}" for state, count in Counter(t.state for t in findings.trials).items()
    )
    best = next(iter(best_trials(findings).values()))
    by_family: dict[str, float] = {}
    for member in fitted.model.members:
        by_family[member.family] = by_family.get(member.family, 0) + shares[member.trial]
    families = ", ".join(
        f"{family} {share:.0%}" for family, share in sorted(by_family.items(), key=lambda item: -item[1])
    )
    lines = [
        f"Cross-validated {findings.metric}: {findings.cv_score:.5g} "
        f"(best single model {best.score:.5g}, constant {findings.baseline_score:.5g})",
        f"Ensemble: {findings.method} of {len(shares)} ({families})",
        f"Trials: {states}, in {format_duration(findings.seconds)}",
    ]
    return "\n".join([*lines, *(f"Note: {warning}" for warning in findings.warnings)])
