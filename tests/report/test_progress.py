"""What a fit prints: on a terminal, in a log file, in a notebook, and when nobody listens."""

import io
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest
import sklearn
from nbclient import NotebookClient

import search_spaces
from automl_ens import AutoEnsemble
from automl_ens.report.progress import Progress
from tests.report.models import MARKUP, TREES, fit, model
from tests.tables import mixed_table

ROOT = Path(__file__).parents[2]
FIT = """
from automl_ens import AutoEnsemble
from tests.tables import mixed_table
model = AutoEnsemble({}).fit(*mixed_table(rows=100))
"""
OUR_LINE = re.compile(
    r"(Task|Table|Trial \d+ \w+|Cross-validated \w+|Ensemble|Trials): .*| *\d+% \d+ trials?\b.*"
)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal or a broken pipe")


def start(params, **streams):
    return subprocess.Popen([sys.executable, "-c", FIT.format(params)], cwd=ROOT, **streams)


def on_screen(output):
    """The lines that remain, once each carriage return has let text overwrite text."""
    screen = []
    for line in output.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        screen.append(shown.rstrip())
    return [line for line in screen if line]


@posix_only
@pytest.mark.parametrize("size", [(24, 60), (0, 0)], ids=["narrow", "of unknown size"])
def test_a_terminal_gets_a_bar_that_leaves_no_trace(size):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, size)
    output = b""
    with start("max_trials=3, families=['linear'], verbose=2", stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with (
            open(screen, "rb", buffering=0) as reader,
            suppress(OSError),
        ):  # Linux ends a terminal with an error
            while chunk := reader.read(4096):
                output += chunk
    assert process.returncode == 0
    bars = re.findall(r"\r( *\d+%\|[^\r\n]*)", output.decode())
    assert any("best log_loss" in bar for bar in bars)
    assert max(map(len, bars)) <= (size[1] or 200)
    lines = on_screen(output.decode())
    assert len(lines) == 8
    assert all(map(OUR_LINE.fullmatch, lines)), lines


def test_a_log_of_a_whole_night_has_a_line_every_ten_minutes(capsys):
    with Progress(1, "rmse", 8 * 3600, None) as progress:
        progress.begin(
            model("regression")._result.model.target, model("regression")._result.model.schema, 300, 0, None
        )
        for second in range(8 * 3600 + 1):
            progress.update(second, second // 60, 1.5, None)
    lines = capsys.readouterr().err.split("\n")[2:-1]
    assert len(lines) == 48
    assert lines[23] == " 50% 240 trials, best rmse 1.5000, 4h00m left"


@pytest.mark.parametrize("verbose", [0, 1])
def test_no_library_is_heard(verbose, capfd, caplog):
    families = search_spaces.FAMILIES
    fitted = fit(
        *mixed_table(rows=60), families=list(families), max_trials=len(families), cv=2, verbose=verbose
    )
    out, err = capfd.readouterr()
    assert set(fitted.leaderboard_.family) == set(families)
    assert (out, caplog.text) == ("", "")
    assert bool(err) == bool(verbose)
    assert all(map(OUR_LINE.fullmatch, err.split("\n")[:-1])), err


def test_a_silent_fit_with_worker_processes_prints_nothing():
    params = "max_trials=20, families=['lightgbm', 'xgboost', 'linear'], cv=2, n_jobs=1, verbose=0"
    with start(params, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.communicate()[0] == b""
    assert process.returncode == 0


def test_the_summary_gives_the_score_and_the_members(capsys):
    fitted = fit(*mixed_table(), families=[TREES], max_trials=2, ensemble="mean", verbose=1)
    score, members, trials = capsys.readouterr().err.splitlines()[-3:]
    assert score.startswith(f"Cross-validated log_loss: {fitted.cv_score_:.5f} (best single model")
    assert members == "Ensemble: plain average of 2 models (lightgbm 100%)"
    assert trials.startswith("Trials: 2 complete, in ")


@pytest.mark.parametrize("absent", [False, True], ids=["closed", "absent"])
def test_a_fit_needs_no_stderr(absent, monkeypatch):
    closed = io.StringIO()
    closed.close()
    monkeypatch.setattr(sys, "stderr", None if absent else closed)
    assert len(fit(*mixed_table(), verbose=2).leaderboard_) == 1


@posix_only
def test_a_fit_outlives_the_reader_of_its_pipe(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with start("max_trials=2, families=['linear']", stderr=subprocess.PIPE) as process:
        process.stderr.close()
    assert process.returncode == 0


def test_a_notebook_gets_a_bar_and_then_a_summary():
    cell = nbformat.v4.new_code_cell(FIT.format("max_trials=2, families=['linear'], verbose=2") + "model")
    NotebookClient(nbformat.v4.new_notebook(cells=[cell]), resources={"metadata": {"path": ROOT}}).execute()
    *streams, result = cell.outputs
    assert {stream.name for stream in streams} == {"stdout"}, [s.text for s in streams if s.name != "stdout"]
    printed = "".join(stream.text for stream in streams)
    assert re.search(r"\r *\d+%\|.*best log_loss", printed)
    assert all(map(OUR_LINE.fullmatch, on_screen(printed))), printed
    assert "cross-validated log_loss" in result.data["text/html"]


def test_both_of_scikit_learns_displays_show_the_summary():
    fitted = model("unusual_names")
    html = fitted._repr_html_()
    assert html == fitted._repr_mimebundle_()["text/html"]
    assert f"{fitted.cv_score_:.5f}" in html
    assert MARKUP not in html
    assert "&lt;script&gt;" in html
    with sklearn.config_context(display="text"):
        assert list(fitted._repr_mimebundle_()) == ["text/plain"]


def test_an_unfitted_model_shows_scikit_learns_diagram():
    assert AutoEnsemble()._repr_html_().count("sk-estimator") > 0
