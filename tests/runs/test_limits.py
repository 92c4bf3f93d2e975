"""Time, cores and memory."""

import os

import numpy as np
import pytest

from automl_ens import AutoEnsembleWarning, Family
from automl_ens.base.clock import Clock, parse_duration
from automl_ens.base.machine import free_memory, usable_cores
from automl_ens.workers import local
from tests.runs.support import X, cheap, y


def test_a_budget_too_small_for_one_trial_gives_a_usable_model():
    with pytest.warns(AutoEnsembleWarning, match="No trial finished in the time budget"):
        model = cheap(time_budget=1e-6).fit(X, y)
    assert model.score(X, y) > 0.3


def test_a_forest_that_would_take_days_is_not_waited_for():
    forest = Family("random_forest", {"n_estimators": 10**8})
    with pytest.warns(AutoEnsembleWarning, match="No trial finished"):
        model = cheap(families=[forest], time_budget=1).fit(X, y)
    assert model.score(X, y) > 0.3


def test_sleep_is_not_time_spent():
    now = [0.0]
    clock = Clock(lambda: now[0])
    for waited in (0.125, 8 * 3600, 1.0):
        with clock.waiting(at_most=0.25):
            now[0] += waited
    now[0] += 60  # work, however long, is not sleep
    assert clock.spent() == 0.125 + 0.25 + 1.0 + 60


@pytest.mark.parametrize(("text", "seconds"), [(90, 90), ("90s", 90), ("1h30m", 5400), ("1.5 hours", 5400)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("value", [0, -1, True, "soon", "5 months", float("inf"), float("nan")])
def test_what_is_no_duration_is_refused(value):
    with pytest.raises(ValueError, match="time_budget"):
        parse_duration(value)


def test_cores_stay_within_those_allotted():
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(usual)})
    try:
        assert [usable_cores(n_jobs) for n_jobs in (-1, -5, 64, None)] == [1, 1, 1, 1]
    finally:
        os.sched_setaffinity(0, usual)


CGROUPS = {
    "a container": {
        "proc/self/cgroup": "0::/",
        "sys/fs/cgroup/memory.max": "3000",
        "sys/fs/cgroup/memory.current": "2500",
        "sys/fs/cgroup/memory.stat": "anon 2000\ninactive_file 500",
    },
    "a step of a batch job": {
        "proc/self/cgroup": "0::/job/step",
        "sys/fs/cgroup/job/step/memory.max": "max",
        "sys/fs/cgroup/job/memory.max": "1500",
        "sys/fs/cgroup/job/memory.current": "500",
        "sys/fs/cgroup/job/memory.stat": "anon 500",
    },
    "version 1": {
        "proc/self/cgroup": "5:cpu,cpuacct:/other\n4:memory:/job",
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "2000",
        "sys/fs/cgroup/memory/job/memory.usage_in_bytes": "1100",
        "sys/fs/cgroup/memory/job/memory.stat": "total_inactive_file 100",
    },
}


@pytest.mark.parametrize("kind", CGROUPS)
def test_memory_stays_within_the_quota(tmp_path, kind):
    for name, text in CGROUPS[kind].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert free_memory(tmp_path) == 1000


def test_little_memory_means_few_workers(monkeypatch):
    monkeypatch.setattr(local, "free_memory", lambda: 2e9)
    assert [local.affordable_workers(64, cells) for cells in (1e3, 2e7, 1e9)] == [4, 2, 1]


def test_a_forest_on_many_classes_stays_small(tmp_path):
    rows, classes, trees = 3_000, 300, 40
    noise = np.random.default_rng(0).normal(size=(rows, 2))
    forest = Family("extra_trees", {"n_estimators": trees, "view": "native"})
    cheap(families=[forest], max_trials=1, task="multiclass", run_dir=tmp_path).fit(
        noise, np.arange(rows) % classes
    )
    grown_in_full = trees * rows * classes * 4
    assert (tmp_path / "trials/0.models").stat().st_size < grown_in_full / 2
