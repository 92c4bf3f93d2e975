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
    rich = _tells_rows_apart(table)
    if not rich and not table.words:
        return None
    hashes = _row_hashes(table.values.view(np.uint32))
    # Equal rows with other values are repeated measurements. Equal rows of other classes stay together:
    # apart, each class would teach the model the opposite of what it is scored on.
    if y.dtype.kind == "f":
        hashes += pd.util.hash_array(y)
    for words in table.words.values():
        hashes += pd.util.hash_array(words @ np.random.default_rng(0).random(words.shape[1]))
    copies, distinct = pd.factorize(hashes)
    stock_phrases = not rich and len(distinct) < len(table) / 10
    return None if len(distinct) == len(table) or stock_phrases else copies


def _tells_rows_apart(table: Table) -> bool:
    """Whether a row is unlikely to agree with any other, in every column, by accident."""
    sample = table.values[:: 1 + len(table) // _SAMPLE].view(np.uint32)
    expected_twins = float(len(table))
    for column in np.split(sample, np.flatnonzero(np.diff(table.sources)) + 1, axis=1):
        counts = np.unique(_row_hashes(column), return_counts=True)[1]
        expected_twins *= max(int(counts @ (counts - 1)), 1) / len(sample) ** 2
        if expected_twins < 0.05:
            return True
    return False


def _row_hashes(bits: np.ndarray) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64) * 2 + 1
    chunks = np.array_split(bits, 1 + bits.size // 10**6)
    return np.concatenate([chunk.astype(np.uint64) @ factors for chunk in chunks])


def leaking_columns(schema: Schema, table: Table, goal: Goal) -> list[str]:
    """Warnings about columns that give the target away by themselves."""
    rows = np.random.default_rng(0).choice(len(table), min(len(table), _SAMPLE), replace=False)
    if len(rows) < 30 or len(set(table.sources)) < 2:
        return []
    y = goal.y[rows] if goal.target.n_classes else pd.Series(goal.y[rows]).rank().to_numpy()

    def unlike(ordered: np.ndarray) -> float:
        steps = np.diff(ordered)
        return float(np.count_nonzero(steps) if goal.target.n_classes else steps @ steps)

    by_chance, at_best = unlike(y), unlike(np.sort(y))
    if by_chance <= 5 * at_best:  # too few rows of each class to tell
        return []
    # Sorted by a leaking column, each row has nearly the target of its neighbour.
    leaks = {
        source
        for source, feature in zip(table.sources, table.values[rows].T, strict=True)
        if unlike(y[np.argsort(feature, kind="stable")]) <= at_best + 0.002 * by_chance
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
        if coded.sum() < 2 or not len(others):
            continue
        if np.abs(others - code).min() > min(np.ptp(others), abs(code) / 2):
            notes.append(
                f"Column {schema.names[table.sources[feature]]!r} holds {code:g} in {coded.sum():,} rows, "
                "which looks like a code for missing."
            )
    return notes
