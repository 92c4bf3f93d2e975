"""What a search found out, kept beside the model for the leaderboard and the report."""

from dataclasses import field
from math import nan
from typing import Any

import numpy as np
from scipy import sparse

from automl_ens.base.archive import stored
from automl_ens.problem.losses import Loss

COMPLETE, PRUNED, FAILED = "complete", "pruned", "failed"


@stored
class Trial:
    number: int
    family: str
    params: dict[str, Any]  # as JSON: a value that JSON cannot hold is there as its label
    point: str  # a fingerprint of the parameters as proposed, before they were fitted to the time
    state: str
    score: float = nan  # in the metric's natural sign; only a complete trial has one
    fold_scores: list[float] = field(default_factory=list)
    loss: float = nan  # for a pruned trial, an estimate
    seconds: float = 0.0  # of training, over all folds
    expected_seconds: float = 0.0  # per fold, from the table's shape alone
    slowness: float = 1.0  # measured over expected
    finished_at: float = 0.0  # seconds into the run
    max_rows: int | None = None  # if it trained on a sample
    steps: int | None = None  # where early stopping ended
    settled: dict[str, Any] = field(default_factory=dict)  # parameters that the learner chose itself
    curve: list[list[float]] = field(default_factory=list)  # pairs of step and validation loss
    oob_score: float | None = None
    error: str = ""


@stored
class Validation:
    """The out-of-fold rows. Predictions are in the package's own units, and cover `rows` only."""

    n_rows: int  # of the training table
    folds: list[list[np.ndarray]]  # pairs of training and validation positions
    rows: np.ndarray
    truth: np.ndarray  # class positions, or values in the user's units
    weights: np.ndarray
    prediction: np.ndarray
    labels: np.ndarray | None  # where thresholds were tuned
    members: np.ndarray


@stored
class Sample:
    """Some training rows as features, for the report. A saved model leaves them out."""

    rows: np.ndarray
    values: np.ndarray
    words: dict[int, sparse.csr_array]


@stored
class Findings:
    metric: str
    greater_is_better: bool
    loss: Loss
    cv_score: float
    fold_scores: list[float]
    baseline_score: float  # of the best constant prediction
    method: str  # how the members are combined
    trials: list[Trial]
    spaces: dict[str, dict[str, str]]  # per family, Optuna's JSON for each distribution
    own_code: dict[str, str]  # per family that ran the user's code: the fingerprint of its space
    rows_per_fold: float  # that a fold model learned from
    importances: np.ndarray  # per column of the user's
    warnings: list[str]
    seconds: float
    validation: Validation | None
    sample: Sample | None = None
