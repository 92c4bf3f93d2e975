"""The cores and memory that this process may use, within any container's or batch job's quota."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import joblib
import psutil
from threadpoolctl import ThreadpoolController

# The folder, the limit, the usage, and the part of the usage that the kernel can take back.
_CGROUP_FILES = [
    ("sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"),
    ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
]


def usable_cores(n_jobs: int | None) -> int:
    """`n_jobs` as in scikit-learn (-1 is all, -2 all but one), capped by the quota."""
    cores = joblib.cpu_count()
    wanted = 1 if n_jobs is None else n_jobs
    return max(1, min(cores, wanted if wanted > 0 else cores + 1 + wanted))


def free_memory(root: Path = Path("/")) -> int:
    """Bytes that can still be allocated."""
    return min([psutil.virtual_memory().available, *_quota_headroom(root)])


def _quota_headroom(root: Path) -> Iterator[int]:
    groups = {Path()}
    with suppress(OSError):  # only Linux has these files
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            group = Path(line.split(":", 2)[2].lstrip("/"))
            groups |= {group, *group.parents}
    for mount, limit, usage, reclaimable in _CGROUP_FILES:
        for folder in (root / mount / group for group in groups):
            with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                counters = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                yield room + int(counters.get(reclaimable, 0))


def format_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (SciPy brings a BLAS of its own, which must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


class _SharedSetting:
    """A process-wide setting that several threads can hold at once: the last to leave restores it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore = ExitStack()

    @contextmanager
    def held(self, setting: Callable[[], AbstractContextManager[object]]) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._restore.enter_context(setting())
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


_blas_limit, _warning_filter = _SharedSetting(), _SharedSetting()


def blas_threads(threads: int) -> AbstractContextManager[None]:
    return _blas_limit.held(lambda: _blas().limit(limits=threads))


def no_warnings() -> AbstractContextManager[None]:
    return _warning_filter.held(lambda: warnings.catch_warnings(action="ignore"))
