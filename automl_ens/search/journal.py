"""Finished trials in an Optuna journal, a line each, so that `optuna-dashboard` can show them."""

import json
from dataclasses import asdict
from pathlib import Path

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from automl_ens.model.findings import Trial
from automl_ens.search.spaces import Space
from automl_ens.search.studies import as_optuna_trial, direction, quiet_optuna

_RECORD = "record"


class _NoLock:
    """The run folder's lock admits one writer, and unlike Optuna's it cannot go stale."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _storage(path: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(path), lock_obj=_NoLock()))  # type: ignore[arg-type]


def read_journal(path: Path) -> list[Trial]:
    """Safe while a search is writing: Optuna skips a last line that is not whole."""
    if not path.exists():
        return []
    storage = _storage(path)
    found = [
        trial
        for study in storage.get_all_studies()
        for trial in storage.get_all_trials(study._study_id, deepcopy=False)
    ]
    trials = [Trial(**json.loads(trial.user_attrs[_RECORD])) for trial in found]
    return sorted(trials, key=lambda trial: trial.number)


class Journal:
    def __init__(self, path: Path, greater_is_better: bool) -> None:
        if path.exists():  # a line appended to a torn one would ruin the file
            with path.open("r+b") as file:
                file.truncate(file.read().rfind(b"\n") + 1)
        self._path, self._direction = path, direction(greater_is_better)
        self._storage = _storage(path)
        self._studies: dict[str, optuna.Study] = {}

    def append(self, trial: Trial, space: Space) -> None:
        told = as_optuna_trial(
            trial, space.distributions, trial.score, **{_RECORD: json.dumps(asdict(trial))}
        )
        try:
            with quiet_optuna():
                if space.name not in self._studies:
                    self._studies[space.name] = optuna.create_study(
                        storage=self._storage,
                        study_name=space.name,
                        direction=self._direction,
                        load_if_exists=True,
                    )
                self._studies[space.name].add_trial(told)
        except OSError as error:
            raise OSError(error.errno, f"Cannot write {self._path}: {error.strerror}") from error
