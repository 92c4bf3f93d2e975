"""What runs inside a local worker process."""

import os
import signal
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from automl_ens.base.signals import STOP_SIGNALS

if TYPE_CHECKING:
    from automl_ens.learners.folds import FoldResult, Job, Workbench
    from automl_ens.workers import Failure

_SECONDS_BETWEEN_LOOKS = 0.3


def settle_in(parent: int) -> None:
    """Leave stopping to the parent, keep quiet, and end when the parent does."""
    from joblib.externals.loky import process_executor

    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    with open(os.devnull, "w") as nowhere:
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
    # Our cache is bounded, but loky would take it for a leak and replace the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()


def warm_up(learners: Collection[str]) -> None:
    """Import what the first trials need. LightGBM would import scikit-learn too, which doubles the wait."""
    import_module("automl_ens.learners.folds")
    if import_module("automl_ens.learners").OWN not in learners:  # it could be LightGBM's own estimator
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        with suppress(Exception):  # the parent says what is wrong
            import_module("lightgbm")
        del sys.modules["sklearn"]


def _follow(parent: int) -> None:
    import psutil

    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
    finally:
        with suppress(psutil.Error):
            for child in psutil.Process().children(recursive=True):  # a user's estimator may have some
                child.kill()
        os._exit(1)


@cache
def _workbench(path: Path, cache_bytes: float) -> "Workbench":
    import joblib

    from automl_ens.learners.folds import Workbench

    table, goal = joblib.load(path, mmap_mode="r")
    return Workbench(table, goal, cache_bytes)


def run_shared(path: Path, cache_bytes: float, job: "Job") -> "FoldResult | Failure":
    from automl_ens.workers.jobs import attempt

    return attempt(_workbench(path, cache_bytes), job)
