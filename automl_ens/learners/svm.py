"""Support vector machines."""

from collections.abc import Collection
from itertools import combinations
from typing import Any

import numpy as np

from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import affordable
from automl_ens.predictors import Predictor
from automl_ens.predictors.kernel import KernelMachine
from automl_ens.predictors.linear import Linear

SHORTCUTS: dict[str, float] = {}
_MAX_ROWS = 10_000  # time grows faster than the square of the rows
_MAX_COEFFICIENTS = 4e6
# Log-odds per unit of margin: typical of Platt scaling. The meta-learner corrects it.
MARGIN_SLOPE = 2.0


def _estimator(classification: bool) -> Any:
    from sklearn.svm import SVC, SVR

    return SVC(decision_function_shape="ovo") if classification else SVR()


def parameters(classification: bool) -> Collection[str]:
    return _estimator(classification).get_params().keys() - {
        "probability",
        "decision_function_shape",
        "break_ties",
        "verbose",
    }


def cost(size: Size, params: dict[str, Any]) -> float:
    return 1e-8 * size.rows * size.outputs**2 + (
        0.003
        + min(size.rows, _MAX_ROWS) ** 2 * (1.5e-8 + 4e-10 * size.columns) * max(1, params.get("C", 1)) ** 0.3
    )


def train(lesson: Lesson) -> Trained:
    X = lesson.train.X
    gamma = lesson.params.get("gamma", "scale")
    if isinstance(gamma, str):
        gamma = 1 / X.shape[1] / ((float(X[:_MAX_ROWS].var()) or 1) if gamma == "scale" else 1)

    def fit(rows: int) -> Any:
        model = _estimator(bool(lesson.n_classes)).set_params(
            **{"max_iter": 300 * rows} | lesson.params | {"gamma": gamma}
        )
        return model.fit(*lesson.sample(rows))

    most = int(min(_MAX_ROWS, _MAX_COEFFICIENTS / lesson.width**2))
    if most < 3 * lesson.n_classes:
        raise ValueError(
            f"An SVM needs a model for each pair of classes, and {lesson.n_classes} are too many."
        )
    model, hurried = affordable(lesson, fit, min(len(X), most), pilot=500, exponent=2.3)
    return Trained([_freeze(model, lesson.n_classes)], hurried=hurried, source=model)


def _freeze(model: Any, n_classes: int) -> Predictor:
    slope = MARGIN_SLOPE if n_classes else 1
    coefficients = slope * (_per_pair(model, n_classes) if n_classes > 2 else model.dual_coef_.T)
    link = "pairwise" if n_classes > 2 else "log_odds" if n_classes else "identity"
    vectors, bias = model.support_vectors_, slope * model.intercept_
    if model.kernel == "linear":
        return Linear(vectors.T @ coefficients, bias, link)
    projection = np.full(vectors.shape[1], model.gamma**0.5)
    centres = (vectors * projection).astype(np.float32)
    return KernelMachine(
        model.kernel, projection, centres, coefficients, bias, link, model.coef0, model.degree
    )


def _per_pair(model: Any, n_classes: int) -> np.ndarray:
    """libsvm packs each vector's coefficients against the other classes; this gives a column per pair."""
    of_class = np.split(np.arange(model.n_support_.sum()), model.n_support_.cumsum())
    coefficients = np.zeros((model.n_support_.sum(), len(model.intercept_)))
    for pair, (first, second) in enumerate(combinations(range(n_classes), 2)):
        coefficients[of_class[first], pair] = model.dual_coef_[second - 1, of_class[first]]
        coefficients[of_class[second], pair] = model.dual_coef_[first, of_class[second]]
    return coefficients
