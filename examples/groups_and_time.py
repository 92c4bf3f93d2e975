"""Folds that match how a model will be used. Usage: python groups_and_time.py [BUDGET for each fit]"""

import sys

import numpy as np
import pandas as pd

from automl_ens import AutoEnsemble, TimeFolds

budget = sys.argv[1] if len(sys.argv) > 1 else "10s"

# A year of sales in 30 shops, each with a level of its own.
random = np.random.default_rng(0)
shop, day = random.integers(30, size=1_500), random.integers(365, size=1_500)
X = pd.DataFrame(
    {
        "shop": [f"shop {number}" for number in shop],
        "date": pd.Timestamp("2025-01-01") + pd.to_timedelta(day, unit="D"),
        "discount": random.uniform(0, 0.3, len(shop)),
    }
)
sales = random.normal(200, 30, 30)[shop] + 300 * X.discount + 40 * (X.date.dt.weekday > 4)
sales += random.normal(0, 10, len(X))

# For shops that it has never seen: no shop is on both sides of a fold.
new_shops = AutoEnsemble(time_budget=budget).fit(X, sales, groups=X.shop)
print(f"RMSE to expect in a new shop: {new_shops.cv_score_:.1f}")

# For the future: each fold is scored on later days than it learned from.
next_month = AutoEnsemble(time_budget=budget, cv=TimeFolds("date")).fit(X, sales)
print(f"RMSE to expect next month in these shops: {next_month.cv_score_:.1f}")
