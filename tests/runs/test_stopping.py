import re
import signal
import time
from contextlib import contextmanager

import pytest
from numpy.testing import assert_array_equal

from automl_ens import AutoEnsemble, Family, TimeFolds
from automl_ens.fitting import run as running
from automl_ens.search.run_folder import read_status
from tests.runs.support import X, cheap, finished_trials, hooked_metric, y
from tests.runs.unruly import Unruly, fits


def folder_named_in(output):
    return re.search(r"AutoEnsemble\.load\('(.+)'\)", output)[1]


@contextmanager
def handled(number, handler):
    usual = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, usual)


def once(condition, action):
    done = []

    def hook():
        if not done and condition():
            done.append(True)
            action()

    return hook


@pytest.fixture(autouse=True)
def _ctrl_c_as_in_a_terminal():
    """A shell's background job starts with it ignored."""
    with handled(signal.SIGINT, signal.default_int_handler):
        yield


def ctrl_c():
    signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda n: n.name)
def test_a_signal_to_all_processes_stacks_keeps_and_then_ends_the_program(script, tmp_path, temp, number):
    search = script(f"""
        import signal
        from automl_ens import Family
        from tests.runs.support import X, cheap, y
        from tests.runs.unruly import Unruly

        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        family = Family(Unruly({str(tmp_path)!r}), {{"mode": ["behave", "hang"]}})
        cheap(families=[family], n_jobs=1).fit(X, y)
        print("went on")
    """)
    search.runs_until(lambda: fits(tmp_path, "hang"))
    search.signal_all(number)
    assert search.wait() == -number
    folder = folder_named_in(search.output)
    assert [trial.state for trial in read_status(folder).trials] == ["complete"]
    assert AutoEnsemble.load(folder, allow_pickle=True).predict(X) == pytest.approx(y.mean(), rel=0.02)
    assert [str(path) for path in temp.iterdir()] == [folder]
    assert "went on" not in search.output
    assert "Warning" not in search.output


def test_the_estimator_is_left_fitted_and_the_search_can_go_on(temp, capsys):
    metric = hooked_metric(once(lambda: finished_trials(temp, "*/run") == 3, ctrl_c))
    model = cheap(metric=metric, max_trials=7)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert len(model.leaderboard_) == 4
    assert folder_named_in(capsys.readouterr().err) == str(model.run_dir_)
    assert_array_equal(AutoEnsemble.load(model.run_dir_).predict(X), model.predict(X))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    resumed = cheap(metric=metric, max_trials=7, run_dir=model.run_dir_).fit(X, y)
    assert_array_equal(resumed.predict(X), cheap(metric=metric, max_trials=7).fit(X, y).predict(X))


def test_a_signal_before_the_search_leaves_a_quick_model_and_a_folder_that_starts_afresh(tmp_path):
    model = cheap(metric=hooked_metric(once(lambda: True, ctrl_c)), run_dir=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.score(X, y) > 0.3
    assert finished_trials(tmp_path) == 0
    assert list(model.fit(X, y).leaderboard_.family) == ["knn"] * 3


def test_a_signal_ends_a_retraining_that_hangs(tmp_path, monkeypatch):
    def interrupted(*args):
        (tmp_path / "go").unlink()
        workers, collect = args[2], args[2].collect
        hook = once(lambda: len(fits(tmp_path, "hang")) == 3, ctrl_c)
        monkeypatch.setattr(workers, "collect", lambda timeout: hook() or collect(timeout))
        return retrained(*args)

    retrained = running.retrained
    monkeypatch.setattr(running, "retrained", interrupted)
    (tmp_path / "go").touch()
    model = cheap(families=[Family(Unruly(tmp_path, "hang"))], cv=TimeFolds("age", 2), n_jobs=1)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert model.predict(X).shape == y.shape
    assert not read_status(model.run_dir_).state.concluded


def test_a_second_ctrl_c_quits_at_once_and_keeps_the_trials(temp):
    def twice():
        ctrl_c()
        time.sleep(0.2)
        ctrl_c()

    model = cheap(metric=hooked_metric(once(lambda: finished_trials(temp, "*/run") == 2, twice)))
    with pytest.raises(KeyboardInterrupt, match="finished trials are kept"):
        model.fit(X, y)
    assert not hasattr(model, "cv_score_")
    assert finished_trials(temp, "automl-ens-run-*") == 2


def test_an_ignored_hangup_is_ignored():
    with handled(signal.SIGHUP, signal.SIG_IGN):
        model = cheap(metric=hooked_metric(lambda: signal.raise_signal(signal.SIGHUP))).fit(X, y)
    assert len(model.leaderboard_) == 3


def test_the_users_own_handler_runs_after_the_model_is_safe(tmp_path):
    terminate = once(lambda: finished_trials(tmp_path) == 1, lambda: signal.raise_signal(signal.SIGTERM))
    model, seen = cheap(metric=hooked_metric(terminate), run_dir=tmp_path), []
    with handled(signal.SIGTERM, lambda *_: seen.append(len(model.leaderboard_))):
        model.fit(X, y)
    assert seen in ([1], [2])
