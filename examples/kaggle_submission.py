"""From a competition's three files to a submission, with one command.

Run it as ``python kaggle_submission.py [TIME]``. It makes up a small competition in a temporary folder.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

budget = sys.argv[1] if len(sys.argv) > 1 else "5s"

random = np.random.default_rng(0)
customers = pd.DataFrame(
    {
        "id": [f"{number:05}" for number in range(1500)],
        "plan": random.choice(["basic", "plus", "family"], 1500),
        "months": random.integers(1, 60, 1500),
        "complaints": random.poisson(1, 1500),
    }
)
risk = customers.complaints + (customers.plan == "basic") - customers.months / 15
customers["churned"] = np.where(risk + random.logistic(size=1500) > 0, "Yes", "No")
train, test = customers[:1000], customers[1000:]

with tempfile.TemporaryDirectory() as folder:
    train.to_csv(Path(folder, "train.csv"), index=False)
    test.drop(columns="churned").to_csv(Path(folder, "test.csv"), index=False)
    test[["id"]].assign(churned=0.5).to_csv(Path(folder, "sample_submission.csv"), index=False)

    # In a shell, `automl-ens` stands for `python -m automl_ens`.
    command = f"fit train.csv --test test.csv --sample sample_submission.csv --metric roc_auc --time {budget}"
    subprocess.run([sys.executable, "-m", "automl_ens", *command.split()], cwd=folder, check=True)
    submission = pd.read_csv(Path(folder, "submission.csv"), dtype={"id": str})

print(submission.head())
print(f"ROC AUC on the withheld labels: {roc_auc_score(test.churned == 'Yes', submission.churned):.3f}")
