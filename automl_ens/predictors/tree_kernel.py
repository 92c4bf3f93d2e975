"""The compiled loop behind every tree model. It takes a block of rows through one tree at a time.

A small tree is swept: each split in turn moves the rows that stand on it, which the processor does many
rows to an instruction. A large tree is walked: every row takes one step, without branches, until all have
arrived. Each column is laid out twice, with gaps as -inf and as +inf, and a split names the copy that sends
gaps its way. No index is checked here: `Trees.check` has done that.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy import uint32, uint64

from automl_ens.predictors.trees import CODES, GAP, SHORT_SET

_BLOCK = 256
_SPLITS_SWEPT, _ROWS_SWEPT = 300, 24  # at most, and at least

Array = np.ndarray
_inlined = numba.njit(inline="always")


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    def read_only(kind: Any, dimensions: int = 1) -> Any:
        return numba.types.Array(kind, dimensions, "C", readonly=True)

    # One signature for read-only and writable arrays alike, so that it compiles once.
    numbers, indexes = read_only(numba.float32, 2), [read_only(numba.uint32)] * 10
    signature = numba.void(
        numbers, *indexes, read_only(numba.float32), read_only(numba.uint8), numbers, numba.float64[:, ::1]
    )
    try:
        return numba.njit(signature, nogil=True, cache=True)(function)
    except RuntimeError:  # neither the installation nor the home folder is writable
        return numba.njit(signature, nogil=True)(function)


@_inlined
def _lay_out(X: Array, start: int, size: Any, used: Array, cells: Array, codes: Array) -> None:
    for copy in used:
        gap = np.float32(np.inf if copy & 1 else -np.inf)
        for row in range(size):
            x = X[uint64(start + row), uint64(copy >> 1)]
            cells[copy, row] = gap if np.isnan(x) else x
        if len(codes):
            for row in range(size):
                x = cells[copy, row]
                codes[copy, row] = uint32(x if (x >= 0) & (x < GAP) else np.float32(GAP))


@_compiled
def add_trees(
    X: Array,
    roots: Array,
    outputs: Array,
    split_starts: Array,
    splits: Array,
    used: Array,
    columns: Array,
    children: Array,
    sets: Array,
    short_sets: Array,
    leaves: Array,
    thresholds: Array,
    members: Array,
    values: Array,
    out: Array,
) -> None:
    """Add each tree's leaf values to `out`, which has a row per output."""
    n_rows, n_columns = X.shape
    block = min(_BLOCK, max(n_rows, 1))
    cells = np.empty((2 * n_columns, block), np.float32)
    has_sets = len(short_sets) > 1
    codes = np.zeros((2 * n_columns * has_sets, block), np.uint32)
    at, walking = np.empty(block, np.uint32), np.empty(block, np.uint32)
    for start in range(0, n_rows, block):
        size: Any = uint64(min(block, n_rows - start))
        _lay_out(X, start, size, used, cells, codes)
        for tree in range(len(roots)):
            for row in range(size):
                at[row] = roots[tree]
            if size >= _ROWS_SWEPT and split_starts[tree + 1] <= split_starts[tree] + _SPLITS_SWEPT:
                for split in range(split_starts[tree], split_starts[tree + 1]):
                    node = splits[split]
                    copy, child, threshold, bits = (
                        columns[node],
                        children[node],
                        thresholds[node],
                        short_sets[sets[node]],
                    )
                    if not sets[node]:
                        for row in range(size):
                            moved = uint32(child + uint32(cells[copy, row] > threshold))
                            at[row] = moved if at[row] == node else at[row]
                    elif bits:
                        for row in range(size):
                            code = codes[copy, row]
                            bit = uint32(min(code, uint32(SHORT_SET - 2)) + uint32(code == GAP))
                            moved = uint32(child + (uint32(bits >> bit) & uint32(1)))
                            at[row] = moved if at[row] == node else at[row]
                    else:
                        first = sets[node] * uint64(CODES)
                        for row in range(size):
                            moved = uint32(child + members[first + codes[copy, row]])
                            at[row] = moved if at[row] == node else at[row]
            else:
                for row in range(size):
                    walking[row] = row
                count = size
                while count:  # a leaf is its own child
                    count, stepping = uint64(0), count
                    for place in range(stepping):
                        walker = walking[place]
                        node = at[walker]
                        right = uint32(cells[columns[node], walker] > thresholds[node])
                        if has_sets:
                            right |= members[sets[node] * uint64(CODES) + codes[columns[node], walker]]
                        moved = uint32(children[node] + right)
                        at[walker], walking[count] = moved, walker
                        count += uint64(children[moved] != moved)
            for value in range(values.shape[1]):
                output = uint64(outputs[tree] + value)
                for row in range(size):
                    out[output, uint64(start) + row] += values[leaves[at[row]], value]
