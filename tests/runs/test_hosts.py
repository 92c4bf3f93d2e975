"""The places that `fit` is called from."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
from jupyter_client.manager import start_new_kernel
from numpy.testing import assert_array_equal

from automl_ens import AutoEnsemble
from tests.runs.support import PATIENCE, X, cheap, environment, finished_trials, wait_until, y


def test_a_script_with_no_guard_no_home_and_no_terminal(script, tmp_path):
    search = script(
        """
        import os, sys
        from sklearn.linear_model import Ridge
        from automl_ens import Family
        from tests.runs.support import X, cheap, y

        class Own(Ridge):
            pass

        with open("runs", "a") as file:
            file.write("once")
        reader, writer = os.pipe()
        os.close(reader)
        os.dup2(writer, 2)
        sys.stdout.close()
        os.close(1)
        cheap(families=["knn", Family(Own())], n_jobs=1, verbose=2, run_dir="run").fit(X, y)
        os._exit(0)
        """,
        HOME="/dev/null",
    )
    search.succeeds()
    assert (tmp_path / "runs").read_text() == "once"
    assert list(AutoEnsemble.load(tmp_path / "run", allow_pickle=True).leaderboard_.state) == ["complete"] * 3


def test_inside_parallel_cross_validation(script):
    output = script("""
        from sklearn.model_selection import cross_val_score
        from tests.runs.support import X, cheap, y

        model = cheap(max_trials=19, n_jobs=1)  # too many to run without a worker
        print(cross_val_score(model, X, y, cv=2, n_jobs=2, error_score="raise").min())
    """).succeeds()
    assert float(output) > 0.1


def test_in_several_threads_at_once():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: cheap().fit(X, y).predict(X), range(2))
    assert_array_equal(first, second)


def test_in_a_daemon_which_may_have_no_children(monkeypatch):
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert len(cheap(max_trials=19).fit(X, y).leaderboard_) == 19


@pytest.fixture
def kernel(tmp_path):
    manager, client = start_new_kernel(PATIENCE, cwd=tmp_path, env=environment(IPYTHONDIR=str(tmp_path)))
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_notebook_with_its_own_metric_is_interrupted_and_keeps_its_model(kernel, tmp_path):
    manager, client = kernel
    fitting = client.execute(
        """
import numpy as np
from sklearn.metrics import make_scorer
from tests.runs.support import X, cheap, y

def worst_miss(truth, said):
    return np.abs(truth - said).max()

metric = make_scorer(worst_miss, greater_is_better=False)
model = cheap(families=["linear"], metric=metric, max_trials=10**6, n_jobs=1, run_dir="run", verbose=1)
model.fit(X, y)
""",
        stop_on_error=False,
    )
    wait_until(lambda: finished_trials(tmp_path / "run") >= 2)
    manager.interrupt_kernel()
    while (reply := client.get_shell_msg(timeout=PATIENCE))["parent_header"]["msg_id"] != fitting:
        pass
    assert reply["content"]["ename"] == "KeyboardInterrupt"
    assert (
        client.execute("model.save('model.aens')", reply=True, timeout=PATIENCE)["content"]["status"] == "ok"
    )
    saved = AutoEnsemble.load(tmp_path / "model.aens")
    assert saved.metric_ == "worst_miss"
    assert saved.score(X, y) > 0.3
