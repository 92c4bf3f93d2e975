"""Every example runs as a user would run it, on a small budget."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
# A cluster's workers must load their libraries before they can finish a trial.
BUDGETS = {"dask_cluster": "4s"}


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.stem)
def test_example_runs(script, tmp_path):
    done = subprocess.run(
        [sys.executable, script, BUDGETS.get(script.stem, "1s")],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "Cross-validated" in done.stderr
    assert "Traceback" not in done.stderr
    assert done.stdout.strip()
