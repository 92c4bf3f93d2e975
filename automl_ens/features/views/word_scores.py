"""A text's words boiled down to what a ridge regression makes of them."""

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views.draft import Draft, Rows, appended

_PENALTY = 2.0
_ITERATIONS = 10


@stored
class WordScores:
    source: int
    coefficients: np.ndarray

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        return appended(X, table.words[self.source] @ self.coefficients)


def with_word_scores(draft: Draft) -> Draft:
    for source in draft.texts:
        coefficients, columns = _ridge_by_part(source, draft.rows)
        draft = draft.extended(
            WordScores(source, coefficients), np.full((columns.shape[1], 2), source), columns
        )
    return draft


def _ridge_by_part(source: int, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients from all rows, and each row's scores from the inner folds that it may see.

    Conjugate gradients solve the problems of all folds and outputs side by side, in one pass over the words.
    """
    words, (of_row, sees) = rows.table.words[source], rows.parts
    n_rows, width = rows.targets.shape
    weights = np.vstack([sees, np.ones(len(sees))])[:, of_row].T * rows.weights[:, None]
    means = weights.T @ rows.targets / np.maximum(weights.sum(axis=0), 1e-12)[:, None]
    centred = (rows.targets[:, None, :] - means).reshape(n_rows, -1).astype(np.float32)
    weights = weights.astype(np.float32).repeat(width, axis=1)
    residual = words.T @ (weights * centred)
    coefficients, direction, size = np.zeros_like(residual), residual.copy(), _dots(residual, residual)
    for _ in range(_ITERATIONS):
        pushed = words.T @ (weights * (words @ direction)) + _PENALTY * direction
        step = size / _dots(direction, pushed)
        coefficients += step * direction
        residual -= step * pushed
        size, previous = _dots(residual, residual), size
        direction = residual + size / previous * direction
    scores = (words @ coefficients).reshape(n_rows, -1, width)
    return np.ascontiguousarray(coefficients[:, -width:]), scores[np.arange(n_rows), of_row]


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", a, b) + np.float32(1e-20)
