"""The tables that tutorials use, and the time from a new process to its first prediction."""

import argparse
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split

from automl_ens import AutoEnsemble

SERVE = (
    "import sys, json, automl_ens; automl_ens.AutoEnsemble.load(sys.argv[1]).predict(json.loads(sys.argv[2]))"
)


def melbourne(kaggle: Path) -> None:
    X = pd.read_csv(kaggle / "melbourne" / "melb_data.csv")
    X, X_test, y, y_test = train_test_split(X.drop(columns="Price"), X.Price, test_size=0.2, random_state=0)
    model = AutoEnsemble(metric="mae", time_budget=45, verbose=0).fit(X, y)
    print(f"Melbourne, MAE: {mean_absolute_error(y_test, model.predict(X_test)):,.0f}")
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.aens"))
        command = [sys.executable, "-c", SERVE, str(path), X_test.iloc[0].to_json()]
        seconds = min(timeit.repeat(lambda: subprocess.run(command, check=True), number=1, repeat=3))
    print(f"A new process imports, loads that model and predicts one row in {seconds:.2f} s")


def small_tables(kaggle: Path) -> None:
    titanic = pd.read_csv(kaggle / "titanic" / "train.csv")
    tables = {
        "Titanic": (titanic.drop(columns="Survived"), titanic.Survived),
        "breast cancer": load_breast_cancer(return_X_y=True),
        "wine": load_wine(return_X_y=True),
    }
    model = AutoEnsemble(metric="accuracy", time_budget=3, verbose=0)
    for name, (X, y) in tables.items():
        scores = cross_val_score(model, X, y, cv=StratifiedKFold(5, shuffle=True, random_state=0), n_jobs=2)
        print(f"{name}, accuracy: {scores.mean():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaggle", type=Path, required=True, help="a folder with titanic/ and melbourne/")
    kaggle = parser.parse_args().kaggle
    melbourne(kaggle)
    small_tables(kaggle)


if __name__ == "__main__":
    main()
