"""The HTML report: one file with no scripts, which needs no network."""

import os
from typing import Any

import numpy as np
import pandas as pd

from automl_ens import __version__
from automl_ens.base.files import replacing
from automl_ens.base.machine import blas_threads
from automl_ens.features.drift import find_drift
from automl_ens.model import tables
from automl_ens.model.file import Fitted
from automl_ens.model.findings import FAILED, Findings, Trial
from automl_ens.report import mistakes, search_charts
from automl_ens.report.headline import Headline
from automl_ens.report.held_out import HeldOut
from automl_ens.report.importances import importances
from automl_ens.report.templating import render
from automl_ens.report.wording import ensemble_name, loss_name


def write_report(
    fitted: Fitted, path: str | os.PathLike[str], test_frame: pd.DataFrame | None = None
) -> None:
    """With `test_frame`, the report also says how that table differs from the training rows."""
    with blas_threads(1):
        page = _page(fitted, test_frame)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))  # a name from a damaged file can hold half a character


def _page(fitted: Fitted, test_frame: pd.DataFrame | None) -> str:
    model, findings = fitted.model, fitted.findings
    return render(
        "page.html",
        version=__version__,
        findings=findings,
        target=model.target,
        columns=model.schema.columns,
        headline=Headline.of(fitted),
        ensemble_name=ensemble_name(fitted),
        loss_name=loss_name(findings.loss),
        shares=tables.member_shares(fitted),
        ranked=tables.ranked(findings),
        importances=importances(fitted),
        failures=_failures(findings),
        **_comparison(fitted, test_frame),
        **_search(fitted),
        **_mistakes(fitted),
    )


def _comparison(fitted: Fitted, test_frame: pd.DataFrame | None) -> dict[str, Any]:
    schema, sample = fitted.model.schema, fitted.findings.sample
    if test_frame is None or sample is None:
        return {"has_test": test_frame is not None, "drifts": None}
    return {"has_test": True, "drifts": find_drift(schema, tables.sample_table(sample, schema), test_frame)}


def _search(fitted: Fitted) -> dict[str, Any]:
    findings = fitted.findings
    return {
        "colours": search_charts.family_colours(findings),
        "time_chart": search_charts.score_against_time(findings),
        "parameter_charts": search_charts.score_against_parameters(findings),
        "curves_chart": search_charts.learning_curves(
            findings, standardised=not fitted.model.target.n_classes
        ),
    }


def _mistakes(fitted: Fitted) -> dict[str, Any]:
    target, validation = fitted.model.target, fitted.findings.validation
    if validation is None:
        return {}
    held_out = HeldOut.of(validation, target)
    if target.classes is None:
        return {"mistake_charts": mistakes.residual_charts(held_out)}
    labels = list(map(str, target.classes))
    return {
        "weighted": bool(np.ptp(held_out.weights)),
        "confusion": mistakes.confusion(held_out, labels),
        "class_scores": mistakes.class_scores(held_out, labels),
        "mistake_charts": mistakes.class_charts(held_out, labels),
    }


def _failures(findings: Findings) -> list[list[Trial]]:
    """The trials of one family that failed alike are together, the largest group first."""
    groups: dict[tuple[str, str], list[Trial]] = {}
    for trial in findings.trials:
        if trial.state == FAILED:
            groups.setdefault((trial.family, trial.error), []).append(trial)
    return sorted(groups.values(), key=len, reverse=True)
