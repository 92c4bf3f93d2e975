"""Your own search space and metric. Usage: python custom_search.py [BUDGET, 20s by default]"""

import sys

import numpy as np
from optuna.distributions import FloatDistribution, IntDistribution
from sklearn.datasets import load_diabetes
from sklearn.metrics import make_scorer

from automl_ens import AutoEnsemble, Family


def shortfall_cost(y_true, y_pred):
    """Predicting too little costs three times as much as predicting too much."""
    shortfall = y_true - y_pred
    return np.mean(np.where(shortfall > 0, 3 * shortfall, -shortfall))


budget = sys.argv[1] if len(sys.argv) > 1 else "20s"
X, y = load_diabetes(return_X_y=True, as_frame=True)

# A distribution is searched, a list gives the choices, and anything else is fixed.
shallow = Family(
    "lightgbm",
    space={
        "num_leaves": IntDistribution(2, 8),
        "learning_rate": FloatDistribution(0.02, 0.2, log=True),
        "subsample": [0.7, 1.0],
        "extra_trees": True,
    },
)
model = AutoEnsemble(
    families=[shallow, "linear"],
    metric=make_scorer(shortfall_cost, greater_is_better=False),
    time_budget=budget,
).fit(X, y)

print(f"{model.metric_}: {model.cv_score_:.1f}")
for family, params in model.best_params_.items():
    print(family, params)
