"""Metrics by name: what each one reads, which way is better, and the loss that serves it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from automl_ens.problem import formulas
from automl_ens.problem.losses import Loss

LOG, SQUARED, ABSOLUTE = Loss("log"), Loss("squared"), Loss("quantile", 0.5)


@dataclass(frozen=True)
class Metric:
    name: str
    formula: Callable[[np.ndarray, np.ndarray, np.ndarray], float]
    reads: str  # "probabilities", "labels" or "values"
    greater_is_better: bool
    loss: Loss
    custom: bool = False

    @property
    def kind_of_task(self) -> str:
        return "regression" if self.reads == "values" else "classification"

    def error(self, score: float) -> float:
        """A score turned so that lower is better. One that is undefined comes last."""
        return np.inf if np.isnan(score) else -score if self.greater_is_better else score


METRICS = {
    metric.name: metric
    for metric in [
        Metric("log_loss", formulas.log_loss, "probabilities", False, LOG),
        Metric("roc_auc", formulas.roc_auc, "probabilities", True, LOG),
        Metric("average_precision", formulas.average_precision, "probabilities", True, LOG),
        Metric("brier", formulas.brier, "probabilities", False, LOG),
        Metric("accuracy", formulas.accuracy, "labels", True, LOG),
        Metric("balanced_accuracy", formulas.balanced_accuracy, "labels", True, LOG),
        Metric("f1", formulas.f1, "labels", True, LOG),
        Metric("f1_macro", formulas.f1_macro, "labels", True, LOG),
        Metric("mcc", formulas.mcc, "labels", True, LOG),
        Metric("quadratic_kappa", formulas.quadratic_kappa, "labels", True, LOG),
        Metric("rmse", formulas.rmse, "values", False, SQUARED),
        Metric("mse", formulas.mse, "values", False, SQUARED),
        Metric("rmsle", formulas.rmsle, "values", False, SQUARED),
        Metric("msle", formulas.msle, "values", False, SQUARED),
        Metric("r2", formulas.r2, "values", True, SQUARED),
        Metric("mae", formulas.mae, "values", False, ABSOLUTE),
        Metric("mape", formulas.mape, "values", False, ABSOLUTE),
    ]
}
ALIASES = {
    "auc": "roc_auc",
    "roc_auc_ovr": "roc_auc",
    "logloss": "log_loss",
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "matthews_corrcoef": "mcc",
    "qwk": "quadratic_kappa",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_log_error": "rmsle",
    "neg_mean_squared_log_error": "msle",
    "neg_mean_absolute_error": "mae",
    "neg_mean_absolute_percentage_error": "mape",
}
ON_LOGS = (METRICS["rmsle"], METRICS["msle"])


def builtin_metric(name: str) -> Metric | None:
    name = name.strip().lower()
    if top := re.fullmatch(r"map@([1-9]\d*)", name):
        return Metric(name, partial(formulas.map_at, int(top[1])), "probabilities", True, LOG)
    if (level := re.fullmatch(r"pinball@(0?\.\d+)", name)) and (quantile := float(level[1])):
        return Metric(name, partial(formulas.pinball, quantile), "values", False, Loss("quantile", quantile))
    return METRICS.get(ALIASES.get(name, name))
