"""What a resumed search must share with the one that it continues, as fingerprints."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np

from automl_ens.base.fingerprint import fingerprint
from automl_ens.fitting.preparing import Inputs, Prepared
from automl_ens.fitting.settings import Settings
from automl_ens.problem.schemes import WithExtraRows
from automl_ens.problem.splits import Splits
from automl_ens.search.run_state import RunState
from automl_ens.search.spaces import Space

# Only a user's pipeline reads the cells as they are, and it can be added to a search later.
RAW_DATA = "data (the cells of X)"


def run_state(
    inputs: Inputs, prepared: Prepared, settings: Settings, spaces: list[Space], budget: float | None
) -> RunState:
    """Nothing goes in that another processor could round, or another NumPy shuffle, differently."""
    problem, metric, target = prepared.problem, prepared.problem.metric, prepared.problem.goal.target
    is_unseeded = settings.plain.get("random_state", 0) is None
    identity = {
        "data (the columns of X, their values or column_types)": _of_table(prepared),
        "target (the data in y)": fingerprint(
            problem.truth, target.task, None if target.classes is None else target.classes.tolist()
        ),
        "weights (sample_weight)": fingerprint(inputs.weights.astype(np.float32)),
        "groups": fingerprint(inputs.groups),
        "metric": fingerprint(metric.name, metric.greater_is_better),
        "random_state, and so its folds": fingerprint(None if is_unseeded else settings.seed),
        "folds (cv)": _of_folds(settings.cv, problem.goal.splits),
    }
    if prepared.table.raw is not None:
        identity[RAW_DATA] = fingerprint(prepared.table.raw)
    families = {space.name: space.fingerprint() for space in spaces}
    return RunState(identity, families, metric.name, metric.greater_is_better, budget, settings.max_trials)


def _of_table(prepared: Prepared) -> str:
    """The features, and enough of the schema to tell what they stand for."""
    schema, table = prepared.schema, prepared.table
    readings = [column.reading for column in schema.columns]
    return fingerprint(
        schema.names,
        schema.ranges,
        [*_labels(reader for reading in readings for reader in reading.readers)],
        [ascii(reading.words.terms) for reading in readings if reading.words],
        table.values,
        [
            (matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64))
            for matrix in table.words.values()
        ],
    )


def _labels(readers: Iterable[object]) -> Iterator[str]:
    for reader in readers:
        yield ascii(getattr(reader, "labels", None))
        yield from _labels(getattr(reader, "readers", ()))


def _of_folds(cv: Any, splits: Splits) -> str:
    """Where the folds are drawn at random, the way to draw them: the run folder keeps the draw."""
    if isinstance(cv, WithExtraRows):
        return fingerprint(cv.count, _of_folds(cv.cv, splits))
    if isinstance(cv, Integral):
        return fingerprint(cv)
    if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
        return fingerprint(type(cv).__name__, len(splits.folds), getattr(cv, "test_size", None))
    return fingerprint(splits.folds)
