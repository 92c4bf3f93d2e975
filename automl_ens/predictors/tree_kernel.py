"""The compiled loop behind every tree model.

It steps a block of rows through one tree at a time, without branches, so the processor overlaps the
rows' memory reads. Two tricks remove the branches. Each column is laid out twice, with gaps as -inf and
as +inf, and a node names the copy that sends gaps its way. A leaf is its own child, so rows that have
arrived can keep stepping.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

BLOCK = 64
CATEGORY_CODES = 256
MISSING_CODE = CATEGORY_CODES - 1


def _compiled(function: Callable[..., None]) -> Callable[..., None]:
    def read_only(kind: Any, dimensions: int = 1) -> Any:
        return numba.types.Array(kind, dimensions, "C", readonly=True)

    index, number = numba.uint32, numba.float32
    # One signature for read-only and writable arrays alike, so that it compiles once.
    signature = numba.void(
        read_only(number, 2),
        *[read_only(index)] * 2,
        read_only(numba.boolean),
        read_only(index),
        read_only(number),
        *[read_only(index)] * 2,
        read_only(numba.uint8),
        read_only(index),
        read_only(number, 2),
        numba.float64[:, ::1],
    )
    try:
        return numba.njit(signature, nogil=True, cache=True)(function)
    except RuntimeError:  # neither the installation nor the home folder is writable
        return numba.njit(signature, nogil=True)(function)


@_compiled
def add_trees(
    X: np.ndarray,
    roots: np.ndarray,
    outputs: np.ndarray,
    has_categories: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    sets: np.ndarray,
    members: np.ndarray,
    leaves: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add each tree's leaf values to `out`. No index is checked here: `Trees.check` has done that."""
    n_rows, n_columns = X.shape
    width = np.uint64(BLOCK)
    cells = np.empty(2 * n_columns * BLOCK, np.float32)
    codes = np.empty(2 * n_columns * BLOCK, np.uint8)
    nodes = np.empty(BLOCK, np.uint32)
    for start in range(0, n_rows, BLOCK):
        size = np.uint64(min(BLOCK, n_rows - start))
        for column in range(n_columns):
            for offset in range(min(BLOCK, n_rows - start)):
                x = X[start + offset, column]
                low, high = 2 * column * BLOCK + offset, (2 * column + 1) * BLOCK + offset
                cells[low] = -np.inf if np.isnan(x) else x
                cells[high] = np.inf if np.isnan(x) else x
                codes[low] = codes[high] = np.uint8(x) if 0 <= x < MISSING_CODE else MISSING_CODE
        for tree in range(len(roots)):
            for row in range(size):
                nodes[row] = roots[tree]
            moving = np.uint32(1)
            while moving:
                moving = np.uint32(0)
                if has_categories[tree]:
                    for row in range(size):
                        node = nodes[row]
                        cell = columns[node] * width + row
                        listed = members[sets[node] * np.uint64(CATEGORY_CODES) + codes[cell]]
                        node = np.uint32(children[node] + (np.uint8(cells[cell] > thresholds[node]) | listed))
                        nodes[row] = node
                        moving |= np.uint32(children[node] ^ node)
                else:
                    for row in range(size):
                        node = nodes[row]
                        right = cells[columns[node] * width + row] > thresholds[node]
                        node = np.uint32(children[node] + np.uint32(right))
                        nodes[row] = node
                        moving |= np.uint32(children[node] ^ node)
            for value in range(values.shape[1]):
                output = np.uint64(outputs[tree] + value)
                for row in range(size):
                    out[np.uint64(start) + row, output] += values[leaves[nodes[row]], value]
