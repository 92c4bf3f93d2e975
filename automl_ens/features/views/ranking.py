"""Which of the user's columns matter most, as a small forest sees it on the training rows."""

import numpy as np

from automl_ens.features.views.draft import Draft

_ROWS, _CELLS = 4_000, 150_000


def usefulness(draft: Draft) -> np.ndarray:
    """Per column of the draft."""
    from sklearn.ensemble import ExtraTreesRegressor

    rows, splits = draft.rows, draft.rows.goal.splits
    weighted = np.flatnonzero(rows.weights)
    size = int(np.clip(_CELLS / draft.X.shape[1], 500, _ROWS))
    sample = np.random.default_rng(splits.seed).permutation(weighted)[:size]
    # Ranks, since random cuts between the extremes of a skewed column would all fall in its tail.
    X = draft.X[sample]
    ranks = np.column_stack([np.searchsorted(np.sort(column), column) for column in X.T])
    forest = ExtraTreesRegressor(
        12, max_features=0.5, min_samples_leaf=5, max_depth=9, random_state=splits.seed
    )
    return forest.fit(ranks, rows.targets[sample].squeeze(), rows.weights[sample]).feature_importances_
