"""The report, as a real browser shows it."""

import shutil
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from sklearn.metrics import confusion_matrix, precision_score, recall_score, roc_auc_score

from automl_ens import AutoEnsemble
from tests.report.models import FORMULA, LONG, MAKERS, MARKUP, SCRIPTS, fit, model
from tests.tables import mixed_table

SECTIONS = [
    "score",
    "ensemble",
    "leaderboard",
    "time",
    "parameters",
    "curves",
    "importances",
    "mistakes",
    "columns",
    "failures",
]
# What some sections must say: their subject, or why it cannot be shown.
WORDS = {
    "kind": {"section": "words"},
    "binary": {
        "parameters": "lightgbm: num_leaves",
        "curves": "rounds or steps",
        "mistakes": "Calibration",
        "importances": "Permutation importance: how much the log loss rises",
    },
    "regression": {"time": "needs two trials", "mistakes": "Residuals"},
    "many_classes": {"mistakes": "The 271 rarest classes"},
    "many_columns": {"importances": "most promising columns"},
    "many_trials": {"leaderboard": "the first 300", "failures": "10 more errors"},
    "failed_trial": {"failures": "max_depth"},
    "time_ordered": {"importances": "split gains, which favour"},
    "own_pipeline": {"importances": "your own pipeline"},
    "constant": {"score": "not clearly better than the naive baseline"},
    "refitted": {"mistakes": "no out-of-fold rows"},
    "compact": {"score": "before they were trained again"},
}
PHONE = {"width": 360, "height": 740}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        # The page's own policy is lifted, so that it cannot hide a request or a script.
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched.new_context(viewport=PHONE, bypass_csp=True, offline=True)


@pytest.fixture
def show(browser, tmp_path):
    """Open a model's report, with everything unfolded. Any request, error or dialog fails the test."""
    page, path, trouble = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda happening: trouble.append(happening))

    def show(fitted, X_test=None):
        fitted.report(path, X_test)
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        return page

    yield show
    page.close()
    assert trouble == []


def cells(page, table):
    return page.locator(f"{table} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.split('\\n')[0]))"
    )


@pytest.mark.parametrize("kind", MAKERS)
def test_every_kind_of_model_gets_every_section_on_a_phone(show, kind):
    page = show(model(kind))
    sections = page.locator("section").evaluate_all("all => all.map(s => [s.id, s.children.length])")
    assert [name for name, parts in sections if parts > 1] == SECTIONS
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.locator("script, img, iframe").count() == 0
    assert not {"nan", "nan%", "inf"} & set(page.inner_text("main").split())
    for section, words in WORDS.get(kind, {}).items():
        assert words in page.inner_text(f"#{section}")


def test_the_scores_and_weights_are_the_models(show):
    fitted = model("binary")
    page, board = show(fitted), fitted.leaderboard_
    scores = [float(text) for text in page.locator(".figure b").all_inner_texts()]
    assert scores == pytest.approx([fitted.cv_score_, board.score[0], 0.5], abs=1e-5)
    names = [f"{row.family}_{row.trial}" for row in board.itertuples()]
    assert [row[0] for row in cells(page, ".leaderboard")] == names
    weights = {name: f"{weight:.0%}" for name, weight in zip(names, board.weight, strict=True) if weight}
    assert {row[0]: row[2] for row in cells(page, ".members")} == weights
    assert f"AUC {roc_auc_score(mixed_table()[1], fitted.oof_predictions_[:, 1]):.3f}" in page.content()


def test_the_class_tables_agree_with_scikit_learn(show):
    X, y = mixed_table("multiclass")
    weights = np.arange(len(y)) % 4
    fitted = fit(X, y, weights)
    page, said = show(fitted), fitted.oof_predictions_.argmax(axis=1)
    matrix = confusion_matrix(y, said, sample_weight=weights / weights[weights > 0].mean())
    assert np.array(cells(page, ".confusion"), float)[:, 1:] == pytest.approx(matrix, abs=0.501)
    for place, measure in ((2, precision_score), (3, recall_score)):
        shown = [float(row[place].rstrip("%")) for row in cells(page, ".classes")]
        assert shown == pytest.approx(100 * measure(y, said, average=None, sample_weight=weights), abs=0.051)


def test_users_text_stays_text(show):
    page = show(model("unusual_names"))
    assert [row[0] for row in cells(page, ".columns")][:4] == [MARKUP, FORMULA, SCRIPTS, LONG]
    assert {row[0] for row in cells(page, ".classes")} == {MARKUP, FORMULA + SCRIPTS, LONG}
    assert f"{FORMULA} <b>{SCRIPTS}" in page.locator("#time svg text").all_text_contents()


def test_the_warnings_come_first(show):
    X, y = mixed_table()
    X = X.assign(answer=y, noise=X.noise.mask(X.index < 30, -999))
    test = mixed_table(seed=1)[0].assign(answer=y, age=lambda table: table.age + 30)
    warnings = show(fit(X, y), test).inner_text("#score #warnings")
    assert "'answer'" in warnings
    assert "-999" in warnings
    assert "age: its values are higher than in training" in warnings


def test_a_test_table_like_training_gets_no_warning(show):
    page = show(model("binary"), mixed_table(seed=1)[0])
    assert page.locator(".warning").count() == 0
    assert "No column of the test table differs" in page.inner_text("#warnings")


def test_a_loaded_model_says_what_it_lacks(show, tmp_path):
    model("binary").save(tmp_path / "model.aens")
    page = show(AutoEnsemble.load(tmp_path / "model.aens"), mixed_table(seed=1)[0])
    assert "was not compared" in page.inner_text("#warnings")
    assert "split gains" in page.inner_text("#importances")
    assert "ROC curve" in page.inner_text("#mistakes")


def test_thousands_of_trials_make_a_small_file(tmp_path):
    model("many_trials").report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 1_500_000


def test_the_users_matplotlib_settings_neither_apply_nor_change(tmp_path):
    model("regression").report(tmp_path / "plain.html")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        before = matplotlib.rcParams.copy()
        model("regression").report(tmp_path / "styled.html")
        assert dict.items(matplotlib.rcParams) == dict.items(before)
    assert (tmp_path / "styled.html").read_bytes() == (tmp_path / "plain.html").read_bytes()


def test_a_report_is_silent_and_needs_no_pyplot(tmp_path):
    model("unusual_names").save(tmp_path / "model.aens")
    code = """import sys, automl_ens
automl_ens.AutoEnsemble.load("model.aens").report("report.html")
assert "matplotlib.pyplot" not in sys.modules"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_test_table_that_lacks_a_column_is_refused_and_the_old_report_stays(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(ValueError, match="age"):
        model("binary").report(path, mixed_table()[0].drop(columns="age"))
    assert path.read_text() == "old"
