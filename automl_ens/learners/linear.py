"""Logistic and ridge regression."""

from collections.abc import Collection
from typing import Any

import numpy as np

from automl_ens.learners.lesson import Lesson, Size, Trained
from automl_ens.learners.pacing import affordable
from automl_ens.predictors.linear import Linear
from automl_ens.predictors.links import link_for

SHORTCUTS: dict[str, float] = {}
_ITERATIONS = 100


def _estimator(classification: bool) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return LogisticRegression if classification else Ridge


def parameters(classification: bool) -> Collection[str]:
    return _estimator(classification)().get_params().keys() - {"n_jobs", "verbose", "warm_start", "copy_X"}


def cost(size: Size, params: dict[str, Any]) -> float:
    return 0.01 + size.rows * (size.columns + 20) * (1 + size.outputs) * (
        4e-8 if "sparse" in params["view"] else 1e-8
    )


def train(lesson: Lesson) -> Trained:
    settled: dict[str, Any] = {}
    if lesson.params.get("l1_ratio"):
        settled["solver"] = "saga"
    elif lesson.n_classes and "solver" not in lesson.params:  # a third of the time of L-BFGS on words
        settled |= {"solver": "newton-cg", "max_iter": 10}
    params = {"random_state": lesson.seed, "max_iter": _ITERATIONS, "tol": 4e-4} | settled | lesson.params

    def fit(rows: int) -> Any:
        return _estimator(bool(lesson.n_classes))(**params).fit(*lesson.sample(rows))

    model, hurried = affordable(lesson, fit, len(lesson.train.y), pilot=20_000 // lesson.width)
    coefficients = np.ascontiguousarray(np.atleast_2d(model.coef_).T, np.float64)
    predictor = Linear(coefficients, np.zeros(lesson.width) + model.intercept_, link_for(lesson.n_classes))
    return Trained([predictor], settled=settled, hurried=hurried, source=model)
