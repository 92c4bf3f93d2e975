"""Columns that summarise the training rows with the same key: their target, count or typical values."""

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views.draft import Draft, Rows, appended
from automl_ens.features.views.keys import Keys, singles

_SMOOTHING = 10.0  # an encoding is pulled toward the overall mean by this many imagined rows


@stored
class Lookup:
    keys: Keys
    values: np.ndarray  # a row per key, and a last one for keys never seen

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        found = self.values.take(self.keys.find(X), axis=0)
        return appended(X, found.reshape(len(X), found.shape[1] * found.shape[2]))


@stored
class GroupDeviations:
    keys: Keys
    numbers: np.ndarray
    means: np.ndarray  # a row per key, and a last one for keys never seen

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        deviations = X[:, None, self.numbers] - self.means.take(self.keys.find(X), axis=0)
        return appended(X, deviations.reshape(len(X), deviations.shape[1] * deviations.shape[2]))


def with_target_encodings(draft: Draft, slots: np.ndarray) -> Draft:
    if not len(slots):
        return draft
    keys, codes = Keys.fit(draft.X, slots)
    width = draft.rows.targets.shape[1]
    encoded = [_encode(slot_codes, draft.rows) for slot_codes in codes]
    values = np.vstack([*(per_key for per_key, _ in encoded), np.zeros(width)], dtype=np.float32)
    columns = np.hstack([per_row for _, per_row in encoded])
    return draft.extended(Lookup(keys, values), draft.sources_of(slots).repeat(width, axis=0), columns)


def _encode(codes: np.ndarray, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Per key from all rows, and per row from the inner folds that it may see."""
    of_row, sees = rows.parts
    n_keys, n_parts = codes.max() + 1, len(sees)
    cell = of_row * n_keys + codes
    seen = np.vstack([sees, np.ones(n_parts)])

    def totals(values: np.ndarray) -> np.ndarray:
        return seen @ np.bincount(cell, values, n_parts * n_keys).reshape(n_parts, n_keys)

    weight = totals(rows.weights)
    encodings = np.empty((n_parts + 1, n_keys, rows.targets.shape[1]), np.float32)
    for output, target in enumerate(rows.targets.T):
        total = totals(rows.weights * target)
        mean = total.sum(axis=1, keepdims=True) / np.maximum(weight.sum(axis=1, keepdims=True), 1e-12)
        encodings[:, :, output] = (total - weight * mean) / (weight + _SMOOTHING)
    return encodings[-1].copy(), encodings.reshape(-1, encodings.shape[2])[cell]


def with_counts(draft: Draft, slots: np.ndarray) -> Draft:
    if not len(slots):
        return draft
    keys, codes = Keys.fit(draft.X, slots)
    logs = [np.log(np.bincount(slot_codes), dtype=np.float32) for slot_codes in codes]
    columns = np.column_stack([per_key[slot_codes] for per_key, slot_codes in zip(logs, codes, strict=True)])
    values = np.concatenate([*logs, [0]], dtype=np.float32)[:, None]
    return draft.extended(Lookup(keys, values), draft.sources_of(slots), columns)


def with_group_deviations(draft: Draft, groups: list[int], numbers: list[int]) -> Draft:
    """How far each of `numbers` is from its mean among rows of the same group."""
    if not groups or not numbers:
        return draft
    keys, codes = Keys.fit(draft.X, singles(groups))
    present, values = ~np.isnan(draft.X[:, numbers]).T, np.nan_to_num(draft.X[:, numbers]).T
    overall = values.sum(axis=1, dtype=np.float64) / np.maximum(present.sum(axis=1), 1)
    means = [
        np.column_stack(
            [
                (np.bincount(of_row, x) + mean) / (np.bincount(of_row, has) + 1)
                for x, has, mean in zip(values, present, overall, strict=True)
            ]
        )
        for of_row in codes
    ]
    step = GroupDeviations(keys, np.array(numbers), np.vstack([*means, overall], dtype=np.float32))
    return draft.extended(step, draft.sources_of(np.array([(group, x) for group in groups for x in numbers])))
