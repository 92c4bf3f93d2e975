"""Looking over the table for what would make a score too good to be true."""

import numpy as np
import pandas as pd

from automl_ens.features.schema import Schema
from automl_ens.features.table import Table
from automl_ens.problem.goal import Goal

_SAMPLE = 3_000
_MISSING_CODES = (-99999, -9999, -999, -99, 999, 9999, 99999)


def find_copies(table: Table, y: np.ndarray) -> np.ndarray | None:
    """Per row, a number that it shares with its copies; None if equal rows are absent or mere chance."""
    sample = table.values[:: 1 + len(table) // _SAMPLE].view(np.uint32)
    log_chance = 0.0  # that two rows agree in every column by accident
    for source in np.unique(table.sources):
        column = _row_hashes(sample[:, table.sources == source])
        counts = np.unique(column, return_counts=True)[1]
        log_chance += np.log(max(counts @ (counts - 1), 1) / len(sample) ** 2)
    if not table.words and log_chance + np.log(len(table)) > np.log(0.05):
        return None
    hashes = _row_hashes(table.values.view(np.uint32)) + pd.util.hash_array(y)
    for words in table.words.values():
        hashes += pd.util.hash_array(words @ np.random.default_rng(0).random(words.shape[1]))
    copies, distinct = pd.factorize(hashes)
    return copies if len(distinct) < len(table) else None


def _row_hashes(bits: np.ndarray) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64) * 2 + 1
    chunks = np.array_split(bits, 1 + bits.size // 10**6)
    return np.concatenate([chunk.astype(np.uint64) @ factors for chunk in chunks])


def leaking_columns(schema: Schema, table: Table, goal: Goal) -> list[str]:
    """Warnings about columns that give the target away by themselves."""
    rows = np.random.default_rng(0).permutation(len(table))[:_SAMPLE]
    if len(rows) < 30 or len(set(table.sources)) < 2:
        return []
    y = goal.y[rows] if goal.target.n_classes else pd.Series(goal.y[rows]).rank().to_numpy()

    def unlike(ordered: np.ndarray) -> float:
        steps = np.diff(ordered)
        return float(np.mean(steps != 0) if goal.target.n_classes else np.mean(steps**2))

    # Sorted by a leaking column, each row has nearly the target of its neighbour.
    leaks = {
        source
        for source, feature in zip(table.sources, table.values[rows].T, strict=True)
        if unlike(y[np.argsort(feature, kind="stable")])
        <= 0.002 * unlike(y) + (unlike(np.sort(y)) if goal.target.n_classes else 0)
    }
    return [
        f"Column {schema.names[source]!r} predicts the target almost perfectly by itself. If it is not known "
        "at prediction time, it is a leak: drop it."
        for source in sorted(leaks)
    ]


def missing_codes(schema: Schema, table: Table) -> list[str]:
    """Notes about a value such as -999 that stands far from all others."""
    notes, ranges = [], schema.ranges
    for feature in np.flatnonzero(np.isin(ranges.low, _MISSING_CODES) | np.isin(ranges.high, _MISSING_CODES)):
        x = table.values[:, feature].astype(np.float64) * ranges.scale[feature] + ranges.offset[feature]
        code = ranges.low[feature] if ranges.low[feature] in _MISSING_CODES else ranges.high[feature]
        coded = np.isclose(x, code)
        others = x[~coded & ~np.isnan(x)]
        if (
            coded.sum() > 1
            and len(others)
            and np.abs(others - code).min() > min(np.ptp(others), abs(code) / 2)
        ):
            name = schema.names[table.sources[feature]]
            notes.append(
                f"Column {name!r} holds {code:g} in {coded.sum():,} rows, which looks like a code for missing."
            )
    return notes
