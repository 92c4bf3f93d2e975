"""How a test table differs from the training rows, column by column."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from automl_ens.features.schema import Schema
from automl_ens.features.table import Table

_SMALLEST_SIZE = 0.15  # on a large table, far smaller differences are real but harmless
_FALSE_ALARMS = 0.01  # per table
_ROWS_OF_A_COMMON_LABEL = 10
_COMMON_TERMS = 20
_DIRECTIONS = {"number": ("lower", "higher"), "date": ("earlier", "later")}
_UNLIKE = "its values are spread differently than in training"


class Difference(NamedTuple):
    size: float  # the share of rows that would have to change to close it
    description: str


@dataclass(frozen=True)
class Drift:
    column: str | int
    size: float
    description: str


def find_drift(schema: Schema, train: Table, test_frame: pd.DataFrame) -> list[Drift]:
    """The columns that differ by more than chance, the worst first. `train` may be a sample."""
    if not len(test_frame) or not len(train):
        return []
    test = schema.transform(test_frame.sample(min(len(test_frame), 2 * len(train)), random_state=0))
    drifts = []
    for source, column in enumerate(schema.columns):
        differences = _differences(train, test, source, column.reading.kind)
        if worst := max(differences, default=None):
            drifts.append(Drift(column.name, *worst))
    return sorted(drifts, key=lambda drift: -drift.size)


def _differences(train: Table, test: Table, source: int, kind: str) -> Iterator[Difference]:
    features = np.flatnonzero(train.sources == source)
    # A date's other features are its place in the calendar, which follows from the first.
    for feature in features[:1] if kind == "date" else features:
        old, new = train.values[:, feature], test.values[:, feature]
        if feature == features[0]:
            yield from _if_real(_gaps(old, new), len(old), len(new), train)
        old, new = old[~np.isnan(old)], new[~np.isnan(new)]
        if not len(old) or not len(new):
            continue
        if levels := train.levels[feature]:
            difference = max(_unseen(old, new, levels), _shares(old, new, levels))
        else:
            difference = _shift(old, new, _DIRECTIONS.get(kind))
        if kind == "text" or feature != features[0]:  # a part or a length means nothing to the reader
            difference = Difference(difference.size, _UNLIKE)
        yield from _if_real(difference, len(old), len(new), train)
    if source in train.words:
        yield from _if_real(_wording(train.words[source], test.words[source]), len(train), len(test), train)


def _if_real(difference: Difference, old_rows: int, new_rows: int, train: Table) -> list[Difference]:
    """Kolmogorov and Smirnov's bound for two samples, with the risk shared among all comparisons."""
    comparisons = 3 * len(train.levels) + _COMMON_TERMS * len(train.words)
    by_chance = np.sqrt(np.log(2 * comparisons / _FALSE_ALARMS) * (1 / old_rows + 1 / new_rows) / 2)
    return [difference] if difference.size > max(by_chance, _SMALLEST_SIZE) else []


def _gaps(old: np.ndarray, new: np.ndarray) -> Difference:
    before, now = np.isnan(old).mean(), np.isnan(new).mean()
    return Difference(abs(now - before), f"missing in {now:.0%} of rows, against {before:.0%} in training")


def _unseen(old: np.ndarray, new: np.ndarray, levels: int) -> Difference:
    """Fresh rows bring new labels about as often as training rows hold a label of their own (Good-Turing)."""
    expected = np.count_nonzero(np.bincount(old.astype(int)) == 1) / len(old)
    unseen = np.mean(new == levels)
    return Difference(unseen - expected, f"{unseen:.0%} of its values were never seen in training")


def _shares(old: np.ndarray, new: np.ndarray, levels: int) -> Difference:
    before, now = (np.bincount(codes.astype(int), minlength=levels + 1) / len(codes) for codes in (old, new))
    is_common = np.maximum(before * len(old), now * len(new)) >= _ROWS_OF_A_COMMON_LABEL
    changes = (np.abs(now - before) * is_common)[:levels]
    at = changes.argmax()
    return Difference(
        changes[at], f"one label fills {now[at]:.0%} of it, against {before[at]:.0%} in training"
    )


def _shift(old: np.ndarray, new: np.ndarray, directions: tuple[str, str] | None) -> Difference:
    steps = np.concatenate([old, new])
    before, now = (np.searchsorted(np.sort(x), steps, side="right") / len(x) for x in (old, new))
    down, up = (now - before).max(), (before - now).max()
    if directions is None or min(down, up) > max(down, up) / 2:
        return Difference(max(down, up), _UNLIKE)
    return Difference(max(down, up), f"its values are {directions[int(up > down)]} than in training")


def _wording(old: sparse.csr_array, new: sparse.csr_array) -> Difference:
    """Terms are ordered by how common they were."""
    before, now = ((words[:, :_COMMON_TERMS] > 0).mean(axis=0) for words in (old, new))
    return Difference(np.abs(now - before).max(), "it uses other words than in training")
