"""Numbers and names as a reader sees them."""

import math

from automl_ens.model.file import Fitted
from automl_ens.problem.losses import Loss

_METHODS = {"stack": "stack", "greedy": "weighted vote", "mean": "plain average"}


def number(value: float, digits: int = 5) -> str:
    """Trailing zeros stay, so that the figures in a column line up."""
    if math.isnan(value):
        return "undefined"
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#.{digits}g}".removesuffix(".") if value else "0"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def setting(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def shortened(text: str, length: int) -> str:
    """From the middle, as names that begin alike often differ at the end."""
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"


def loss_name(loss: Loss) -> str:
    if loss.kind == "quantile":
        return "absolute error" if loss.quantile == 0.5 else "pinball loss"
    return "log loss" if loss.kind == "log" else "squared error"


def ensemble_name(fitted: Fitted) -> str:
    """Such as "stack of 7 models"."""
    method, count = fitted.findings.method, len(fitted.model.members)
    if count == 1 and method in ("best", *_METHODS):
        return "one model"
    return f"{_METHODS.get(method, method)} of {counted(count, 'model')}"
