"""`automl-ens predict`: a batch at a time, so that the file may be larger than memory."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pandas as pd

from automl_ens.cli.columns import FeatureReader
from automl_ens.cli.console import blaming, say
from automl_ens.cli.ids import table_ids
from automl_ens.cli.labels import positive_class
from automl_ens.cli.layout import Answer, Kind, Layout
from automl_ens.cli.names import match_names
from automl_ens.cli.runs import model_file, read_layout, searches
from automl_ens.cli.tables.reader import Table, read_batches
from automl_ens.cli.tables.source import Source
from automl_ens.cli.tables.writer import STDOUT, check_outputs, write_table
from automl_ens.model import file
from automl_ens.model.model import Model
from automl_ens.report.wording import counted

_COLUMN = "prediction"


def run_predict(
    path: Path,
    source: Source,
    *,
    out: Path,
    ids: tuple[str, ...],
    write: Kind | None,
    jobs: int,
    allow_pickle: bool,
) -> None:
    stored = read_layout(path)
    places = searches(path, stored)
    check_outputs({"--out": out}, [source.path, *map(model_file, places)])
    models = [file.load(place, allow_pickle=allow_pickle).model for place in places]
    answers = stored.answers if stored else [_plain_answer(models[0])]
    if write and all(answer.kind == "values" for answer in answers):
        raise ValueError(f"--write is for classes, but {path} holds a regression.")
    batches = read_batches(source)
    first = next(batches)
    layout = Layout(_ids(first, ids, stored), [answer.as_kind(write or answer.kind) for answer in answers])
    features, rows = FeatureReader((model.schema for model in models), every=models[0].needs_raw), 0

    def predictions() -> Iterator[pd.DataFrame]:
        nonlocal rows
        for batch in chain([first], batches):
            X = features.read(batch)
            with blaming(source):
                predicted = layout.predict(models, X, jobs)
            rows += len(X)
            yield (
                batch.cells[list(layout.ids.values())]
                .set_axis(list(layout.ids), axis="columns")
                .join(predicted)
            )

    write_table(out, predictions())
    if out != STDOUT:
        kinds = dict.fromkeys(answer.describe() for answer in layout.answers)
        say(f"Wrote {' and '.join(kinds)} for {counted(rows, 'row')} to {out}.")


def _plain_answer(model: Model) -> Answer:
    """For a model that was not fitted by the command, and so knows no submission."""
    if model.target.classes is None:
        return Answer(_COLUMN, "values", {_COLUMN: None})
    labels = model.target.classes.tolist()
    positive = positive_class(labels, None, _COLUMN, _COLUMN) if len(labels) == 2 else 1
    return Answer(_COLUMN, "labels", {_COLUMN: None}, labels, positive)


def _ids(table: Table, given: tuple[str, ...], stored: Layout | None) -> dict[str, str]:
    """The columns to copy: those given, else those of the submission, else one that looks like an id."""
    if stored and not given and (present := match_names(stored.ids.values(), table.names)):
        return {ours: present[theirs] for ours, theirs in stored.ids.items() if theirs in present}
    return {name: name for name in table_ids(table, given)}
