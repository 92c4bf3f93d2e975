"""A temporary folder that does not outlive its run for long, even if the run is killed."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "automl-ens-scratch-"
_LOCK, _MARK = "lock", "locked"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _sweep()
    path = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with FileLock(path / _LOCK):
            (path / _MARK).touch()  # until now, a sweep could have taken the folder for abandoned
            yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def _sweep() -> None:
    """Remove the folders whose owners are gone: the system frees a lock when its process dies."""
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if (path / _MARK).exists():
                with FileLock(path / _LOCK, blocking=False):
                    pass
                shutil.rmtree(path)
