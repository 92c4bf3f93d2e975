"""Where a search keeps what it has done. Starting is resuming an empty folder."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from automl_ens.base import archive
from automl_ens.base.files import is_partial
from automl_ens.model.file import MODEL_NAME, Fitted
from automl_ens.model.findings import COMPLETE, Trial
from automl_ens.model.members import Bundle
from automl_ens.problem.splits import Fold
from automl_ens.search.journal import Journal, read_journal
from automl_ens.search.pool import Candidate
from automl_ens.search.run_state import STATE_NAME, RunState
from automl_ens.search.spaces import Space

DEFAULT_PARENT = Path("automl-ens-runs")
REPORT_NAME = "report.html"
_JOURNAL, _FOLDS, _TRIALS, _LOCK = "journal.log", "folds.rows", "trials", "run.lock"
_PREDICTIONS, _MODELS = ".oof", ".models"
# Asking whether a search runs takes its lock for an instant, so a search waits longer than a reader.
_READERS_PATIENCE, _SEARCHES_PATIENCE = 0.1, 1.0

T = TypeVar("T")


@dataclass(frozen=True)
class Status:
    running: bool
    state: RunState
    trials: list[Trial]

    @property
    def seconds(self) -> float:
        return _seconds_spent(self.state, self.trials)


def _seconds_spent(state: RunState, trials: list[Trial]) -> float:
    return max([state.seconds, *(trial.finished_at for trial in trials)])


def read_status(path: str | os.PathLike[str]) -> Status:
    """Of a running or finished search, from any process."""
    folder = Path(path).expanduser()
    if (state := RunState.read(folder)) is None:
        raise ValueError(f"{path} is not a run folder: it has no {STATE_NAME}.")
    try:
        with FileLock(folder / _LOCK, timeout=_READERS_PATIENCE):
            running = False
    except OSError as error:  # a folder that we may not write to cannot be asked
        running = isinstance(error, Timeout)
    return Status(running, state, read_journal(folder / _JOURNAL))


@contextmanager
def open_run(path: Path, wanted: RunState, *, durable: bool) -> Iterator["RunFolder"]:
    """Claim the folder, or refuse without changing it. A `durable` one is made to survive a power cut."""
    path = path.expanduser().resolve()
    _check_ours(path)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / _LOCK).acquire(timeout=_SEARCHES_PATIENCE)
    except Timeout:
        raise ValueError(
            f"run_dir {path} is in use by another search. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise ValueError(
            f"run_dir {path} cannot be written: {error.strerror}. Choose another folder."
        ) from error
    with lock:
        yield RunFolder(path, wanted, durable)


def _check_ours(path: Path) -> None:
    if path.is_dir() and RunState.read(path) is None:
        theirs = [entry.name for entry in path.iterdir() if entry.name != _LOCK and not is_partial(entry)]
        if theirs:
            raise ValueError(
                f"run_dir {path} holds other files, such as {min(theirs)!r}. Choose a new or empty folder."
            )


def holds_models(path: Path) -> bool:
    return any((path / _TRIALS).glob(f"*{_PREDICTIONS}"))


def changed_run(path: Path, what: str) -> ValueError:
    return ValueError(
        f"run_dir {path} holds a search that differs in its {what}. Restore that, or choose another folder."
    )


class RunFolder:
    """A trial's files are written before its journal line, and deleted after their eviction is recorded."""

    def __init__(self, path: Path, wanted: RunState, durable: bool) -> None:
        found = RunState.read(path) or wanted
        if difference := found.difference(wanted):
            raise changed_run(path, difference)
        self.path, self.durable, self.state = path, durable, found.continued(wanted)
        self.added_families = [name for name in wanted.spaces if name not in found.spaces]
        self.trials = read_journal(path / _JOURNAL)

    @property
    def seconds(self) -> float:
        return _seconds_spent(self.state, self.trials)

    def folds(self) -> tuple[Fold, ...]:
        """Those that the finished trials were scored on; none before the first."""
        return tuple(Fold(*fold) for fold in self._read(self.path / _FOLDS, list)) if self.trials else ()

    def candidates(self) -> list[Candidate]:
        return [self._read(self._file(number, _PREDICTIONS), Candidate) for number in self._kept()]

    def bundle(self, number: int, *, allow_pickle: bool) -> Bundle:
        return self._read(self._file(number, _MODELS), Bundle, allow_pickle)

    def begin(self, folds: Sequence[Fold]) -> None:
        """The first change to the folder, once nothing can refuse the run. It clears what a crash left."""
        self.save_state()
        (self.path / _TRIALS).mkdir(exist_ok=True)
        self._clear_leftovers()
        self._journal = Journal(self.path / _JOURNAL, self.state.greater_is_better)
        if not self.trials:
            self._write(self.path / _FOLDS, folds)

    def add(self, trial: Trial, space: Space, made: tuple[Candidate, Bundle] | None) -> None:
        if made:
            self._write(self._file(trial.number, _MODELS), made[1])
            self._write(self._file(trial.number, _PREDICTIONS), made[0])
        self._journal.append(trial, space)
        self.trials.append(trial)

    def evict(self, numbers: list[int]) -> None:
        self.save_state(evicted=[*self.state.evicted, *numbers])
        for number in numbers:
            for kind in (_PREDICTIONS, _MODELS):
                self._file(number, kind).unlink(missing_ok=True)

    def save_model(self, fitted: Fitted) -> None:
        self._write(self.path / MODEL_NAME, fitted)

    def save_state(self, **changes: Any) -> None:
        self.state = replace(self.state, **changes)
        self.state.write(self.path, sync=self.durable)

    def _kept(self) -> list[int]:
        return sorted(
            {trial.number for trial in self.trials if trial.state == COMPLETE} - {*self.state.evicted}
        )

    def _clear_leftovers(self) -> None:
        kept, files = set(map(str, self._kept())), list((self.path / _TRIALS).iterdir())
        ours = [file for file in files if file.suffix in (_PREDICTIONS, _MODELS) and file.stem.isdigit()]
        orphans = [file for file in ours if file.stem not in kept]
        for file in [*orphans, *filter(is_partial, [*files, *self.path.iterdir()])]:
            file.unlink(missing_ok=True)

    def _file(self, number: int, kind: str) -> Path:
        return self.path / _TRIALS / f"{number}{kind}"

    def _write(self, file: Path, content: object) -> None:
        archive.write(file, content, sync=self.durable)

    def _read(self, file: Path, expected: type[T], allow_pickle: bool = False) -> T:
        try:
            return archive.read(file, expected, allow_pickle=allow_pickle)
        except FileNotFoundError:
            raise ValueError(f"The run folder lacks {file}. Restore it, or choose another folder.") from None
        except archive.PickleRefused:
            raise ValueError(f"{file} holds a pickle that this search did not put there.") from None
