import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from automl_ens.predictors.freezing import freeze_average


@pytest.mark.parametrize("seed", range(12))
def test_any_forest_on_any_batch(seed):
    """The sizes straddle the kernel's block, and both of its ways through a tree."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(1_500, random.integers(1, 9))).round(random.integers(3)).astype(np.float32)
    X[random.random(X.shape) < 0.1] = np.nan
    forest = ExtraTreesRegressor(4, max_leaf_nodes=random.choice([2, 20, 301, 302, 900]), random_state=seed)
    trees = freeze_average(forest.fit(X[:1_000], random.normal(size=1_000)).estimators_)
    trees.check()
    for rows in (1, 23, 24, 256, 257, 600):
        np.testing.assert_allclose(trees.predict(X[-rows:])[:, 0], forest.predict(X[-rows:]), atol=1e-6)
    assert trees.predict(X[:0]).shape == (0, 1)
