"""The expected score, how sure it is, and what it is to be compared with."""

import math
from dataclasses import dataclass

import numpy as np

from automl_ens.model.file import Fitted
from automl_ens.model.findings import Findings, Trial
from automl_ens.model.tables import ranked, spread
from automl_ens.problem.metrics import Metric, builtin_metric
from automl_ens.report.held_out import HeldOut

_CELLS_RESAMPLED, _FEWEST_ROWS = 20_000, 500
_CELLS_IN_ALL, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 1_000_000, 20, 200


@dataclass(frozen=True)
class Headline:
    score: float
    standard_error: float | None
    fold_range: tuple[float, float] | None
    best_single: Trial
    baseline: float
    beats_baseline: bool  # by more than chance

    @classmethod
    def of(cls, fitted: Fitted) -> "Headline":
        findings, error = fitted.findings, standard_error(fitted)
        folds = [score for score in findings.fold_scores if math.isfinite(score)]
        lead = (findings.cv_score - findings.baseline_score) * (1 if findings.greater_is_better else -1)
        return cls(
            score=findings.cv_score,
            standard_error=error,
            fold_range=(min(folds), max(folds)) if len(folds) > 1 else None,
            best_single=ranked(findings)[0],
            baseline=findings.baseline_score,
            beats_baseline=math.isnan(lead) or lead > (error or 0),
        )


def standard_error(fitted: Fitted) -> float | None:
    """The larger of two estimates: folds see groups and time but are few, and resampling is the reverse."""
    findings = fitted.findings
    if findings.validation is None:
        return None
    held_out = HeldOut.of(findings.validation, fitted.model.target)
    metric = _metric_behind(findings, held_out)
    folds_per_repeat = len(findings.validation.rows) / np.mean([len(v) for _, v in findings.validation.folds])
    estimates = [spread(findings.fold_scores) / math.sqrt(folds_per_repeat)]
    estimates += [_by_resampling(metric, held_out)] if metric else []
    return max(filter(math.isfinite, estimates), default=None)


def _metric_behind(findings: Findings, held_out: HeldOut) -> Metric | None:
    """None for a custom one, even if it has a built-in name: the findings do not hold its code."""
    metric = builtin_metric(findings.metric)
    if metric is None or (metric.reads == "values") != (held_out.prediction.ndim == 1):
        return None
    score = _score(metric, held_out, held_out.weights)
    return metric if math.isclose(score, findings.cv_score, rel_tol=1e-4) else None


def _by_resampling(metric: Metric, held_out: HeldOut) -> float:
    """The Bayesian bootstrap, which never loses a rare class. A sample's spread is scaled to the whole."""
    sample = held_out.sample(max(_FEWEST_ROWS, _CELLS_RESAMPLED // held_out.prediction[0].size))
    count = np.clip(_CELLS_IN_ALL // sample.prediction.size, _FEWEST_RESAMPLES, _MOST_RESAMPLES)
    draws = np.random.default_rng(0).exponential(size=(count, len(sample)))
    scores = [_score(metric, sample, sample.weights * draw) for draw in draws]
    return spread(scores) * math.sqrt(len(sample) / len(held_out))


def _score(metric: Metric, held_out: HeldOut, weights: np.ndarray) -> float:
    said = held_out.labels if metric.reads == "labels" else held_out.prediction
    with np.errstate(all="ignore"):
        return metric.formula(held_out.truth, said, weights)
