"""What was decided about each column at fit, replayed on any later table."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from automl_ens.base.archive import stored
from automl_ens.base.errors import unknown_name
from automl_ens.base.fingerprint import fingerprint
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.detection import AS_GIVEN, COLUMN_TYPES, Reading, as_type, detect, dropped
from automl_ens.features.ranges import Ranges
from automl_ens.features.table import Table

# Up to here, one conversion of the whole frame is quicker than asking pandas for each column.
_FEW_ROWS = 8


@stored
class Column:
    name: str | int
    reading: Reading
    kept: list[int]  # which of its readers' outputs are features

    @property
    def used(self) -> bool:
        return self.reading.kind != "drop"


@stored
class Schema:
    columns: list[Column]
    levels: np.ndarray
    sources: np.ndarray
    ranges: Ranges

    @cached_property
    def names(self) -> list[str | int]:
        return [column.name for column in self.columns]

    def transform(self, frame: pd.DataFrame, *, raw: bool = False) -> Table:
        """`raw` keeps the frame too, in the training table's order."""
        places = self._places(frame.columns)
        objects = frame.to_numpy(object) if len(frame) <= _FEW_ROWS else None
        blocks, words = [np.zeros((len(frame), 0))], {}
        for source, (column, place) in enumerate(zip(self.columns, places, strict=True)):
            if not column.used:
                continue
            if objects is None:
                cells = Cells.of(frame.iloc[:, place])
            else:
                cells = Cells.of_objects(column.name, objects[:, place])
            features = _features(column.reading, cells)
            blocks.append(features if features.shape[1] == len(column.kept) else features[:, column.kept])
            if column.reading.words:
                words[source] = column.reading.words.read(cells)
        original = self.aligned(frame) if raw else None
        return Table(self.ranges.apply(np.hstack(blocks)), self.levels, self.sources, words, original)

    def aligned(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The training table's columns, under their names and in their order. An absent unused one is blank."""
        places = self._places(frame.columns)
        return (
            frame.set_axis(range(frame.shape[1]), axis=1).reindex(columns=places).set_axis(self.names, axis=1)
        )

    def overrides(self) -> dict[Hashable, str]:
        """The `column_types` that this schema was read with."""
        return {
            column.name: column.reading.kind for column in self.columns if column.reading.reason == AS_GIVEN
        }

    def _places(self, given: pd.Index) -> list[int]:
        """Where each training column is among `given`: by name, or by position if either side has no names."""
        names, counted = [_storable(name) for name in given.tolist()], list(range(len(self.columns)))
        if names == self.names:
            return counted
        exact = {str(name): place for place, name in enumerate(names)}
        numbered = all(isinstance(name, int) for name in self.names)
        if (names == list(range(len(names))) and (self.names == counted or not numbered)) or (
            self.names == counted and "0" not in exact
        ):
            if len(names) != len(counted):
                raise ValueError(
                    f"X has {len(names)} features, but AutoEnsemble is expecting {len(counted)} features as input. "
                    "Columns without names are matched by position."
                )
            return counted
        taken = set(map(str, self.names))
        loose = {_loosely(name): place for name, place in exact.items() if name not in taken}
        places = [exact.get(str(name), loose.get(_loosely(str(name)), -1)) for name in self.names]
        if absent := [c.name for c, place in zip(self.columns, places, strict=True) if place < 0 and c.used]:
            raise ValueError(
                f"X lacks the column(s) {', '.join(map(repr, absent[:10]))}, which the model needs."
            )
        return places

    def describe(self) -> pd.DataFrame:
        rows = [(column.name, column.reading.kind, column.reading.reason) for column in self.columns]
        return pd.DataFrame(rows, columns=["column", "type", "reason"]).set_index("column")


def read_schema(
    frame: pd.DataFrame, column_types: Mapping[Hashable, str] | None = None, *, raw: bool = False
) -> tuple[Schema, Table]:
    """Decide about every column, and read the table."""
    types = _checked(column_types or {}, frame)
    columns, blocks, ranges, words = [], [], [], {}
    levels: list[int] = []
    first_with: dict[str, Hashable] = {}
    for source, (name, series) in enumerate(frame.items()):
        if types.get(name) == "drop":
            columns.append(Column(_storable(name), dropped(AS_GIVEN), []))
            continue
        cells = Cells.of(series)
        reading = (
            as_type(types[name], series, cells)
            if name in types
            else detect(series, cells, alone=frame.shape[1] == 1)
        )
        kept: list[int] = []
        if reading.readers:
            features = _features(reading, cells)
            kept = [place for place, feature in enumerate(features.T) if _varies(feature)]
            kept_levels = np.concatenate([reader.levels for reader in reading.readers])[kept].tolist()
            fitted = Ranges.fit(features[:, kept], kept_levels)
            block = fitted.apply(features[:, kept])
            twin = first_with.setdefault(
                fingerprint(features, kept_levels, reading.words and reading.words.terms), name
            )
            if not kept and not reading.words:
                reading = dropped("it is constant")
            elif twin != name:
                reading, kept = dropped(f"a duplicate of {twin!r}"), []
            else:
                blocks.append(block)
                ranges.append(fitted)
                levels += kept_levels
        if reading.words:
            words[source] = reading.words.read(cells)
        columns.append(Column(_storable(name), reading, kept))
    sources = np.repeat(np.arange(len(columns)), [len(column.kept) for column in columns])
    schema = Schema(columns, np.array(levels, np.int64), sources, Ranges.joined(ranges))
    values = np.hstack([np.zeros((len(frame), 0), np.float32), *blocks])
    return schema, Table(
        np.ascontiguousarray(values), schema.levels, sources, words, schema.aligned(frame) if raw else None
    )


def _checked(types: Mapping[Hashable, str], frame: pd.DataFrame) -> Mapping[Hashable, str]:
    if not isinstance(types, Mapping):
        raise ValueError(f"column_types={types!r} is not a dict such as {{'zip': 'category'}}.")
    for name, kind in types.items():
        if name not in frame.columns:
            raise unknown_name("column in column_types:", name, frame.columns)
        if kind not in COLUMN_TYPES:
            raise unknown_name(f"type for column {name!r}:", kind, COLUMN_TYPES)
    return types


def _features(reading: Reading, cells: Cells) -> np.ndarray:
    blocks = [reader.read(cells) for reader in reading.readers]
    return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


def _varies(feature: np.ndarray) -> bool:
    return bool((feature != feature[0]).any() and not np.isnan(feature).all())


def _storable(name: Any) -> str | int:
    return int(name) if isinstance(name, int | np.integer) else str(name)


def _loosely(name: str) -> str:
    return name.strip().casefold()
