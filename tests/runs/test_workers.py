"""Trials that go wrong, in real worker processes."""

import sys

import psutil
import pytest

from automl_ens import AutoEnsembleWarning, Family
from automl_ens.workers import Failure
from tests.runs.support import X, cheap, y
from tests.runs.unruly import Unruly, fits


def test_each_fault_costs_at_most_its_own_trial(tmp_path):
    expected = {
        "raise": ("failed", [1], "ArithmeticError: no good"),
        "exit": ("failed", [1], "SystemExit: 3"),
        "nan": ("failed", [1, 2], "NaN"),
        "segfault": ("failed", [2, 3], "Segmentation fault"),  # the other fold may get its first turn
        "die once": ("complete", [3], ""),
        "die once while answering": ("complete", [3], ""),
        "behave": ("complete", [2], ""),
    }
    model = cheap(families=[Family(Unruly(tmp_path), {"mode": list(expected)})], max_trials=7, n_jobs=1)
    trials = model.fit(X, y)._fitted.findings.trials
    assert len(trials) == len(expected)
    for trial in trials:
        state, counts, error = expected[mode := trial.params["mode"]]
        assert trial.state == state, mode
        assert len(fits(tmp_path, mode)) in counts, mode
        assert error in trial.error
        assert not any(map(psutil.pid_exists, fits(tmp_path, mode)))


def test_if_every_trial_fails_the_first_cause_is_raised(tmp_path, temp):
    with pytest.raises(ArithmeticError, match="no good"):
        cheap(families=[Family(Unruly(tmp_path), {"mode": ["raise", "nan"]})], n_jobs=1).fit(X, y)
    assert not any(map(psutil.pid_exists, fits(tmp_path, "raise")))
    assert not list(temp.iterdir())


def test_a_hung_trial_ends_with_the_budget(tmp_path):
    with pytest.warns(AutoEnsembleWarning, match="No trial finished"):
        model = cheap(families=[Family(Unruly(tmp_path, "hang"))], time_budget=5, n_jobs=1).fit(X, y)
    assert model.score(X, y) > 0.3
    assert not any(map(psutil.pid_exists, fits(tmp_path, "hang")))


def test_a_busy_worker_dies_with_its_killed_parent_whose_scratch_is_swept_later(script, tmp_path, temp):
    search = script(f"""
        from automl_ens import Family
        from tests.runs.support import X, cheap, y
        from tests.runs.unruly import Unruly

        cheap(families=[Family(Unruly({str(tmp_path)!r}, "hang"))], n_jobs=1).fit(X, y)
    """)
    search.runs_until(lambda: fits(tmp_path, "hang"))
    (scratch,) = temp.iterdir()
    mapped = {part.path for part in psutil.Process(fits(tmp_path, "hang")[0]).memory_maps()}
    assert str(scratch / "table.joblib") in mapped  # and not in /dev/shm, which may be tiny
    cheap().fit(X, y)
    assert scratch.exists()

    search.process.kill()
    search.wait()
    cheap().fit(X, y)
    assert not scratch.exists()


@pytest.mark.parametrize(
    ("library", "trials"), [("lightgbm", 3), ("xgboost", 100)], ids=["here", "in a worker"]
)
def test_a_library_that_cannot_load_is_refused(tmp_path, monkeypatch, library, trials):
    (tmp_path / f"{library}.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, library, raising=False)
    with pytest.raises(ValueError, match=rf"{library} cannot load.*apt-get install libgomp1"):
        cheap(families=["knn", library], max_trials=trials, n_jobs=1).fit(X, y)


def test_only_deaths_that_the_job_may_have_caused_count_against_it():
    retried, cause = set(), RuntimeError()
    sent_away, died = Failure(cause, died=True, blameless=True), Failure(cause, died=True)
    failures = [Failure(cause), sent_away, died, sent_away, died]
    assert [failure.earns_retry("fold", retried) for failure in failures] == [False, True, True, True, False]
