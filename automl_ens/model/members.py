"""A member of the ensemble: one candidate's fold models, whose predictions are averaged."""

from typing import Any

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.views import View
from automl_ens.predictors import Predictor
from automl_ens.predictors.adapters import Adapter


@stored
class FoldModel:
    view: str  # a key: members that share a fold's view share its matrix
    predictor: Predictor
    adapter: Adapter

    def predict(self, X: Any) -> np.ndarray:
        return self.adapter.apply(self.predictor.predict(X))


@stored
class Member:
    trial: int
    family: str
    folds: list[FoldModel]
    saw_all_rows: bool = False  # it was trained again, once, so no row is out of fold for it

    @property
    def name(self) -> str:
        return f"{self.family}_{self.trial}"

    def work(self) -> float:
        return sum(fold.predictor.work() for fold in self.folds)


@stored
class Bundle:
    """A member with the views that it reads."""

    member: Member
    views: dict[str, View]
