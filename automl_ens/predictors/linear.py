"""Linear models, and the constant one."""

from typing import Any

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.predictors.links import LINKS


@stored
class Linear:
    coefficients: np.ndarray
    bias: np.ndarray
    link: str

    def predict(self, X: Any) -> np.ndarray:
        return LINKS[self.link](X @ self.coefficients + self.bias)

    def work(self) -> float:
        return float(min(len(self.coefficients), 200) * len(self.bias))


@stored
class Constant:
    value: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        return np.zeros((X.shape[0], 1)) + self.value

    def work(self) -> float:
        return 1.0
