"""Fit in one line, then score, inspect and report. Usage: python one_line.py [BUDGET, such as 30s]"""

import sys

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from automl_ens import AutoEnsemble

budget = sys.argv[1] if len(sys.argv) > 1 else "auto"
X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

model = AutoEnsemble(time_budget=budget).fit(X_train, y_train)

print(model.leaderboard_[["family", "score", "weight"]].head())
print(f"Accuracy on unseen rows: {model.score(X_test, y_test):.3f}")
model.report("report.html", X_test)
print("Wrote report.html")
