import json
import os
import pickle
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import f1_score, make_scorer

import automl_ens
from automl_ens import AutoEnsemble
from automl_ens.base import archive
from tests.runs.corruption import places, unzipped, zipped
from tests.runs.support import X, cheap, y
from tests.stored.make import FOLDER, read_table

REGRESSION = FOLDER / "regression.aens"


def edited(path, folder, edit):
    document, arrays = unzipped(path)
    edit(document, arrays)
    (folder / "edited.aens").write_bytes(zipped(document, arrays))
    return folder / "edited.aens"


def test_a_file_holds_no_paths_no_rows_and_no_metric_code(tmp_path):
    def own_f1(truth, said):
        return f1_score(truth, said)

    model = cheap(metric=make_scorer(own_f1), run_dir=tmp_path / "run").fit(X, y > np.quantile(y, 0.85))
    model.save(tmp_path / "model.aens")
    shutil.rmtree(tmp_path / "run")
    loaded = AutoEnsemble.load((tmp_path / "model.aens").rename(tmp_path / "moved"))
    assert (loaded.metric_, loaded.cv_score_) == ("own_f1", model.cv_score_)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    text = json.dumps(unzipped(tmp_path / "moved")[0])
    assert not [word for word in (tmp_path.name, "Pickled", "Sample") if word in text]


def test_saving_keeps_a_private_file_private_and_a_pipe_a_pipe(tmp_path):
    model, private, pipe = AutoEnsemble.load(REGRESSION), tmp_path / ("x" * 250), tmp_path / "pipe"
    private.touch(0o600)
    model.save(private)
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(model.save, pipe)
        private.write_bytes(pipe.read_bytes())
        saving.result()
    assert pipe.is_fifo()
    assert AutoEnsemble.load(private).cv_score_ == model.cv_score_


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (REGRESSION.read_bytes()[:-100], "truncated"),
        (b"", "truncated"),
        (pickle.dumps("model"), "not an automl-ens file"),
        (zipped({"format": "other", "version": 1}, b""), "not an automl-ens file"),
        (zipped({"format": "automl-ens", "version": archive.VERSION + 1}, b""), "Upgrade"),
        (zipped({"format": "automl-ens", "version": 1, "content": {"@": "Popen"}}, b""), "damaged"),
        ((FOLDER / "run/trials/0.oof").read_bytes(), "holds a Candidate"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_model_is_refused(tmp_path, content, reason):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=reason):
        AutoEnsemble.load(tmp_path / "file")


def test_a_pickle_needs_permission(monkeypatch):
    monkeypatch.setattr(pickle, "loads", lambda *_: pytest.fail("the pickle was opened"))
    with pytest.raises(ValueError, match="allow_pickle=True"):
        AutoEnsemble.load(FOLDER / "own.aens")


def test_a_file_cannot_say_where_a_refit_sends_the_data(tmp_path):
    def edit(document, _):
        document["content"]["settings"]["items"].append(["cluster", "elsewhere"])

    with pytest.raises(ValueError, match="names a cluster"):
        AutoEnsemble.load(edited(REGRESSION, tmp_path, edit))


def test_a_file_that_unpacks_beyond_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(archive, "_BYTES_WORTH_CHECKING", 0)
    monkeypatch.setattr(archive, "free_memory", lambda: REGRESSION.stat().st_size)
    with pytest.raises(ValueError, match="too large"):
        AutoEnsemble.load(REGRESSION)


@pytest.mark.parametrize("name", ["roots", "outputs", "columns", "children", "sets"])
def test_every_index_of_a_tree_is_checked(tmp_path, name):
    def edit(document, arrays):
        trees = next(node for node, key in places(document) if key == "@" and node[key] == "Trees")
        arrays[trees[name]["offset"] + 1] = 255

    with pytest.raises(ValueError, match="a tree points outside"):
        AutoEnsemble.load(edited(REGRESSION, tmp_path, edit))


def test_seeded_corruptions_never_crash_or_hang(script):
    outcomes = json.loads(script("from tests.runs.corruption import main; main(300, '.')").succeeds())
    assert sum(outcomes.values()) == 300
    assert outcomes["damage_the_json: refused"]
    assert outcomes["damage_an_array: refused"]


def test_threads_can_share_a_model_from_its_first_prediction():
    table = read_table()
    parts = [table.iloc[start::8] for start in range(8)]
    expected = [AutoEnsemble.load(REGRESSION).predict(part) for part in parts]
    with ThreadPoolExecutor(8) as pool:
        for said, alone in zip(pool.map(AutoEnsemble.load(REGRESSION).predict, parts), expected, strict=True):
            assert_array_equal(said, alone)


def test_a_read_only_install_predicts_lightly_and_after_a_fork(script, tmp_path):
    # A file in the place of each cache folder stops even root from writing there.
    install = shutil.copytree(
        automl_ens.__path__[0], tmp_path / "automl_ens", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in install.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    output = script(
        f"""
        import multiprocessing, sys
        import pandas as pd
        import automl_ens

        table = pd.concat([pd.read_csv({str(FOLDER / "table.csv")!r})] * 20)
        names = ["regression.aens", "binary.aens", "ordered.aens", "rare_class.aens", "constant.aens", "run"]
        models = [automl_ens.AutoEnsemble.load(f"{FOLDER}/{{name}}") for name in names]

        def predictions():
            return [model.predict(table).tolist() for model in models]

        here = predictions()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply(predictions) == here
        print(automl_ens.__path__, sys.modules.keys() & {{"optuna", "lightgbm", "xgboost", "distributed"}})
        """,
        HOME="/dev/null",
        XDG_CACHE_HOME="/dev/null",
        NUMBA_CACHE_DIR="",
    ).succeeds()
    assert output.splitlines()[-1] == f"{[str(install)]} set()"
