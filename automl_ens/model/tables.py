"""The findings in the shapes that users work with."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from automl_ens.features.schema import Schema
from automl_ens.features.table import Table
from automl_ens.model.file import Fitted
from automl_ens.model.findings import COMPLETE, PRUNED, Findings, Sample, Trial, Validation
from automl_ens.problem.target import Target


def ranked(findings: Findings) -> list[Trial]:
    """Complete trials first, the best at the top."""
    sign = -1 if findings.greater_is_better else 1

    def rank(trial: Trial) -> tuple[bool, bool, float, int]:
        return (
            trial.state != COMPLETE,
            trial.state != PRUNED,
            np.nan_to_num(sign * trial.score, nan=np.inf),
            trial.number,
        )

    return sorted(findings.trials, key=rank)


def member_shares(fitted: Fitted) -> dict[int, float]:
    """By trial number; they sum to one."""
    weights = fitted.model.combiner.weights
    shares = weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))
    return {member.trial: float(share) for member, share in zip(fitted.model.members, shares, strict=True)}


def family_shares(fitted: Fitted) -> dict[str, float]:
    """The largest first."""
    shares, totals = member_shares(fitted), dict[str, float]()
    for member in fitted.model.members:
        totals[member.family] = totals.get(member.family, 0) + shares[member.trial]
    return dict(sorted(totals.items(), key=lambda item: -item[1]))


def spread(scores: Iterable[float]) -> float:
    """The standard deviation of those that are defined."""
    finite = list(filter(math.isfinite, scores))
    return float(np.std(finite, ddof=1)) if len(finite) > 1 else math.nan


def leaderboard(fitted: Fitted) -> pd.DataFrame:
    shares = member_shares(fitted)
    rows = [
        {
            "trial": trial.number,
            "family": trial.family,
            "score": trial.score,
            "score_std": spread(trial.fold_scores),
            "weight": shares.get(trial.number, 0.0),
            "state": trial.state,
            "seconds": trial.seconds,
            "params": trial.params,
            "error": trial.error,
        }
        | ({} if trial.oob_score is None else {"oob_score": trial.oob_score})
        for trial in ranked(fitted.findings)
    ]
    return pd.DataFrame(rows)


def best_trials(findings: Findings) -> dict[str, Trial]:
    best: dict[str, Trial] = {}
    for trial in ranked(findings):
        if trial.state == COMPLETE:
            best.setdefault(trial.family, trial)
    return best


def in_input_order(prediction: np.ndarray, validation: Validation, target: Target) -> np.ndarray:
    """Out-of-fold predictions as users see them, with NaN for rows that were never validated."""
    presented = target.present(prediction)
    full = np.full((validation.n_rows, *presented.shape[1:]), np.nan)
    full[validation.rows] = presented
    return full


def sample_table(sample: Sample, schema: Schema) -> Table:
    return Table(sample.values, schema.levels, schema.sources, sample.words)
