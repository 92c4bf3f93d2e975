"""Kill a search or one of its workers with SIGKILL at random moments, resume, and count what is lost."""

import argparse
import multiprocessing
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from generated import generated

from automl_ens import AutoEnsemble
from automl_ens.search.run_folder import read_status

X, y = generated(300, columns=8, classes=0)
SECONDS_TO_START, SECONDS_TO_VANISH = 1.0, 30.0
# Launches are forked from a process that has imported the libraries, which saves most of their cost.
LAUNCHER = multiprocessing.get_context("forkserver")
LAUNCHER.set_forkserver_preload(["automl_ens.estimator", "automl_ens.fitting.fit"])


def search(run: Path, trials: int, **params: int) -> AutoEnsemble:
    return AutoEnsemble(families=["knn"], max_trials=trials, cv=3, run_dir=run, **params).fit(X, y)


def launched(run: Path, trials: int, n_jobs: int) -> None:
    os.setsid()
    os.dup2(os.open(run.with_suffix(".log"), os.O_WRONLY), sys.stderr.fileno())
    tempfile.tempdir = str(run.parent)
    search(run, trials, n_jobs=n_jobs, verbose=2)


class Launch:
    """One call of the search, in a session of its own so that all of its processes can be found."""

    def __init__(self, run: Path, trials: int, n_jobs: int) -> None:
        self._log = run.with_suffix(".log")
        self._log.write_text("")
        self.parent = LAUNCHER.Process(target=launched, args=(run, trials, n_jobs))
        self.parent.start()

    def announced(self) -> set[int]:
        """The trials that it has told its user are over."""
        return set(map(int, re.findall(r"^Trial (\d+) ", self._log.read_text(), re.MULTILINE)))

    def goes_on_for(self, trials: int, seconds: float) -> bool:
        wanted = len(self.announced()) + trials
        wait_until(lambda: len(self.announced()) >= wanted or not self.parent.is_alive())
        time.sleep(seconds)
        if self.parent.exitcode:
            sys.exit(self._log.read_text())
        return self.parent.is_alive()

    def processes(self, named: str = "") -> list[psutil.Process]:
        found = []
        for process in psutil.process_iter():
            with suppress(OSError, psutil.Error):
                is_ours = os.getsid(process.pid) == self.parent.pid
                if is_ours and process.status() != "zombie" and named in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill_a_worker(self, chance: random.Random) -> bool:
        with suppress(IndexError, psutil.Error):
            chance.choice(self.processes("LokyProcess")).kill()
            return True
        return False

    def end(self) -> int:
        """Gives how many processes outlived the parent."""
        self.parent.kill()
        self.parent.join()
        wait_until(lambda: not self.processes(), SECONDS_TO_VANISH)
        for process in (left := self.processes()):
            process.kill()
        return len(left)


def wait_until(condition: Callable[[], bool], seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)


def strike(launch: Launch, chance: random.Random, tally: Counter[str], kills: int) -> None:
    """At most one worker per launch: a fold that loses two is meant to fail."""
    if not kills:
        launch.goes_on_for(sys.maxsize, 0)
    elif chance.random() < 0.15:
        tally["parents killed"] += launch.goes_on_for(0, chance.uniform(0, SECONDS_TO_START))
    else:
        if kills > 1 and launch.goes_on_for(1, chance.uniform(0, 0.1)):
            tally["workers killed"] += launch.kill_a_worker(chance)
        tally["parents killed"] += launch.goes_on_for(chance.randint(1, 3), chance.uniform(0, 0.1))


def broken_run(run: Path, trials: int, kills: int, chance: random.Random, tally: Counter[str]) -> None:
    """Resume until the search is over. What a trial records, its end time too, must never change."""
    known: set[str] = set()
    finished = False
    while not finished:
        launch = Launch(run, trials, n_jobs=chance.choice([1, 2]))
        try:
            strike(launch, chance, tally, kills - tally["parents killed"] - tally["workers killed"])
        finally:
            tally["processes left behind"] += launch.end()
        finished = launch.parent.exitcode == 0
        recorded = read_status(run).trials if (run / "run.json").exists() else []
        numbers = {trial.number for trial in recorded}
        tally["trials lost"] += len(launch.announced() - numbers) + len(known - set(map(repr, recorded)))
        tally["trials run twice"] += len(recorded) - len(numbers)
        known = set(map(repr, recorded))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--trials", type=int, default=120)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance, tally = random.Random(args.seed), Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        unbroken = search(Path(folder, "unbroken"), args.trials, verbose=0).predict(X)
        while tally["parents killed"] + tally["workers killed"] < args.kills:
            tally["searches"] += 1
            broken_run(run := Path(folder, str(tally["searches"])), args.trials, args.kills, chance, tally)
            tally["models unlike the unbroken"] += not np.array_equal(
                AutoEnsemble.load(run).predict(X), unbroken
            )
        tally["tables left in scratch"] = len(list(Path(folder).glob("*/table.joblib")))
    for name, count in tally.items():
        print(f"{name}: {count}")


if __name__ == "__main__":
    main()
