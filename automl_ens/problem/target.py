"""The task, and the way between the user's targets and the ones that learners see.

Inside the package a prediction is a matrix: one column for regression (in standard units) and for
binary tasks (the second class's probability), and one column per class otherwise.
"""

import numpy as np
import pandas as pd

from automl_ens.base.archive import stored
from automl_ens.problem.limits import MAX_CLASSES

TASKS = ("binary", "multiclass", "regression")
# Whole numbers with more distinct values than this are counts or prices rather than classes.
_MAX_NUMBERED_CLASSES = 10
_MAX_CLASSES_IN_A_RUN = 100  # unless they run 0, 1, 2, ... and are evenly used


@stored
class Target:
    task: str
    reason: str
    classes: np.ndarray | None = None
    center: float = 0.0
    scale: float = 1.0
    log1p: bool = False
    lowest: float | None = None  # that may be predicted, where the metric is undefined below it

    @property
    def n_classes(self) -> int:
        """Zero for regression."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def width(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1

    def encode(self, y: pd.Series) -> np.ndarray:
        """Class positions, or values in standard units."""
        _check_present(y)
        if self.classes is None:
            return (_values(y, self.log1p) - self.center) / self.scale
        codes = pd.Index(self.classes).get_indexer(_plain(y))
        if (codes < 0).any():
            label = y.tolist()[np.argmin(codes)]
            raise ValueError(f"y holds {label!r}, which is not one of the model's classes. Use fit.")
        return codes

    def in_user_units(self, values: np.ndarray) -> np.ndarray:
        values = np.asarray(values, np.float64) * self.scale + self.center
        if self.log1p:
            return np.expm1(np.maximum(values, 0))
        return values if self.lowest is None else np.maximum(values, self.lowest)

    def present(self, prediction: np.ndarray) -> np.ndarray:
        """A prediction in the shape of `predict_proba`, or of a regression's `predict`."""
        return self.in_user_units(prediction[..., 0]) if self.classes is None else per_class(prediction)


def per_class(prediction: np.ndarray) -> np.ndarray:
    """Probabilities with a column for every class, the first of two included."""
    prediction = np.asarray(prediction, np.float64)
    if prediction.shape[-1] == 1:
        return np.concatenate([1 - prediction, prediction], axis=-1)
    return prediction / prediction.sum(axis=-1, keepdims=True)


def read_target(y: pd.Series, task: str, reason: str, weights: np.ndarray, *, log1p: bool) -> Target:
    """`task` may also be "auto" or "classification"; `reason` says where it came from."""
    _check_present(y)
    if task == "auto":
        task, reason = _infer_task(y)
    if task == "regression":
        values = _values(y, log1p)
        center = np.average(values, weights=weights)
        scale = np.sqrt(np.average((values - center) ** 2, weights=weights))
        return Target(task, reason, None, float(center), float(scale) or 1.0, log1p)
    classes = _classes(y[weights > 0], y)
    found = "binary" if len(classes) == 2 else "multiclass"
    if task == "binary" and found != task:
        raise ValueError(
            f"y has {len(classes)} classes, but the task is binary ({reason}). Change one of them."
        )
    return Target(found, reason, classes)


def _check_present(y: pd.Series) -> None:
    if y.dtype.kind in "mM":
        raise ValueError("y holds dates or durations. Turn them into numbers, such as days, or into text.")
    bad = y.isna().to_numpy() | y.isin([np.inf, -np.inf]).to_numpy()
    if bad.any():
        raise ValueError(
            f"y is missing (NaN) or infinite in {bad.sum():,} row(s), first at row {bad.argmax()}. "
            "Drop those rows."
        )
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold labels or real numbers.")


def _infer_task(y: pd.Series) -> tuple[str, str]:
    counts = y.value_counts()
    if isinstance(y.dtype, pd.CategoricalDtype) or y.dtype.kind == "b":
        return "classification", "y holds labels"
    if y.dtype.kind in "iuf":
        return _task_of_numbers(counts.sort_index())
    numbers = pd.to_numeric(counts.index.astype(object), errors="coerce")
    if numbers.notna().all() and len(counts) > _MAX_NUMBERED_CLASSES:
        if (numbers % 1 != 0).any():
            return "regression", "y holds fractional numbers as text"
        if len(counts) > max(_MAX_CLASSES_IN_A_RUN, len(y) / 10):
            return "regression", f"y holds {len(counts):,} distinct whole numbers as text"
    return "classification", "y holds labels"


def _task_of_numbers(counted: pd.Series) -> tuple[str, str]:
    values, counts = counted.index.to_numpy(np.float64), counted.to_numpy(np.int64)
    if len(values) == 1:
        raise ValueError(f"y has one class or value only ({values[0]:g}), so there is nothing to learn.")
    if len(values) == 2:
        return "classification", "y has two values"
    if (values % 1 != 0).any():
        return "regression", "y holds fractional numbers"
    few = len(values) <= _MAX_NUMBERED_CLASSES and counts.mean() >= 3 and not _are_tallies(values, counts)
    # Class numbers run without a break, and all are in use.
    in_a_run = values[0] in (0, 1) and np.ptp(values) + 1 == len(values) <= _MAX_CLASSES_IN_A_RUN
    if few or (in_a_run and counts.min() >= max(5, counts.max() / 4)):
        return "classification", f"y holds only {len(values)} distinct whole numbers"
    return "regression", f"y holds {len(values):,} distinct whole numbers, like counts or prices"


def _are_tallies(values: np.ndarray, counts: np.ndarray) -> bool:
    """Counts of events start at zero, and thin out steadily from their peak to a long tail."""
    tail = counts[counts.argmax() :]
    steady = (np.diff(tail) <= 1 + 2 * np.sqrt(tail[:-1])).all()
    return bool(values[0] == 0 and len(values) >= 6 and len(tail) >= 5 and steady and tail[-1] < tail[0] / 10)


def _values(y: pd.Series, log1p: bool) -> np.ndarray:
    numbers = y if y.dtype.kind in "biuf" else pd.to_numeric(y.astype(object), errors="coerce")
    values = numbers.to_numpy(np.float64, na_value=np.nan)
    if len(bad := np.flatnonzero(~np.isfinite(values))):
        raise ValueError(f"Regression needs numbers, but y holds {y.iloc[bad[0]]!r}. Check task and metric.")
    if log1p and values.min() < 0:
        raise ValueError(
            f"Metric rmsle needs targets of zero or more, but y holds {values.min():g}. Use rmse."
        )
    return np.log1p(values) if log1p else values


def _plain(y: pd.Series) -> np.ndarray:
    return np.asarray(y.astype(y.cat.categories.dtype) if isinstance(y.dtype, pd.CategoricalDtype) else y)


def _classes(weighted: pd.Series, y: pd.Series) -> np.ndarray:
    distinct = pd.unique(_plain(y))
    if weighted.nunique() < 2:
        raise ValueError(
            f"y has one class only ({weighted.tolist()[0]!r}). Pass rows of at least two classes."
        )
    if distinct.dtype.kind == "f" and (distinct % 1 != 0).any() and len(distinct) > max(2, len(y) // 3):
        raise ValueError(
            "Unknown label type: y is continuous, but the task is classification. Use regression."
        )
    if len(distinct) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(distinct):,} classes; the limit is {MAX_CLASSES:,}. "
            "Merge the rare ones, or pass task='regression'."
        )
    if distinct.dtype == object and not all(isinstance(label, str | int | float) for label in distinct):
        raise ValueError(f"y holds {distinct[0]!r}. Labels must be text, numbers or booleans.")
    if distinct.dtype == object:
        return np.array(sorted(distinct, key=lambda label: (isinstance(label, str), label)), dtype=object)
    return np.sort(distinct)
