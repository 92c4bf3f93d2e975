"""The model file: a model and its findings, as JSON and arrays."""

import os
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

from automl_ens.base import archive
from automl_ens.model.combiners import OwnMetaLearner
from automl_ens.model.findings import Findings
from automl_ens.model.model import Model
from automl_ens.predictors.foreign import Foreign

MODEL_NAME = "model.aens"  # in a run folder

# A file can name only the classes that are loaded.
for _module in ("kernel", "linear", "network"):
    import_module(f"automl_ens.predictors.{_module}")


@archive.stored
class Fitted:
    model: Model
    findings: Findings
    settings: dict[str, object]  # the estimator's parameters, as far as they are plain values

    def check(self) -> None:
        """Predict one blank row, so that parts that do not fit together are refused now."""
        if self.settings.keys() & {"cluster", "run_dir"}:  # a later `refit` would send the data there
            raise ValueError("it names a cluster or a folder")
        if not self._runs_users_code():
            names = self.model.schema.names
            with np.errstate(all="ignore"):
                self.model.predict(pd.DataFrame([[None] * len(names)], columns=names))

    def _runs_users_code(self) -> bool:
        """That need not accept a blank row."""
        predictors = [fold.predictor for member in self.model.members for fold in member.folds]
        return any(isinstance(part, Foreign | OwnMetaLearner) for part in (*predictors, self.model.combiner))


def save(fitted: Fitted, path: str | os.PathLike[str]) -> None:
    archive.write(path, replace(fitted, findings=replace(fitted.findings, sample=None)), compress=True)


def load(path: str | os.PathLike[str], *, allow_pickle: bool = False) -> Fitted:
    """From a model file, or from the folder of a finished or running search."""
    if (path := Path(path).expanduser()).is_dir():
        if not (path / MODEL_NAME).exists():
            raise ValueError(
                f"{path} holds no model: it is not a run folder, or its first trial has not finished."
            )
        path /= MODEL_NAME
    return archive.read(path, Fitted, allow_pickle=allow_pickle)
