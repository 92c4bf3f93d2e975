"""Small searches, in this process and in others."""

import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import psutil
from sklearn.metrics import make_scorer, mean_absolute_error

from automl_ens import AutoEnsemble
from tests.tables import mixed_table

ROOT = Path(__file__).parents[2]
PATIENCE = 180  # seconds; only a fault takes this long, however busy the machine
X, y = mixed_table("regression", rows=120)


def cheap(**params):
    """With up to 18 trials it needs no worker process."""
    return AutoEnsemble(**{"families": ["knn"], "max_trials": 3, "cv": 2, "verbose": 0} | params)


def hooked_metric(hook):
    """A metric that calls `hook` whenever the search scores something: a way to act in mid-search."""

    def error(truth, said):
        hook()
        return mean_absolute_error(truth, said)

    return make_scorer(error, greater_is_better=False)


def finished_trials(folder, run="."):
    """Counted in the journal's text, so it does not disturb the search. `run` may be a pattern."""
    return sum(file.read_bytes().count(b'"record"') for file in Path(folder).glob(f"{run}/journal.log"))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def environment(**changes):
    return os.environ | {"PYTHONPATH": str(ROOT)} | changes


class Script:
    """A file with no `__main__` guard, run in a session of its own, as a shell would."""

    def __init__(self, code, path, **variables):
        path.write_text(textwrap.dedent(code))
        self._log = path.with_suffix(".log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, path],
                cwd=path.parent,
                env=environment(**variables),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def output(self):
        return self._log.read_text()

    def runs_until(self, condition):
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert self.process.poll() is None, self.output

    def signal_all(self, number):
        os.killpg(self.process.pid, number)

    def wait(self):
        """The exit code, once no process of the session is left."""
        code = self.process.wait(PATIENCE)
        wait_until(lambda: not self.processes())
        return code

    def succeeds(self):
        assert self.wait() == 0, self.output
        return self.output

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                if os.getsid(process.pid) == self.process.pid and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def end(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        self.process.wait()
