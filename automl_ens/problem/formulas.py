"""The built-in metrics as functions of (truth, prediction, weights).

Stacking and threshold tuning call them thousands of times, which scikit-learn's input checks make too
slow. The tests hold each one against scikit-learn's.
"""

from collections.abc import Callable

import numpy as np

Array = np.ndarray


def roc_auc(y: Array, probabilities: Array, weights: Array) -> float:
    """For many classes, the mean over the classes present of each against the rest."""
    return _over_classes(_area, y, probabilities, weights)


def average_precision(y: Array, probabilities: Array, weights: Array) -> float:
    return _over_classes(_precision, y, probabilities, weights)


def _over_classes(
    measure: Callable[[Array, Array], float], y: Array, probabilities: Array, weights: Array
) -> float:
    classes = [1] if probabilities.shape[1] == 2 else np.flatnonzero(np.bincount(y, weights))
    return float(np.mean([measure(*_by_score(y == k, probabilities[:, k], weights)) for k in classes]))


def _by_score(positive: Array, scores: Array, weights: Array) -> tuple[Array, Array]:
    """The positive and the negative weight at each distinct score, highest score first."""
    order = np.argsort(-scores)
    starts = np.flatnonzero(np.diff(scores[order], prepend=np.inf))
    hits = np.add.reduceat((weights * positive)[order], starts)
    return hits, np.add.reduceat((weights * ~positive)[order], starts)


def _area(hits: Array, misses: Array) -> float:
    pairs = hits.sum() * misses.sum()
    return misses @ (hits.cumsum() - hits / 2) / pairs if pairs else np.nan


def _precision(hits: Array, misses: Array) -> float:
    return hits @ _ratio(hits.cumsum(), (hits + misses).cumsum()) / (hits.sum() or 1)


def log_loss(y: Array, probabilities: Array, weights: Array) -> float:
    return _mean(-np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15)), weights)


def brier(y: Array, probabilities: Array, weights: Array) -> float:
    squares = (probabilities**2).sum(axis=1) - 2 * probabilities[np.arange(len(y)), y] + 1
    return _mean(squares, weights) / (2 if probabilities.shape[1] == 2 else 1)


def map_at(k: int, y: Array, probabilities: Array, weights: Array) -> float:
    top = np.argsort(-probabilities, axis=1, kind="stable")[:, :k]
    return _mean((top == y[:, None]) @ (1 / np.arange(1, top.shape[1] + 1)), weights)


def confusion(y: Array, labels: Array, weights: Array) -> Array:
    size = max(y.max(), labels.max(), 1) + 1
    return np.bincount(y * size + labels, weights, size * size).reshape(size, size)


def accuracy(y: Array, labels: Array, weights: Array) -> float:
    return _mean(y == labels, weights)


def balanced_accuracy(y: Array, labels: Array, weights: Array) -> float:
    table = confusion(y, labels, weights)
    truth = table.sum(axis=1)
    return float(_ratio(table.diagonal(), truth)[truth > 0].mean())


def f1(y: Array, labels: Array, weights: Array) -> float:
    table = confusion(y, labels, weights)
    return float(_ratio(2 * table.diagonal(), table.sum(axis=0) + table.sum(axis=1))[1])


def f1_macro(y: Array, labels: Array, weights: Array) -> float:
    table = confusion(y, labels, weights)
    seen = table.sum(axis=0) + table.sum(axis=1)
    return float(_ratio(2 * table.diagonal(), seen)[seen > 0].mean())


def mcc(y: Array, labels: Array, weights: Array) -> float:
    table = confusion(y, labels, weights) / weights.sum()
    truth, said = table.sum(axis=1), table.sum(axis=0)
    spread = (1 - truth @ truth) * (1 - said @ said)
    return float((table.trace() - truth @ said) / np.sqrt(spread)) if spread > 1e-14 else 0.0


def quadratic_kappa(y: Array, labels: Array, weights: Array) -> float:
    table = confusion(y, labels, weights) / weights.sum()
    distance = np.subtract.outer(np.arange(len(table)), np.arange(len(table))) ** 2
    by_chance = table.sum(axis=1) @ distance @ table.sum(axis=0)
    return float(1 - (table * distance).sum() / by_chance) if by_chance else 0.0


def mse(y: Array, values: Array, weights: Array) -> float:
    return _mean((y - values) ** 2, weights)


def rmse(y: Array, values: Array, weights: Array) -> float:
    return mse(y, values, weights) ** 0.5


def msle(y: Array, values: Array, weights: Array) -> float:
    return mse(np.log1p(y), np.log1p(values), weights)


def rmsle(y: Array, values: Array, weights: Array) -> float:
    return msle(y, values, weights) ** 0.5


def mae(y: Array, values: Array, weights: Array) -> float:
    return _mean(np.abs(y - values), weights)


def mape(y: Array, values: Array, weights: Array) -> float:
    return _mean(np.abs((y - values) / y), weights)


def r2(y: Array, values: Array, weights: Array) -> float:
    variance = _mean((y - _mean(y, weights)) ** 2, weights)
    return 1 - mse(y, values, weights) / variance if variance else 0.0


def pinball(quantile: float, y: Array, values: Array, weights: Array) -> float:
    return _mean((y - values) * (quantile - (y < values)), weights)


def _mean(values: Array, weights: Array) -> float:
    return float(values @ weights / weights.sum())


def _ratio(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, 1)
