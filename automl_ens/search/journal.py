"""Finished trials in an Optuna journal, a line each, so that `optuna-dashboard` can show them."""

import json
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

from automl_ens.base.files import writing_to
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
    try:
        storage = _storage(path)
        studies = [storage.get_study_id_from_name(study.study_name) for study in storage.get_all_studies()]
        found = [trial.user_attrs for study in studies for trial in storage.get_all_trials(study, False)]
        # A trial without a record was added by someone else, through Optuna.
        trials = [Trial(**json.loads(attrs[_RECORD])) for attrs in found if _RECORD in attrs]
    except (ValueError, TypeError, KeyError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Restore it, or choose another folder.") from error
    return sorted(trials, key=lambda trial: trial.number)


def _cut_torn_end(path: Path) -> None:
    """A line appended after a torn one would ruin the file."""
    with path.open("r+b") as file:
        last = b"".join(deque(file, maxlen=1))
        if not _is_whole(last):
            file.truncate(file.tell() - len(last))


def _is_whole(line: bytes) -> bool:
    with suppress(ValueError):  # after a power cut, a line can have its end but not its start
        return bool(json.loads(line)) and line.endswith(b"\n")
    return False


class Journal:
    def __init__(self, path: Path, greater_is_better: bool) -> None:
        if path.exists():
            _cut_torn_end(path)
        self._path, self._direction = path, direction(greater_is_better)
        self._storage = _storage(path)
        self._studies: dict[str, optuna.Study] = {}

    def append(self, trial: Trial, space: Space) -> None:
        record = json.dumps(asdict(trial), default=lambda number: number.item())
        told = as_optuna_trial(trial, space.distributions, trial.score, **{_RECORD: record})
        with writing_to(self._path), quiet_optuna():
            if space.name not in self._studies:
                self._studies[space.name] = optuna.create_study(
                    storage=self._storage,
                    study_name=space.name,
                    direction=self._direction,
                    load_if_exists=True,
                )
            self._studies[space.name].add_trial(told)
