"""The commands from end to end, on tables whose answers a linear model finds."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import automl_ens
from automl_ens import AutoEnsemble
from automl_ens.cli import main
from automl_ens.cli.tables import reader
from automl_ens.report.wording import number
from automl_ens.search.run_folder import read_status
from tests.cli.targets import amount, labelled

FILES = "train.csv --test test.csv --sample sample.csv"
QUICK = "--max-trials 1 --families linear --folds 3"
PROGRAM = [sys.executable, "-m", "automl_ens"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(automl_ens.__file__).parents[1])}


def run(line, code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def fit(flags=""):
    run(f"fit {FILES} {QUICK} {flags}")
    return read("submission.csv")


def read(name):
    return pd.read_csv(name, dtype=str, na_filter=False).set_index("id")


def test_labels_and_ids_are_written_as_they_came_in_the_order_of_the_sample(competition):
    withheld = competition(
        {"y": labelled("NA", "None", "=1+1")}, {"y": ["NA"]}, ids=lambda row: f"{9 * 10**18 + row}"
    )
    submission = fit()
    assert submission.index.tolist() == withheld.index[::-1].tolist()
    assert set(submission.y) == {"NA", "None", "=1+1"}
    assert (submission.y == withheld.y[::-1]).mean() > 0.85


def test_one_probability_is_that_of_the_positive_class(competition):
    withheld = competition({"y": labelled("no", "Yes")}, {"y": [0, 1]}, ids="{:04}_01".format)
    said = fit("--metric roc_auc").y.astype(float)[withheld.index]
    assert said.nunique() > 20
    assert said[withheld.y == "Yes"].mean() > 0.8 > 0.2 > said[withheld.y == "no"].mean()


def test_class_columns_hold_their_own_class(competition):
    columns = {f"Status_{label}": [0.33] for label in ("D", "C", "CL")}
    withheld = competition({"Status": labelled("CL", "D", "C")}, columns)
    said = fit().astype(float)
    assert list(said) == list(columns)
    np.testing.assert_allclose(said.sum(axis=1), 1)
    assert (said.idxmax(axis=1)[withheld.index] == "Status_" + withheld.Status).mean() > 0.85


def test_map_at_k_writes_the_likeliest_labels_first(competition):
    withheld = competition({"y": labelled("b", "c", "a")}, {"y": ["a"]})
    ranks = fit("--metric map@2").y[withheld.index].str.split(expand=True)
    assert ranks.shape[1] == 2
    assert (ranks[0] != ranks[1]).all()
    assert (ranks[0] == withheld.y).mean() > 0.85


def test_a_date_id_is_written_back_and_is_a_feature(competition):
    days = pd.date_range("2024-01-01", periods=150).strftime("%d.%m.%Y")
    shuffled = np.random.default_rng(0).permutation(150)
    withheld = competition({"y": lambda table: shuffled / 2}, {"y": [0]}, ids=lambda row: days[shuffled[row]])
    np.testing.assert_allclose(fit().y.astype(float)[withheld.index], withheld.y, atol=5)


def test_files_as_a_spreadsheet_saves_them_give_the_same_submission(competition):
    competition({"y": amount, "later": amount}, {"y": [0.5]})
    clean = fit("--run-dir clean")
    for name in ("train.csv", "test.csv", "sample.csv"):
        text = Path(name).read_text().replace(",", ";").replace(".", ",")
        Path(name).write_text(f"Export of May\n\n{text};;\n", "utf-8-sig", newline="\r\n")
    pd.testing.assert_frame_equal(fit("--run-dir saved"), clean)


def test_several_targets_share_one_budget(competition):
    withheld = competition({"a": amount, "b": labelled("low", "high")}, {"b": ["low"], "a": [0]})
    said = fit("--max-trials 4 --run-dir run --oof oof.csv")
    assert list(said) == ["b", "a"]
    np.testing.assert_allclose(said.a.astype(float)[withheld.index], withheld.a, atol=5)
    assert (said.b[withheld.index] == withheld.b).mean() > 0.85
    assert [len(read_status(folder).trials) for folder in ("run/1-b", "run/2-a")] == [2, 2]
    assert list(read("oof.csv")) == ["fold_b", "b", "fold_a", "a"]
    run("predict run test.csv --out again.csv")
    pd.testing.assert_frame_equal(read("again.csv")[::-1], said)
    assert run("status run").stdout.count("finished") == 2


def test_the_same_command_goes_on_and_another_does_not_collide(competition):
    competition({"y": amount}, {"y": [0]})
    fit()
    [folder] = Path("automl-ens-runs").iterdir()
    assert folder.name.startswith("train-y-rmse-")
    assert {"model.aens", "report.html"} <= {path.name for path in folder.iterdir()}
    fit("--max-trials 2")
    assert len(read_status(folder).trials) == 2
    fit("--seed 1")
    run(f"fit {FILES} --max-trials 1 --families knn --folds 3")
    assert len(list(folder.parent.iterdir())) == 3


def test_out_of_fold_predictions_keep_groups_together_and_leave_out_extra_rows(competition, edit):
    competition({"y": amount}, {"y": [0]})
    edit("train.csv", lambda train: train.assign(shop=train.id.str[:2], w="2"))
    Path("extra.csv").write_text("x,y\n1,110\n2,120\n")
    fit("--group shop --weight w --extra extra.csv --oof oof.csv --run-dir run")
    oof, train = read("oof.csv"), read("train.csv")
    assert oof.index.tolist() == train.index.tolist()
    assert set(oof.fold) == {"0", "1", "2"}
    assert (oof.fold.groupby(train.shop).nunique() == 1).all()
    np.testing.assert_allclose(oof.y.astype(float), train.y.astype(float), atol=5)
    assert all({120, 121} <= set(learned) for learned, _ in AutoEnsemble.load("run").folds_)


def test_time_order_leaves_the_earliest_rows_unscored(competition, edit):
    competition({"y": amount}, {"y": [0]})
    edit("train.csv", lambda train: train.assign(day=pd.date_range("2024-01-01", periods=120)))
    fit("--time-column Day --oof oof.csv --type colour=drop --run-dir run")
    assert read("oof.csv").fold.tolist() == np.repeat(["", "0", "1", "2"], 30).tolist()
    assert AutoEnsemble.load("run").columns_.type["colour"] == "drop"


def test_predict_in_batches_repeats_the_submission(competition, monkeypatch):
    competition({"y": labelled("01", "02")}, {"y": ["01"]})
    submission = fit("--run-dir run --write labels")
    monkeypatch.setattr(reader, "BATCH_CELLS", 21)
    Path("piped.csv").write_text(run("predict run/model.aens test.csv").stdout)
    pd.testing.assert_frame_equal(read("piped.csv")[::-1], submission)
    run("predict run test.csv --write probabilities --out chances.csv")
    assert ((read("chances.csv").y.astype(float) > 0.5)[::-1] == (submission.y == "02")).mean() > 0.9
    Path("none.csv").write_text("id,x,colour\n")
    assert run("predict run none.csv").stdout == "id,y\n"


@pytest.mark.filterwarnings("ignore:.*almost perfectly")
def test_predict_and_report_take_a_model_from_python(competition):
    competition({"y": amount})
    train, test = pd.read_csv("train.csv", na_filter=False), pd.read_csv("test.csv", na_filter=False)
    model = AutoEnsemble(max_trials=1, families=["linear"], verbose=0).fit(train.drop(columns="y"), train.y)
    model.save("model.aens")
    run("predict model.aens test.csv --out out.csv")
    np.testing.assert_allclose(read("out.csv").prediction.astype(float), model.predict(test))
    run("report model.aens --test test.csv")
    assert "colour" in Path("model.html").read_text("utf-8")
    test.drop(columns="x").to_csv("test.csv", index=False)
    assert "test.csv lacks 'x'" in run("predict model.aens test.csv", 2).stderr
    assert "overwrite an input" in run("predict model.aens test.csv --out model.aens", 2).stderr


def test_status_and_report_of_a_run(competition, edit):
    competition({"y": amount}, {"y": [0]})
    for name in ("train.csv", "test.csv"):
        edit(name, lambda table: table.rename(columns={"x": "<script>x"}))
    assert run(f"fit {FILES} {QUICK} --run-dir run --out run/out.csv --quiet").stdout == ""
    status = run("status run").stdout
    assert "run: finished" in status
    assert f"rmse {number(AutoEnsemble.load('run').cv_score_)}" in status
    run("report run --out page.html")
    page = Path("page.html").read_text("utf-8")
    assert "&lt;script&gt;x" in page
    assert "<script>x" not in page


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv --target y", "Cannot read absent.csv: No such file"),
        ("fit train.csv", "Name the target with --target"),
        ("fit train.csv --sample sample.csv", "--sample needs --test"),
        (f"fit {FILES} --out sample.csv", "would overwrite an input"),
        (f"fit {FILES} --oof no/oof.csv", "there is no folder"),
        (f"fit {FILES} --time soon", "'soon'. Use seconds"),
        (f"fit {FILES} --tiem 1m", "--time"),
        (f"fit {FILES} --type x", "as in zip=category"),
        (f"fit {FILES} --families linaer", "Did you mean 'linear'"),
        (f"fit {FILES} --run-dir .", "holds other files"),
        (f"fit {FILES} --encoding klingon", "'klingon'"),
        ("predict absent test.csv", "no run folder or model file absent"),
        ("predict train.csv test.csv", "train.csv"),
        ("status .", "not a run folder"),
    ],
)
def test_bad_input_is_one_line_and_exit_code_2_and_changes_nothing(competition, line, cause):
    competition({"y": amount}, {"y": [0]})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line, 2)
    [message] = result.stderr.splitlines()
    assert cause in message
    assert result.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_help_imports_nothing_heavy():
    line = [sys.executable, "-X", "importtime", *PROGRAM[1:], "fit", "--help"]
    shown = subprocess.run(line, capture_output=True, text=True, env=ENVIRONMENT, check=True)
    assert "automl-ens fit train.csv --test test.csv" in shown.stdout
    assert not [name for name in ("numpy", "pandas", "pyarrow", "sklearn") if name in shown.stderr]
    assert run("--version").stdout == f"automl-ens {automl_ens.__version__}\n"


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_an_interrupted_command_still_writes_its_submission(competition):
    withheld = competition({"y": amount}, {"y": [0]})
    line = [*PROGRAM, *f"fit {FILES} --time 1h --families linear --jobs 1 --run-dir run --verbose".split()]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        try:
            next(message for message in process.stderr if message.startswith("Trial"))
            assert "run: running" in run("status run").stdout
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
    assert process.returncode == 130
    np.testing.assert_allclose(read("submission.csv").y.astype(float)[withheld.index], withheld.y, atol=5)
    assert "run: stopped" in run("status run").stdout
