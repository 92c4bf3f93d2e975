"""Files written by earlier releases, other library versions and other machines."""

import json
import pkgutil
import re
import shutil
import zipfile
from importlib import import_module

import pytest
from numpy.testing import assert_allclose

import automl_ens
from automl_ens import AutoEnsemble
from automl_ens.base import archive
from tests.stored.make import FOLDER, RUN, answers, fit, read_table

TABLE = read_table()
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_it_predicts_as_it_did(name):
    model = AutoEnsemble.load(FOLDER / name, allow_pickle=name == "own.aens")
    for method, said in answers(model, TABLE).items():
        if method == "predict" and model.task_ != "regression":
            assert said == EXPECTED[name][method]
        else:
            assert_allclose(said, EXPECTED[name][method], rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("name", EXPECTED)
def test_its_findings_open_too(name):
    model = AutoEnsemble.load(FOLDER / name, allow_pickle=name == "own.aens")
    assert len(model.leaderboard_) == sum(len(study.trials) for study in model.studies_.values())
    assert len(model.oof_predictions_) == len(TABLE)
    assert len(model.columns_) == len(model.feature_importances_)


def test_the_run_folder_resumes(tmp_path):
    run = shutil.copytree(FOLDER / "run", tmp_path / "run")
    earlier = AutoEnsemble.load(run).leaderboard_.score
    resumed = fit(TABLE, *RUN, max_trials=4, run_dir=run)
    assert len(resumed.leaderboard_) == 4
    assert set(earlier) < set(resumed.leaderboard_.score)
    assert resumed.score(TABLE, TABLE.price) > 0


def test_between_them_the_files_hold_every_stored_class():
    for module in pkgutil.walk_packages(automl_ens.__path__, "automl_ens."):
        if module.name.split(".")[1] not in ("__main__", "cli", "report", "workers"):
            import_module(module.name)
    held = set()
    for file in filter(zipfile.is_zipfile, FOLDER.rglob("*")):
        with zipfile.ZipFile(file) as opened:
            held |= set(re.findall(r'"@": "(\w+)"', opened.read("content.json").decode()))
    assert not archive._STORED.keys() - held
