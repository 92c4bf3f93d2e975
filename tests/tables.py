"""Generated tables for the tests."""

import numpy as np
import pandas as pd

TASKS = ("binary", "multiclass", "regression")


def mixed_table(task="binary", rows=300, seed=0):
    """Numbers with gaps, and categories with few and many levels. Every seed has the same relation to y."""
    random = np.random.default_rng(seed)
    town = random.integers(30, size=rows)
    X = pd.DataFrame(
        {
            "age": random.normal(40, 10, rows),
            "income": random.lognormal(10, 0.5, rows),
            "noise": random.normal(size=rows),
            "colour": random.choice(["red", "green", "blue"], rows),
            "town": [f"town-{chr(97 + number % 26)}{'x' * (number // 26)}" for number in town],
        }
    )
    signal = (X.age - 40) / 7 + 2 * (np.log(X.income) - 10) + 1.5 * (X.colour == "red") + np.sin(town)
    signal = signal.to_numpy() + random.normal(0, 0.5, rows)
    X.loc[random.random(rows) < 0.1, "income"] = np.nan
    X.loc[random.random(rows) < 0.05, "colour"] = None
    if task == "regression":
        return X, 100 + 10 * signal
    return X, np.digitize(signal, [0.5] if task == "binary" else [-0.5, 1.5])
