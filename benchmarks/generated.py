"""A mixed table of any size, with a signal that no default was learned on."""

import numpy as np
import pandas as pd


def generated(
    rows: int, columns: int = 20, classes: int = 2, levels: int = 50, seed: int = 0
) -> tuple[pd.DataFrame, np.ndarray]:
    """One date, a fifth categories, the rest numbers with gaps. No classes means regression."""
    random = np.random.default_rng(seed)
    days = random.integers(1_000, size=rows)
    table = {
        "day": pd.Series(pd.date_range("2020-01-01", periods=1_000).strftime("%Y-%m-%d")).array.take(days)
    }
    signal = np.sin(days / 58) + random.normal(0, 0.7, rows)
    for number in range(columns // 5):
        codes = (random.random(rows) ** 2 * (count := max(3, levels // 3**number))).astype(int)
        names = pd.Series(["".join(random.choice(list("abcdefgh"), 9)) for _ in range(count)])
        table[f"kind{number}"] = names.array.take(codes)
        signal += random.normal(0, 1 / (1 + number), count)[codes]
    previous = signal * 0
    for number in range(columns - len(table)):
        x = random.normal(size=rows)
        signal += (np.sin(2 * x) + 0.7 * x * previous) / (1 + number / 2)
        table[f"amount{number}"], previous = np.where(random.random(rows) < 0.03, np.nan, x), x
    y = np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal) if classes else signal
    return pd.DataFrame(table, copy=False), y
