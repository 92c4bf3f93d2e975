"""A temporary folder that does not outlive its run for long, even if the run is killed."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = "automl-ens-scratch-"
_LOCK = "lock"
_SECONDS_TO_TAKE_THE_LOCK = 600


@contextmanager
def scratch_folder() -> Iterator[Path]:
    _sweep()
    path = Path(tempfile.mkdtemp(prefix=_PREFIX))
    try:
        with FileLock(path / _LOCK):
            yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def _sweep() -> None:
    """Remove the folders whose owners are gone: the system frees a lock when its process dies."""
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # it is in use, or another user's
            if not path.is_symlink() and not _is_being_made(path):
                with FileLock(path / _LOCK, blocking=False):
                    pass
                shutil.rmtree(path)


def _is_being_made(path: Path) -> bool:
    """An owner puts nothing in its folder before it holds the lock."""
    is_empty = all(entry.name == _LOCK for entry in path.iterdir())
    return is_empty and time.time() - path.stat().st_mtime < _SECONDS_TO_TAKE_THE_LOCK
