"""`automl-ens status`: a search as it stands, read from its folder without disturbing it."""

from collections import Counter
from pathlib import Path

import pandas as pd

from automl_ens.base.clock import format_duration
from automl_ens.cli.runs import model_file, read_layout, searches
from automl_ens.model import file
from automl_ens.model.findings import COMPLETE, FAILED, Findings
from automl_ens.report.wording import counted, number
from automl_ens.search.run_folder import Status, read_status

# A search that ran its course may have kept up to this share of its budget for the last steps.
_RESERVE = 0.5


def describe_run(run: Path) -> str:
    folders = searches(run, read_layout(run))
    return "\n\n".join(
        _describe(folder) if folder.exists() else f"{folder}: not started" for folder in folders
    )


def _describe(folder: Path) -> str:
    status, findings = read_status(folder), _saved_findings(folder)
    state = status.state
    states = ", ".join(f"{count:,} {name}" for name, count in Counter(t.state for t in status.trials).items())
    lines = [
        f"{folder}: {_phase(status, findings)}",
        f"Time: {format_duration(status.seconds)}"
        + (f" of {format_duration(state.time_budget)}" if state.time_budget else ""),
        f"Trials: {len(status.trials):,}"
        + (f" of {state.max_trials:,}" if state.max_trials else "")
        + (f" ({states})" if states else ""),
    ]
    if findings:
        lines.append(
            f"Ensemble: cross-validated {findings.metric} {number(findings.cv_score)}, "
            f"as saved after {counted(len(findings.trials), 'trial')}"
        )
    if failed := [trial for trial in status.trials if trial.state == FAILED]:
        lines.append(f"Last failure: {failed[-1].family}, {failed[-1].error}")
    return "\n".join([*lines, "", _by_family(status)] if status.trials else lines)


def _saved_findings(folder: Path) -> Findings | None:
    """None before the first save, and for a model with pickled parts, which a look must not run."""
    try:
        return file.load(model_file(folder)).findings if model_file(folder).exists() else None
    except ValueError:
        return None


def _phase(status: Status, findings: Findings | None) -> str:
    if status.running:
        return "running"
    budget, most = status.state.time_budget, status.state.max_trials
    spent = (budget and status.seconds >= _RESERVE * budget) or (most and len(status.trials) >= most)
    unsaved = findings is not None and len(findings.trials) < len(status.trials)
    return "finished" if spent and not unsaved else "stopped; the same command goes on from here"


def _by_family(status: Status) -> str:
    higher_wins, best = status.state.greater_is_better, f"best {status.state.metric}"
    trials = pd.DataFrame(
        [(t.family, t.score if t.state == COMPLETE else float("nan"), t.seconds) for t in status.trials],
        columns=["family", "score", "seconds"],
    )
    table = trials.groupby("family", as_index=False).agg(
        **{best: ("score", "max" if higher_wins else "min")},
        trials=("score", "size"),
        time=("seconds", "sum"),
    )
    table = table.sort_values(best, ascending=not higher_wins).assign(time=table["time"].map(format_duration))
    return table.to_string(index=False, float_format=number, na_rep="-", col_space=8)
