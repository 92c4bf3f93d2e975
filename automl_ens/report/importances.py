"""Which columns the ensemble relies on: how much its loss rises when one is shuffled."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from automl_ens.features.table import Table
from automl_ens.model.file import Fitted
from automl_ens.model.findings import Sample, Validation
from automl_ens.model.model import Model
from automl_ens.model.tables import sample_table

_NANOSECONDS = 5e8
_NANOSECONDS_PER_CELL = 15
_FEWEST_COLUMNS, _MOST_COLUMNS = 10, 40
_FEWEST_ROWS, _ENOUGH_ROWS, _MOST_ROWS = 100, 250, 2_000


@dataclass(frozen=True)
class Importances:
    by_column: dict[str | int, float]  # the largest first
    obstacle: str = ""  # why they are shares of the split gains, and not relative rises in the loss
    rows: int = 0  # that were shuffled


def importances(fitted: Fitted) -> Importances:
    model, validation, sample = fitted.model, fitted.findings.validation, fitted.findings.sample
    if validation is None or any(member.saw_all_rows for member in model.members):
        return _by_gains(fitted, "the members were trained again on all rows, so none is held out")
    if sample is None:
        return _by_gains(fitted, "a saved model holds no training rows")
    if model.needs_raw:
        return _by_gains(fitted, "a member is your own pipeline, and the raw rows that it reads are not kept")
    if not len(model.schema.levels) or not validation.weights[np.isin(validation.rows, sample.rows)].any():
        return _by_gains(fitted, "there is no usable column or weighted row to shuffle")
    return _by_shuffling(fitted, validation, sample)


def _by_gains(fitted: Fitted, obstacle: str) -> Importances:
    gains = fitted.findings.importances
    sources = np.flatnonzero(gains)
    return Importances(_named(fitted.model, sources, gains[sources]), obstacle)


def _named(model: Model, sources: np.ndarray, values: np.ndarray) -> dict[str | int, float]:
    return {model.schema.names[sources[at]]: float(values[at]) for at in np.argsort(-values, kind="stable")}


def _by_shuffling(fitted: Fitted, validation: Validation, sample: Sample) -> Importances:
    model, table = fitted.model, sample_table(sample, fitted.model.schema)
    places = np.searchsorted(validation.rows, sample.rows)
    truth, weights = validation.truth[places], validation.weights[places]
    y = truth if model.target.n_classes else model.target.encode(pd.Series(truth))
    n_columns, n_rows = _affordable(model, table)
    sources = _most_promising(table, fitted.findings.importances, validation.prediction[places])[:n_columns]
    random = np.random.default_rng(0)
    # The rows of a small table come round again, with other donors.
    rows = np.resize(random.permutation(np.flatnonzero(weights)), n_rows)
    donors, fold_of_row = random.permutation(rows), _fold_of_row(validation)[sample.rows[rows]]
    losses = np.zeros(1 + len(sources))
    for fold in np.unique(fold_of_row):
        own = rows[fold_of_row == fold]
        copies = _shuffled_copies(table, own, donors[fold_of_row == fold], sources)
        prediction = _of_one_fold(model, fold).blended(copies)
        per_row = fitted.findings.loss.per_row(np.tile(y[own], len(losses)), prediction)
        losses += per_row.reshape(len(losses), -1) @ weights[own]
    rises = (losses[1:] - losses[0]) / max(losses[0], 1e-12)
    return Importances(_named(model, sources, rises), rows=len(np.unique(rows)))


def _affordable(model: Model, table: Table) -> tuple[int, int]:
    """How many columns to shuffle, and on how many rows."""
    terms = sum(words.nnz for words in table.words.values()) / len(table)
    cells = len(model.views) * (30 + len(table.levels) + terms) + len(model.members) * model.target.width
    work = sum(member.work() for member in model.members) + _NANOSECONDS_PER_CELL * cells
    predictions = _NANOSECONDS / (work / len(model.members[0].folds))
    n_columns = int(np.clip(predictions / _ENOUGH_ROWS, _FEWEST_COLUMNS, _MOST_COLUMNS))
    n_columns = min(n_columns, len({*table.sources, *table.words}))
    return n_columns, int(np.clip(predictions / (1 + n_columns), _FEWEST_ROWS, _MOST_ROWS))


def _most_promising(table: Table, gains: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """The used columns, by split gain plus how closely the prediction follows them: not all use trees."""
    correlations = np.abs(_unit_columns(table.values).T @ _unit_columns(prediction)).max(axis=1)
    followed = np.zeros(len(gains))
    np.maximum.at(followed, table.sources, correlations**2)
    followed[list(table.words)] = 1  # a text's features say little about its words
    used = np.union1d(table.sources, list(table.words)).astype(int)
    return used[np.argsort(-(gains + followed)[used], kind="stable")]


def _unit_columns(values: np.ndarray) -> np.ndarray:
    centred = np.ma.masked_invalid(values.astype(np.float64)).anom(axis=0).filled(0)
    return centred / (np.linalg.norm(centred, axis=0) + 1e-300)


def _fold_of_row(validation: Validation) -> np.ndarray:
    """Where folds are repeated, the first that validates the row."""
    folds = np.full(validation.n_rows, -1)
    for fold, (_, valid) in reversed(list(enumerate(validation.folds))):
        folds[valid] = fold
    return folds


def _of_one_fold(model: Model, fold: int) -> Model:
    return replace(model, members=[replace(member, folds=[member.folds[fold]]) for member in model.members])


def _shuffled_copies(table: Table, rows: np.ndarray, donors: np.ndarray, sources: np.ndarray) -> Table:
    """The rows as they are, then once per source with that column taken from the donors."""
    own, given = table.take(rows), table.take(donors)
    swapped = [-1, *sources]
    values = np.vstack([np.where(table.sources == source, given.values, own.values) for source in swapped])
    words = {
        text: sparse.vstack([(given if text == source else own).words[text] for source in swapped], "csr")
        for text in table.words
    }
    return replace(own, values=values, words=words)
