"""Which columns matter most, as a few boosted trees see it on the training rows."""

import numpy as np

from automl_ens.features.views.draft import Draft

_FEWEST_ROWS, _MOST_ROWS, _CELLS = 1_000, 10_000, 300_000
_ROUNDS, _MOST_TARGETS = 30, 4
_PARAMS = {
    "learning_rate": 0.15,
    "num_leaves": 16,
    "min_data_in_leaf": 5,
    "max_bin": 31,
    # Random cuts among random columns share the credit, and favour many-valued columns less.
    "extra_trees": True,
    "feature_fraction_bynode": 0.5,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "num_threads": 1,
    "verbosity": -1,
}


def usefulness(draft: Draft) -> np.ndarray:
    """Per column of the draft."""
    import lightgbm

    rows, random = draft.rows, np.random.default_rng(draft.rows.goal.splits.seed)
    size = int(np.clip(_CELLS / draft.X.shape[1], _FEWEST_ROWS, _MOST_ROWS))
    sample = random.permutation(np.flatnonzero(rows.weights))[:size]
    targets = rows.targets[sample]
    if targets.shape[1] > _MOST_TARGETS:
        targets = targets @ random.normal(size=(targets.shape[1], _MOST_TARGETS))
    data = lightgbm.Dataset(draft.X[sample], weight=rows.weights[sample], params=_PARAMS, free_raw_data=False)
    boosters = (
        lightgbm.train(_PARAMS, data.set_label(target), _ROUNDS, keep_training_booster=True)
        for target in targets.T
    )
    return np.sum([booster.feature_importance("gain") for booster in boosters], axis=0)
