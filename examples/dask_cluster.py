"""Run the folds on a Dask cluster. Usage: python dask_cluster.py [BUDGET, 30s by default]

It needs the `dask` extra. For a real cluster, pass its scheduler's address as `cluster`.
"""

import sys

from dask.distributed import Client, LocalCluster
from sklearn.datasets import load_wine

from automl_ens import AutoEnsemble

if __name__ == "__main__":  # Dask's worker processes import this file
    budget = sys.argv[1] if len(sys.argv) > 1 else "30s"
    X, y = load_wine(return_X_y=True, as_frame=True)

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        model = AutoEnsemble(cluster=client, time_budget=budget).fit(X, y)

    # The model no longer needs the cluster.
    print(f"Log loss {model.cv_score_:.4f} after {len(model.leaderboard_)} trials")
    print(model.predict(X.head()))
