"""The `python` blocks of each page run, in order and in one namespace.

A block that cannot run here, because it needs a remote cluster for example, is fenced as `py`.
"""

import re
import textwrap
from functools import wraps
from pathlib import Path
from unittest import mock

import pytest

from automl_ens import AutoEnsemble
from tests.tables import mixed_table

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^( *)```python[ \t]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]
TRIALS_FOR_A_BUDGET, MOST_TRIALS = 2, 8


@pytest.fixture(autouse=True)
def small_budgets(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    # LightGBM's own estimator asks joblib for the cores, and its threads crawl on a busy machine.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    real_fit = AutoEnsemble.fit

    @wraps(real_fit)
    def fit(self, *args, **kwargs):
        self._settings()  # a budget that the product would refuse must not be hidden
        trials = min(self.max_trials or TRIALS_FOR_A_BUDGET, MOST_TRIALS)
        with mock.patch.multiple(self, time_budget=None, max_trials=trials):
            return real_fit(self, *args, **kwargs)

    monkeypatch.setattr(AutoEnsemble, "fit", fit)


def run_blocks(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the page's own line.
        code = "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        exec(compile(code, page, "exec"), namespace)
    return namespace


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page):
    run_blocks(page)


def test_a_broken_block_fails_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nx = 0\n```\n```py\nskipped\n```\n- item\n  ```python\n  1 / x\n  ```\n")
    with pytest.raises(ZeroDivisionError) as failure:
        run_blocks(page)
    assert failure.traceback[-1].lineno + 1 == 9


def test_a_budget_becomes_a_couple_of_trials():
    model = AutoEnsemble(time_budget="8h", families=["linear"], verbose=0).fit(*mixed_table(rows=60))
    assert len(model.leaderboard_) == TRIALS_FOR_A_BUDGET
    assert model.time_budget == "8h"
