"""Against real scheduler and worker processes on loopback."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask
import pytest
from distributed import Client
from numpy.testing import assert_array_equal

from automl_ens import AutoEnsemble, AutoEnsembleWarning, Family, TimeFolds
from automl_ens.fitting import fit as fitting
from automl_ens.search.run_folder import read_status
from search_spaces import FAMILIES
from tests.runs.support import PATIENCE, X, cheap, environment, finished_trials, wait_until, y
from tests.runs.unruly import Unruly, fits

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
QUICK = {"mlp": {"max_steps": 30}, "gbdt": {"max_iter": 15}} | {
    name: {"n_estimators": 10} for name in ("random_forest", "extra_trees", "adaboost", "lightgbm", "xgboost")
}


class Cluster:
    def __init__(self, folder):
        self._folder, self._processes = folder, []
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        file = folder / "scheduler.json"
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False, timeout=PATIENCE)

    def _start(self, *arguments, **variables):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        env = environment(TMPDIR=str(self._folder), **variables)
        with (self._folder / f"{len(self._processes)}.log").open("w") as log:
            self._processes.append(
                subprocess.Popen(command, cwd=self._folder, env=env, stdout=log, stderr=log)
            )
        return self._processes[-1]

    def add_worker(self, threads=1, *, nanny=False, **variables):
        options = ["--nthreads", str(threads), "--memory-limit", "4GB", "--nanny" if nanny else "--no-nanny"]
        return self._start("worker", self.address, *options, **variables)

    def tables_sent(self):
        return sum(event.get("action") == "scatter" for _, event in self.client.get_events("all"))

    def is_empty(self):
        on_workers = self.client.run(lambda dask_worker: len(dask_worker.data) + len(dask_worker.state.tasks))
        on_scheduler = self.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))
        return not on_scheduler and not any(on_workers.values())

    def close(self):
        self.client.close()
        for process in reversed(self._processes):
            process.terminate() if "--nanny" in process.args else process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture
def in_background(cluster):
    """Starts a fit. Should a test fail, the end of the cluster ends the fit too."""
    pool = ThreadPoolExecutor()
    yield lambda model: pool.submit(model.fit, X, y)
    pool.shutdown(wait=False)


def test_every_kind_of_worker_gives_the_same_model(cluster, in_background, tmp_path, monkeypatch):
    def model(**params):
        families = [Family(name, QUICK.get(name)) for name in FAMILIES]
        return cheap(families=families, max_trials=16, **params)

    here = model().fit(X, y)  # so this process has used OpenMP before it starts any other
    assert here.leaderboard_.family.nunique() == len(FAMILIES)
    monkeypatch.setattr(fitting, "is_brief", lambda *_: False)
    models = [model(n_jobs=1).fit(X, y), model(n_jobs=2).fit(X, y)]

    search = in_background(model(cluster=cluster.client, run_dir=tmp_path))  # it has no workers yet
    doomed = cluster.add_worker()
    wait_until(lambda: finished_trials(tmp_path) >= 3 or search.done())
    doomed.kill()
    assert not search.done()
    cluster.add_worker(threads=3)
    models.append(search.result(PATIENCE))

    for other in models:
        assert_array_equal(other.leaderboard_.score, here.leaderboard_.score)
        assert_array_equal(other.predict(X), here.predict(X))
    assert cluster.tables_sent() == 2
    wait_until(cluster.is_empty)
    assert cluster.client.submit(abs, -1).result() == 1


def test_workers_that_are_sent_away_do_not_count_against_a_trial(cluster, in_background, tmp_path):
    family = Family(Unruly(tmp_path, "hang"))
    search = in_background(cheap(families=[family], cv=TimeFolds("age", 2), cluster=cluster.address))
    first = cluster.add_worker(nanny=True)
    wait_until(lambda: len(fits(tmp_path, "hang")) == 1)
    first.terminate()  # its nanny then closes it in good order
    second = cluster.add_worker(threads=2)
    wait_until(lambda: len(fits(tmp_path, "hang")) == 3)
    second.kill()
    cluster.add_worker()
    (tmp_path / "go").touch()
    assert list(search.result(PATIENCE).leaderboard_.state) == ["complete"]
    wait_until(cluster.is_empty)
    clients = cluster.client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.clients))
    assert clients - {"fire-and-forget"} == {cluster.client.id}


def test_a_trial_that_crashes_a_worker_does_not_take_its_neighbours_along(cluster, in_background, tmp_path):
    crash = "segfault beside a hang"
    family = Family(Unruly(tmp_path), {"mode": ["hang", crash]})
    cluster.add_worker(threads=2, nanny=True)
    holdout = [(range(80), range(80, 120))]
    search = in_background(
        cheap(families=[family], cv=holdout, cluster=cluster.client, run_dir=tmp_path / "run")
    )
    wait_until(lambda: len(fits(tmp_path, "hang")) == 2 or len(fits(tmp_path, crash)) == 2)
    (tmp_path / "go").touch()
    search.result(PATIENCE)
    assert [trial.state for trial in read_status(tmp_path / "run").trials] == ["complete", "failed"]
    assert len(fits(tmp_path, crash)) == 2


def test_a_cluster_that_cannot_serve(cluster, tmp_path):
    with pytest.warns(AutoEnsembleWarning, match="no worker ready"):
        assert cheap(cluster=cluster.client, time_budget=0.5).fit(X, y).score(X, y) > 0.3
    (tmp_path / "automl_ens.py").write_text("raise ImportError('not installed')")
    worker = cluster.add_worker(PYTHONPATH=str(tmp_path))
    with pytest.raises(ValueError, match=r"cannot run trials \(not installed\)"):
        cheap(cluster=cluster.client).fit(X, y)
    assert worker.poll() is None
    wait_until(cluster.is_empty)


def test_a_lost_scheduler_is_an_error_that_leaves_a_model(cluster, in_background, tmp_path):
    cluster.add_worker()
    with Client(cluster.address, set_as_default=False, timeout=3) as client:
        search = in_background(cheap(families=["linear"], max_trials=10**6, cluster=client, run_dir=tmp_path))
        wait_until(lambda: finished_trials(tmp_path) >= 2 or search.done())
        cluster.client.close()
        cluster.scheduler.kill()
        with pytest.raises(ConnectionError, match="Dask scheduler"):
            search.result(PATIENCE)
    assert AutoEnsemble.load(tmp_path).score(X, y) > 0.3


def test_what_is_no_cluster_is_refused(cluster):
    cluster.client.close()
    cluster.scheduler.kill()
    cluster.scheduler.wait()
    for given, reason in [(4, "not a Dask"), (cluster.client, "closed"), (cluster.address, "be reached")]:
        impatient = {"distributed.comm.timeouts.connect": "0.2s"}
        with dask.config.set(impatient), pytest.raises(ValueError, match=reason):
            cheap(cluster=given).fit(X, y)
