"""The estimator's parameters, checked."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from automl_ens.base.clock import parse_duration
from automl_ens.base.errors import unknown_name
from automl_ens.base.machine import usable_cores
from automl_ens.ensemble.methods import METHODS
from automl_ens.problem.target import TASKS

LONGEST_AUTOMATIC_BUDGET = 600.0
_ABOUT_THIS_MACHINE = ("run_dir", "cluster", "n_jobs")


@dataclass(frozen=True)
class Settings:
    task: str
    metric: Any
    time_budget: float | None  # None until the table's size is known, or for no limit
    automatic_budget: bool
    max_trials: int | None
    cv: Any
    families: Any
    ensemble: Any
    column_types: Any
    cores: int
    run_dir: Path | None
    cluster: Any
    seed: int
    verbose: int
    plain: dict[str, object]  # those parameters that a model file can hold

    @classmethod
    def checked(cls, params: Mapping[str, Any], kind_of_task: str) -> "Settings":
        """`kind_of_task` is what the estimator's class allows: "classification", "regression" or "auto"."""
        _check(params)
        budget, max_trials = params["time_budget"], params["max_trials"]
        automatic = isinstance(budget, str) and budget == "auto"
        return cls(
            task=_task(params["task"], kind_of_task),
            metric=params["metric"],
            time_budget=None if automatic or budget is None else parse_duration(budget),
            automatic_budget=automatic and max_trials is None,
            max_trials=max_trials and int(max_trials),
            cv=params["cv"],
            families=params["families"],
            ensemble=params["ensemble"],
            column_types=params["column_types"],
            cores=usable_cores(params["n_jobs"]),
            run_dir=None if params["run_dir"] is None else Path(params["run_dir"]),
            cluster=params["cluster"],
            seed=_seed(params["random_state"]),
            verbose=int(params["verbose"]),
            plain={k: v for k, v in params.items() if k not in _ABOUT_THIS_MACHINE and _is_plain(v)},
        )

    def budget_for(self, rows: int, columns: int) -> float | None:
        if not self.automatic_budget:
            return self.time_budget
        seconds = 10 * max(1, rows / 1_000) ** 0.6 * max(1, columns / 30) ** 0.3
        return min(LONGEST_AUTOMATIC_BUDGET, round(seconds))


def _check(params: Mapping[str, Any]) -> None:
    max_trials, n_jobs, ensemble = params["max_trials"], params["n_jobs"], params["ensemble"]
    if max_trials is not None and not (_is_whole(max_trials) and max_trials > 0):
        raise ValueError(f"max_trials={max_trials!r} is not a positive whole number.")
    if params["time_budget"] is None and max_trials is None:
        raise ValueError("time_budget=None needs max_trials, or the search would never end.")
    if n_jobs is not None and not (_is_whole(n_jobs) and n_jobs):
        raise ValueError(f"n_jobs={n_jobs!r} is not a number of cores. Use 1 or more, or -1 for all.")
    if not isinstance(params["verbose"], Integral):
        raise ValueError(f"verbose={params['verbose']!r} is not 0, 1 or 2.")
    if not isinstance(params["run_dir"], str | os.PathLike | None):
        raise ValueError(f"run_dir={params['run_dir']!r} is not a path.")
    if isinstance(ensemble, str) and ensemble not in ("auto", *METHODS):
        raise unknown_name("ensemble", ensemble, ("auto", *METHODS))


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_plain(value: object) -> bool:
    if isinstance(value, dict):
        return _is_plain([*value, *value.values()])
    return (
        all(map(_is_plain, value)) if isinstance(value, list) else isinstance(value, str | int | float | None)
    )


def _task(task: Any, kind_of_task: str) -> str:
    if task not in ("auto", "classification", *TASKS):
        raise unknown_name("task", task, ("auto", *TASKS))
    if "auto" not in (task, kind_of_task) and (task == "regression") != (kind_of_task == "regression"):
        raise ValueError(f"task={task!r} does not suit an estimator for {kind_of_task}. Use AutoEnsemble.")
    return kind_of_task if task == "auto" else task


def _seed(random_state: Any) -> int:
    if _is_whole(random_state) and 0 <= random_state < 2**32:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random.RandomState()).randint(2**31 - 1))
    raise ValueError(f"random_state={random_state!r} is not a seed. Use a whole number from 0 to 2**32 - 1.")
