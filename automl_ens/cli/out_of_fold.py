"""Each training row's prediction by models that did not learn from it, for stacking elsewhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from automl_ens.cli.competition import Competition
from automl_ens.estimator import AutoEnsemble


def out_of_fold_table(competition: Competition, estimators: Sequence[AutoEnsemble]) -> pd.DataFrame:
    """Ids, folds, and values or probabilities. Rows that were never validated are blank."""
    ids = competition.training_ids.reset_index(drop=True)
    columns: dict[str, Any] = dict(ids.items()) or {"row": np.arange(len(ids))}
    for answer, estimator in zip(competition.layout.answers, estimators, strict=True):
        fold = "fold" if len(estimators) == 1 else f"fold_{answer.target}"
        columns[fold] = _fold_numbers(estimator)[: len(ids)]
        columns |= answer.as_kind("probabilities").from_scores(estimator.oof_predictions_[: len(ids)])
    return pd.DataFrame(columns)


def _fold_numbers(estimator: AutoEnsemble) -> pd.Series:
    """Where folds were repeated, those of the first round."""
    numbers = pd.Series(pd.NA, range(len(estimator.oof_predictions_)), "Int64")
    for number, (_, valid) in reversed(list(enumerate(estimator.folds_))):
        numbers.iloc[valid] = number
    return numbers
