"""Finished trials in an Optuna journal, a line each, so that `optuna-dashboard` can show them."""

import json
import os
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


def read_journal(path: Path) -> list[Trial]:
    """Safe while a search is writing. Other lines than ours are Optuna's own, or the dashboard's."""
    try:
        attributes = (json.loads(line).get("user_attrs", {}) for line in _whole_lines(path))
        trials = [Trial(**json.loads(found[_RECORD])) for found in attributes if _RECORD in found]
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged ({error!r}). Restore it, or choose another folder.") from error
    return sorted(trials, key=lambda trial: trial.number)


def _whole_lines(path: Path) -> list[bytes]:
    """All but a torn last one. After a power cut, that may lack its start rather than its end."""
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    with suppress(IndexError, ValueError):
        if json.loads(lines[-1]) and lines[-1].endswith(b"\n"):
            return lines
    return lines[:-1]


class Journal:
    def __init__(self, path: Path, greater_is_better: bool) -> None:
        if path.exists():  # a line appended to a torn one would ruin the file
            os.truncate(path, sum(map(len, _whole_lines(path))))
        self._path, self._direction = path, direction(greater_is_better)
        self._storage = JournalStorage(JournalFileBackend(str(path), _NoLock()))  # type: ignore[arg-type]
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
