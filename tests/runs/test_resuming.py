import json
import os
from dataclasses import asdict, replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import KFold

from automl_ens import AutoEnsemble, AutoEnsembleWarning, TimeFolds
from automl_ens.base import archive
from automl_ens.fitting import fit as fitting
from automl_ens.learners.folds import Workbench
from automl_ens.model.members import Bundle
from automl_ens.search import pool
from automl_ens.search.run_folder import read_status
from tests.runs.support import X, cheap, contents, finished_trials, y


def records(folder):
    return [json.dumps(asdict(trial)) for trial in read_status(folder).trials]


@pytest.fixture
def jobs(monkeypatch):
    """The folds that were trained in this process."""
    seen, run = [], Workbench.run
    monkeypatch.setattr(Workbench, "run", lambda self, job: seen.append(job) or run(self, job))
    return seen


def test_more_trials_go_on_to_the_model_of_an_unbroken_run(tmp_path, jobs):
    unbroken = cheap(families=["linear"], max_trials=12).fit(X, y)
    cheap(families=["linear"], max_trials=5, run_dir=tmp_path).fit(X, y)
    earlier = records(tmp_path)
    jobs.clear()
    resumed = cheap(families=["linear"], max_trials=12, run_dir=tmp_path).fit(X, y)
    assert {job.trial for job in jobs} == set(range(5, 12))
    assert records(tmp_path)[:5] == earlier
    assert len({trial.point for trial in read_status(tmp_path).trials}) == 12
    assert_array_equal(resumed.predict(X), unbroken.predict(X))


def test_evicted_trials_leave_the_disk_and_stay_evicted(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_CAPACITY", 4)
    unbroken = cheap(max_trials=18).fit(X, y)
    for trials in (10, 18):
        resumed = cheap(max_trials=trials, run_dir=tmp_path).fit(X, y)
    status = read_status(tmp_path)
    kept = {trial.number for trial in status.trials if trial.state == "complete"} - {*status.state.evicted}
    assert status.state.evicted
    assert {int(file.stem) for file in (tmp_path / "trials").iterdir()} == kept
    assert_array_equal(resumed.predict(X), unbroken.predict(X))


def test_one_more_family_gets_trials(tmp_path):
    cheap(run_dir=tmp_path).fit(X, y)
    model = cheap(families=["knn", "linear"], max_trials=5, run_dir=tmp_path).fit(X, y)
    assert len(model.leaderboard_) == 5
    assert set(model.leaderboard_.family) == {"knn", "linear"}


def test_one_more_family_and_no_more_budget_is_pointed_out(tmp_path):
    cheap(run_dir=tmp_path).fit(X, y)
    with pytest.warns(AutoEnsembleWarning, match="No trial of linear"):
        cheap(families=["knn", "linear"], run_dir=tmp_path).fit(X, y)


@pytest.mark.parametrize("params", [{}, {"time_budget": 500}, {"cv": TimeFolds("age", 2)}], ids=str)
def test_a_finished_run_gives_its_model_again_and_trains_nothing(tmp_path, jobs, params):
    first = cheap(run_dir=tmp_path, **params).fit(X, y)
    before = contents(tmp_path)
    jobs.clear()
    again = cheap(run_dir=tmp_path, **params).fit(X, y)
    assert not jobs
    assert contents(tmp_path) == before
    assert_array_equal(again.predict(X), first.predict(X))


def test_a_finished_run_can_be_stacked_another_way(tmp_path, jobs):
    cheap(run_dir=tmp_path).fit(X, y)
    jobs.clear()
    best = cheap(run_dir=tmp_path, ensemble="best").fit(X, y)
    assert not jobs
    assert best.cv_score_ == cheap(ensemble="best").fit(X, y).cv_score_


def test_time_already_spent_counts(tmp_path):
    cheap(run_dir=tmp_path).fit(X, y)
    replace(read_status(tmp_path).state, seconds=1000.0).write(tmp_path, sync=False)
    assert len(cheap(run_dir=tmp_path, max_trials=5, time_budget=1000).fit(X, y).leaderboard_) == 3
    assert len(cheap(run_dir=tmp_path, max_trials=5, time_budget=2000).fit(X, y).leaderboard_) == 5
    assert read_status(tmp_path).seconds > 1000


def test_a_run_keeps_the_folds_that_it_began_with(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(fitting, "affordable_folds", lambda *_: 2)
        first = cheap(cv=5, run_dir=tmp_path).fit(X, y)
    with pytest.warns(AutoEnsembleWarning, match="2 of 5 folds"):
        more = cheap(cv=5, max_trials=5, run_dir=tmp_path).fit(X, y)
    assert len(more.leaderboard_) == 5
    assert_array_equal(np.isnan(more.oof_predictions_), np.isnan(first.oof_predictions_))


@pytest.mark.parametrize("params", [{"random_state": None}, {"cv": KFold(2, shuffle=True)}], ids=str)
def test_folds_drawn_without_a_seed_are_kept(tmp_path, params):
    first, more = (cheap(run_dir=tmp_path, max_trials=n, **params).fit(X, y) for n in (2, 4))
    assert len(more.leaderboard_) == 4
    assert_array_equal(more.folds_[0][1], first.folds_[0][1])


def test_members_keep_their_own_views_when_one_recipe_gave_two(tmp_path):
    """As after a resume with another library version."""
    params = {"run_dir": tmp_path, "ensemble": "mean"}
    cheap(**params).fit(X, y)
    (tmp_path / "model.aens").unlink()
    file = tmp_path / "trials" / "1.models"
    bundle = archive.read(file, Bundle)
    others = cheap(**params).fit(X, y).predict_members(X)

    def halved(step):
        return replace(step, spread=2 * step.spread) if hasattr(step, "spread") else step

    doubled = {key: replace(view, steps=[*map(halved, view.steps)]) for key, view in bundle.views.items()}
    archive.write(file, replace(bundle, views=doubled))
    (tmp_path / "model.aens").unlink()
    now = cheap(**params).fit(X, y).predict_members(X)
    assert [name for name in now if not np.array_equal(now[name], others[name])] == ["knn_1"]


@pytest.mark.parametrize("tail", [b'{"op_code":4,"wor', b'\0\0\0\0"values":null}\n'])
def test_what_a_crash_leaves_is_cleared(tmp_path, monkeypatch, tail):
    monkeypatch.chdir(tmp_path)
    run = cheap(run_dir="runs/relative").fit(X, y).run_dir_
    earlier = records(run)
    with (run / "journal.log").open("ab") as journal:
        journal.write(tail)
    os.symlink("runs/relative/journal.log", run / "journal.log.lock")  # Optuna's own, gone stale
    leftovers = [run / "trials/77.models", run / "trials/.3.oof.0123abcd.partial"]
    theirs = [run / "notes.txt", run / "trials/notes.oof"]
    for file in (*leftovers, *theirs):
        file.write_text("half")
    cheap(run_dir="runs/relative", max_trials=6).fit(X, y)
    assert len(records(run)) == 6
    assert records(run)[:3] == earlier
    assert [file for file in (*leftovers, *theirs) if file.exists()] == theirs


def test_a_long_budget_names_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = cheap(time_budget="1h").fit(X, y).run_dir_
    assert first.parent == tmp_path / "automl-ens-runs"
    assert cheap(time_budget="2h", max_trials=5, families=["knn", "linear"]).fit(X, y).run_dir_ == first
    assert finished_trials(first) == 5
    others = [cheap(time_budget="1h", families=["linear"]).fit(X, y), cheap(time_budget="1h").fit(X, -y)]
    assert len({first, *(other.run_dir_ for other in others)}) == 3
    assert len(AutoEnsemble.load(first).leaderboard_) == 5


def test_more_families_do_not_inherit_a_spent_budget_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = cheap(time_budget="1h").fit(X, y)
    both, longer = (cheap(time_budget=time, families=["knn", "linear"]).fit(X, y) for time in ("1h", "2h"))
    assert set(both.leaderboard_.family) == {"knn", "linear"}
    assert first.run_dir_ != both.run_dir_ == longer.run_dir_


def test_a_long_budget_in_a_read_only_folder_gets_a_private_one(temp, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # root may write anywhere
    parent = cheap(time_budget="1h").fit(X, y).run_dir_.parent
    assert parent.parent == temp
    assert parent.stat().st_mode & 0o077 == 0


def test_a_short_run_leaves_nothing_behind(tmp_path, temp, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cheap(time_budget="10m").fit(X, y).run_dir_ is None
    assert [*tmp_path.iterdir(), *temp.iterdir()] == []
