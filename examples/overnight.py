"""A long search that survives interruptions. Usage: python overnight.py [BUDGET, 8h by default]

Stop it at any moment, and run it again to go on from the finished trials. The budget covers all
the runs together. Meanwhile, `automl-ens status runs/overnight` shows how it is doing.
"""

import sys

from sklearn.datasets import make_classification

from automl_ens import AutoEnsemble

budget = sys.argv[1] if len(sys.argv) > 1 else "8h"
X, y = make_classification(n_samples=2_000, n_features=12, n_informative=8, random_state=0)

model = AutoEnsemble(metric="roc_auc", time_budget=budget, run_dir="runs/overnight").fit(X, y)
model.save("overnight.aens")

# In the morning, in any process:
loaded = AutoEnsemble.load("overnight.aens")
print(f"ROC AUC {loaded.cv_score_:.4f} after {len(loaded.leaderboard_)} trials")
print(loaded.predict_proba(X[:3]))
