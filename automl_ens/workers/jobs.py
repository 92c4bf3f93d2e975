"""What every kind of worker does: load the libraries, and run a job without letting it raise."""

import pickle
import traceback
from collections.abc import Collection
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from automl_ens.workers import Failure

if TYPE_CHECKING:
    from automl_ens.learners.folds import FoldResult, Job, Workbench

CACHE_BYTES = 300e6  # of views, for one worker
_NATIVE_LIBRARIES = ("lightgbm", "xgboost")


def load_libraries(learners: Collection[str]) -> None:
    """Import what is slow to import before any job's clock runs, and refuse if it cannot load."""
    import_module("automl_ens.learners.folds")
    for name in _NATIVE_LIBRARIES:
        if name in learners:
            try:
                import_module(name)
            except Exception as error:  # each library wraps the loader's error in its own
                raise ValueError(
                    f"{name} cannot load ({error}). It needs an OpenMP runtime: "
                    "`apt-get install libgomp1` on Debian or Ubuntu, `brew install libomp` on macOS. "
                    f"If {name} itself is absent: `pip install {name}`."
                ) from None


def attempt(workbench: "Workbench", job: "Job") -> "FoldResult | Failure":
    try:
        return workbench.run(job)
    except (Exception, SystemExit) as error:  # the trial boundary: whatever a learner raises is recorded
        where = "".join(traceback.format_tb(error.__traceback__)[-4:])
        cause = _portable(error)
        cause.add_note(f"Raised in a trial, at:\n{where}")
        return Failure(cause)


def _portable(error: BaseException) -> Exception:
    """An error that can travel to the caller, and be raised there."""
    with suppress(Exception):
        if isinstance(error, Exception):
            return pickle.loads(pickle.dumps(error))
    return RuntimeError(f"{type(error).__name__}: {error}")
