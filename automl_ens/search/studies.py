"""Our trials as Optuna's."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Literal

import optuna
from optuna.distributions import BaseDistribution, json_to_distribution
from optuna.trial import FrozenTrial, TrialState

from automl_ens.base.machine import no_warnings
from automl_ens.model.findings import PRUNED, Findings, Trial


@contextmanager
def quiet_optuna() -> Iterator[None]:
    usual = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with no_warnings():
            yield
    finally:
        optuna.logging.set_verbosity(usual)


def direction(greater_is_better: bool) -> Literal["maximize", "minimize"]:
    return "maximize" if greater_is_better else "minimize"


def as_optuna_trial(
    trial: Trial, distributions: Mapping[str, BaseDistribution], value: float, **user_attrs: Any
) -> FrozenTrial:
    """A trial with no value cannot be complete to Optuna, and one with a value is."""
    known = not math.isnan(value)
    without_value = TrialState.PRUNED if trial.state == PRUNED else TrialState.FAIL
    state = TrialState.COMPLETE if known else without_value
    inside = {name: spread for name, spread in distributions.items() if _holds(spread, trial.params, name)}
    params = {name: trial.params[name] for name in inside}
    return optuna.create_trial(
        state=state,
        value=value if known else None,
        params=params,
        distributions=inside,
        user_attrs=user_attrs,
    )


def _holds(distribution: BaseDistribution, params: Mapping[str, Any], name: str) -> bool:
    with suppress(KeyError, ValueError):
        return distribution._contains(distribution.to_internal_repr(params[name]))
    return False


def studies_of(findings: Findings) -> dict[str, optuna.Study]:
    """A study per family that was tried. The user attribute `number` is the leaderboard's `trial`."""
    studies: dict[str, optuna.Study] = {}
    spaces = {
        family: {name: json_to_distribution(text) for name, text in space.items()}
        for family, space in findings.spaces.items()
    }
    with quiet_optuna():
        for trial in findings.trials:
            if trial.family not in studies:
                studies[trial.family] = optuna.create_study(
                    study_name=trial.family, direction=direction(findings.greater_is_better)
                )
            studies[trial.family].add_trial(
                as_optuna_trial(trial, spaces.get(trial.family, {}), trial.score, number=trial.number)
            )
    return studies
