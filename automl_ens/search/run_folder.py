"""Where a search keeps what it has done. Starting is resuming an empty folder."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from filelock import FileLock, Timeout

from automl_ens.base import archive
from automl_ens.base.files import PARTIAL_SUFFIX, replacing
from automl_ens.model.file import MODEL_NAME
from automl_ens.model.findings import COMPLETE, Trial
from automl_ens.model.members import Bundle
from automl_ens.search.journal import Journal, read_journal
from automl_ens.search.pool import Candidate
from automl_ens.search.spaces import Space

DEFAULT_PARENT = Path("automl-ens-runs")
REPORT_NAME = "report.html"
_STATE, _JOURNAL, _TRIALS, _LOCK = "run.json", "journal.log", "trials", "run.lock"
_SECONDS_A_READER_MAY_HOLD_THE_LOCK = 0.5


@dataclass(frozen=True)
class RunState:
    """The content of run.json."""

    identity: dict[str, str]  # fingerprints of what must not change, by the name that a refusal uses
    spaces: dict[str, str]  # a fingerprint per family
    metric: str
    greater_is_better: bool
    n_folds: int  # how many the first budget could afford, repeats included
    time_budget: float | None
    max_trials: int | None
    seconds: float = 0.0
    evicted: list[int] = field(default_factory=list)
    version: int = archive.VERSION


@dataclass(frozen=True)
class Status:
    running: bool
    state: RunState
    trials: list[Trial]

    @property
    def seconds(self) -> float:
        return max([self.state.seconds, *(trial.finished_at for trial in self.trials)])


def read_status(path: str | os.PathLike[str]) -> Status:
    """Of a running or finished search, from any process."""
    if not Path(path, _STATE).exists():
        raise ValueError(f"{path} is not a run folder: it has no {_STATE}.")
    try:
        with FileLock(Path(path, _LOCK), blocking=False):
            running = False
    except OSError as error:  # a folder that we may not write to cannot be asked
        running = isinstance(error, Timeout)
    return Status(running, _read_state(Path(path)), read_journal(Path(path, _JOURNAL)))


def _read_state(path: Path) -> RunState:
    try:
        content = json.loads((path / _STATE).read_text())
        if content["version"] <= archive.VERSION:
            return RunState(**content)
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"{path / _STATE} is damaged, or not from automl-ens ({error!r}).") from error
    raise ValueError(
        f"{path} has format {content['version']}, newer than this release reads. Upgrade automl-ens."
    )


@contextmanager
def open_run(path: Path, wanted: RunState) -> Iterator["RunFolder"]:
    """Claim the folder, or refuse without changing it."""
    path = path.expanduser().resolve()
    _check_ours(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / _LOCK).acquire(timeout=_SECONDS_A_READER_MAY_HOLD_THE_LOCK)
    except Timeout:
        raise ValueError(
            f"run_dir {path} is in use by another search. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise ValueError(
            f"run_dir {path} cannot be written: {error.strerror}. Choose another folder."
        ) from error
    with lock:
        yield RunFolder(
            path, _continued(_read_state(path), wanted, path) if (path / _STATE).exists() else wanted
        )


def _check_ours(path: Path) -> None:
    if path.is_dir() and not (path / _STATE).exists():
        theirs = sorted(
            entry.name for entry in path.iterdir() if entry.name != _LOCK and not _is_partial(entry)
        )
        if theirs:
            raise ValueError(
                f"run_dir {path} holds other files, such as {theirs[0]!r}. Choose a new or empty folder."
            )


def _is_partial(path: Path) -> bool:
    ours = (_STATE, MODEL_NAME, REPORT_NAME) if path.parent.name != _TRIALS else ("",)
    return path.name.endswith(PARTIAL_SUFFIX) and path.name.startswith(tuple(f".{name}" for name in ours))


def _continued(found: RunState, wanted: RunState, path: Path) -> RunState:
    differing = [name for name, value in found.identity.items() if wanted.identity.get(name) != value]
    differing = differing[:1] + [
        f"space of {name}" for name, value in found.spaces.items() if wanted.spaces.get(name, value) != value
    ]
    differing += [f"families ({name} is missing)" for name in found.spaces.keys() - wanted.spaces.keys()]
    if differing:
        raise changed_run(path, differing[0])
    return replace(found, spaces=wanted.spaces, time_budget=wanted.time_budget, max_trials=wanted.max_trials)


def changed_run(path: Path, what: str) -> ValueError:
    return ValueError(
        f"run_dir {path} holds a search that differs in its {what}. Restore that, or choose another folder."
    )


class RunFolder:
    """A trial's files are written before its journal line, and deleted after their eviction is recorded."""

    def __init__(self, path: Path, state: RunState) -> None:
        self.path, self.state = path, state
        self.trials = read_journal(path / _JOURNAL)
        evicted = set(state.evicted)
        kept = [
            trial.number for trial in self.trials if trial.state == COMPLETE and trial.number not in evicted
        ]
        self.candidates = [archive.read(self._file(number, "oof"), Candidate) for number in kept]

    def begin(self) -> None:
        """The first change to the folder, once nothing can refuse the run. It clears what a crash left."""
        self.save_state()
        (self.path / _TRIALS).mkdir(exist_ok=True)
        self._journal = Journal(self.path / _JOURNAL, self.state.greater_is_better)
        kept = {str(candidate.number) for candidate in self.candidates}
        for file in [*self.path.iterdir(), *(self.path / _TRIALS).iterdir()]:
            orphan = file.suffix in (".oof", ".models") and file.stem.isdigit() and file.stem not in kept
            if _is_partial(file) or (orphan and file.parent.name == _TRIALS):
                file.unlink()

    def _file(self, number: int, kind: str) -> Path:
        return self.path / _TRIALS / f"{number}.{kind}"

    def add(self, trial: Trial, space: Space, made: tuple[Candidate, Bundle] | None) -> None:
        if made:
            archive.write(self._file(trial.number, "models"), made[1])
            archive.write(self._file(trial.number, "oof"), made[0])
        self._journal.append(trial, space)
        self.trials.append(trial)

    def bundle(self, number: int) -> Bundle:
        return archive.read(self._file(number, "models"), Bundle, allow_pickle=True)

    def evict(self, numbers: list[int]) -> None:
        self.save_state(evicted=[*self.state.evicted, *numbers])
        for number in numbers:
            for kind in ("oof", "models"):
                self._file(number, kind).unlink(missing_ok=True)

    def save_state(self, **changes: object) -> None:
        self.state = replace(self.state, **changes)  # type: ignore[arg-type]
        with replacing(self.path / _STATE) as file:
            file.write(json.dumps(asdict(self.state)).encode())
