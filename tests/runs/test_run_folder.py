"""What a run folder refuses, and what others can read in it."""

import json
from dataclasses import replace

import numpy as np
import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold

from automl_ens import AutoEnsemble, Family
from automl_ens.base import archive
from automl_ens.model.members import Bundle
from automl_ens.predictors.foreign import Foreign
from automl_ens.search.run_folder import read_status
from tests.runs.support import X, cheap, contents, finished_trials, hooked_metric, y

CHANGES = {
    "a cell": ("data", {}, {"X": X.assign(age=X.age.mask(X.index == 7, 41.0))}),
    "a label": ("data", {}, {"X": X.replace("red", "reddish")}),
    "a name": ("data", {}, {"X": X.rename(columns={"age": "years"})}),
    "a type": ("column_types", {"column_types": {"noise": "drop"}}, {}),
    "target": ("target", {}, {"y": y + 1}),
    "weights": ("weights", {}, {"sample_weight": 1 + np.arange(len(y)) % 2}),
    "groups": ("groups", {}, {"groups": np.arange(len(y)) // 2}),
    "count of folds": ("folds", {"cv": 3}, {}),
    "splitter": ("folds", {"cv": KFold(2)}, {}),
    "seed": ("random_state", {"random_state": 1}, {}),
    "metric": ("metric", {"metric": "mae"}, {}),
    "space": ("space of knn", {"families": [Family("knn", {"n_neighbors": 4})]}, {}),
    "families": ("knn is missing", {"families": ["linear"]}, {}),
}


@pytest.fixture
def run(tmp_path):
    return cheap(run_dir=tmp_path / "run", max_trials=2).fit(X, y).run_dir_


def assert_refused(folder, reason, params=(), data=()):
    before = contents(folder)
    with pytest.raises(ValueError, match=reason):
        cheap(run_dir=folder, **dict(params)).fit(**{"X": X, "y": y} | dict(data))
    assert contents(folder) == before


@pytest.mark.parametrize("change", CHANGES)
def test_another_question_is_refused(run, change):
    reason, params, data = CHANGES[change]
    assert_refused(run, f"differs in its .*{reason}", params, data)


def test_the_same_data_in_other_dtypes_resumes(run):
    cheap(run_dir=run).fit(X.astype({"colour": object, "town": "string", "age": "Float64"}), list(y))
    assert finished_trials(run) == 3


def test_a_custom_metric_is_known_by_its_scores(tmp_path):
    def power(exponent):
        return make_scorer(lambda y, said: np.mean(abs(y - said) ** exponent), greater_is_better=False)

    cheap(run_dir=tmp_path, metric=power(1)).fit(X, y)
    assert_refused(tmp_path, "differs in its metric", {"metric": power(1.5)})
    assert len(cheap(run_dir=tmp_path, metric=power(1), max_trials=4).fit(X, y).leaderboard_) == 4


@pytest.mark.parametrize(("name", "reason"), [("thesis.tex", "thesis.tex"), ("run.json", "not from automl")])
def test_a_folder_of_the_users_own_is_refused(tmp_path, name, reason):
    (tmp_path / name).write_text("{}")
    assert_refused(tmp_path, reason)


def test_a_file_is_no_run_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match="cannot be written"):
        cheap(run_dir=tmp_path / "file").fit(X, y)


def test_a_newer_format_is_refused(run):
    (run / "run.json").write_text(json.dumps({"version": archive.VERSION + 1}))
    assert_refused(run, "Upgrade")


@pytest.mark.parametrize("name", ["journal.log", "folds.rows", "trials/0.oof"])
def test_a_damaged_file_is_named(run, name):
    (run / name).write_bytes(b"rot\n" + (run / name).read_bytes()[50:-50])
    assert_refused(run, f"{name} is .*damaged")


def test_a_pickle_in_the_folder_of_a_built_in_family_is_refused(run):
    for file in run.glob("trials/*.models"):
        bundle = archive.read(file, Bundle)
        folds = [replace(fold, predictor=Foreign(archive.Pickled.of(1), 0)) for fold in bundle.member.folds]
        archive.write(file, replace(bundle, member=replace(bundle.member, folds=folds)))
    with pytest.raises(ValueError, match="holds a pickle"):
        cheap(run_dir=run, max_trials=2, ensemble="best").fit(X, y)


def test_a_second_search_in_the_same_process_is_refused(tmp_path):
    refusals = []

    def intrude():
        if finished_trials(tmp_path) == 1 and not refusals:
            with pytest.raises(ValueError, match="in use") as refusal:
                cheap(run_dir=tmp_path).fit(X, y)
            refusals.append(refusal)

    cheap(run_dir=tmp_path, metric=hooked_metric(intrude)).fit(X, y)
    assert refusals
    assert finished_trials(tmp_path) == 3


def test_another_process_can_load_a_running_search_but_not_join_it(tmp_path, script):
    run = tmp_path / "run"
    search = script("""
        from tests.runs.support import X, cheap, y
        cheap(families=["linear"], max_trials=None, time_budget="1h", n_jobs=1, run_dir="run").fit(X, y)
    """)
    search.runs_until((run / "model.aens").exists)
    early = AutoEnsemble.load(run)
    assert early.score(X, y) > 0.3
    assert read_status(run).running
    with pytest.raises(ValueError, match="in use"):
        cheap(families=["linear"], run_dir=run).fit(X, y)
    search.runs_until(lambda: len(AutoEnsemble.load(run).leaderboard_) > len(early.leaderboard_))

    search.process.kill()
    search.wait()
    assert not read_status(run).running
    more = len(read_status(run).trials) + 1
    model = cheap(families=["linear"], time_budget="1h", max_trials=more, n_jobs=1, run_dir=run).fit(X, y)
    assert len(model.leaderboard_) == more


def test_optuna_reads_the_journal_and_may_write_to_it(run):
    study = optuna.load_study(
        study_name="knn", storage=JournalStorage(JournalFileBackend(f"{run}/journal.log"))
    )
    assert study.best_value == AutoEnsemble.load(run).leaderboard_.score.min()
    assert "n_neighbors" in study.best_params
    study.enqueue_trial({"n_neighbors": 3})
    assert len(cheap(run_dir=run).fit(X, y).leaderboard_) == 3
