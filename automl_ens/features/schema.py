"""What was decided about each column at fit, replayed on any later table."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from automl_ens.base.archive import stored
from automl_ens.base.errors import unknown_name
from automl_ens.base.fingerprint import fingerprint
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.detection import (
    AS_GIVEN,
    COLUMN_TYPES,
    Reading,
    as_type,
    detect,
    detect_again,
    dropped,
)
from automl_ens.features.columns.ids import ROW_ID
from automl_ens.features.frames import opened
from automl_ens.features.names import ABSENT, Name, find_places, storable
from automl_ens.features.ranges import Ranges
from automl_ens.features.table import Table

_ROWS_COPIED_AT_ONCE = 8_192


@stored
class Column:
    name: Name
    reading: Reading
    kept: list[int]  # which of its readers' outputs are features

    @property
    def used(self) -> bool:
        return self.reading.kind != "drop"

    @property
    def banned(self) -> bool:
        """The user dropped it, so not even their own pipeline may see it."""
        return not self.used and self.reading.reason == AS_GIVEN


@stored
class Schema:
    columns: list[Column]
    levels: np.ndarray
    sources: np.ndarray
    ranges: Ranges

    @cached_property
    def names(self) -> list[Name]:
        return [column.name for column in self.columns]

    def transform(self, frame: pd.DataFrame, *, raw: bool = False) -> Table:
        """`raw` keeps the frame too, for a user's own pipeline."""
        if frame.shape == (0, 0):
            frame = pd.DataFrame(columns=self.names)
        places, source = self._places(frame, raw), opened(frame)
        features, words = np.empty((len(self.levels), len(frame))), {}
        plain, numbers = source.numbers(places[self._numeric])
        features[self._starts[self._numeric[plain]]] = numbers.T
        for at in [*self._not_numeric, *self._numeric[~plain].tolist()]:
            column = self.columns[at]
            cells = source.cells(places[at], column.name)
            read = column.reading.features(cells)
            for feature, output in enumerate(column.kept, self._starts[at]):
                features[feature] = read[output]
            if column.reading.words:
                words[at] = column.reading.words.read(cells)
        original = self.for_pipelines(frame) if raw else None
        return Table(self.ranges.apply(features.T), self.levels, self.sources, words, original)

    def aligned(self, frame: pd.DataFrame, *, raw: bool = False) -> pd.DataFrame:
        """The training table's columns, in their order. One that is absent and not needed is blank."""
        numbered = frame.set_axis(range(frame.shape[1]), axis=1)
        return numbered.reindex(columns=self._places(frame, raw)).set_axis(self.names, axis=1)

    def for_pipelines(self, frame: pd.DataFrame) -> pd.DataFrame:
        allowed = [at for at, column in enumerate(self.columns) if not column.banned]
        return self.aligned(frame, raw=True).iloc[:, allowed].infer_objects()

    def describe(self) -> pd.DataFrame:
        rows = [(column.name, column.reading.kind, column.reading.reason) for column in self.columns]
        return pd.DataFrame(rows, columns=["column", "type", "reason"]).set_index("column")

    def _places(self, frame: pd.DataFrame, raw: bool) -> np.ndarray:
        places = np.array(find_places(self.names, frame.columns.tolist()), int)
        absent = [self.columns[at] for at in np.flatnonzero(places == ABSENT)]
        if needed := [repr(column.name) for column in absent if column.used or (raw and not column.banned)]:
            raise ValueError(f"X lacks the column(s) {', '.join(needed[:10])}, which the model needs.")
        return places

    @cached_property
    def _numeric(self) -> np.ndarray:
        return np.flatnonzero([column.reading.kind == "number" for column in self.columns])

    @cached_property
    def _not_numeric(self) -> list[int]:
        return [at for at, column in enumerate(self.columns) if column.reading.kind not in ("number", "drop")]

    @cached_property
    def _starts(self) -> np.ndarray:
        """Per column: the position of its first feature."""
        return np.searchsorted(self.sources, np.arange(len(self.columns)))


def read_schema(
    frame: pd.DataFrame,
    column_types: Mapping[Hashable, str] | None = None,
    y: np.ndarray | None = None,
    *,
    raw: bool = False,
) -> tuple[Schema, Table]:
    """Decide about every column, and read the table. Only with `y` can a row counter be told."""
    types, builder = _checked(column_types, frame), _Builder()
    for name, column in frame.items():
        if types.get(name) == "drop":
            builder.drop(name, AS_GIVEN)
        elif name in types:
            builder.add(cells := Cells.of(column), as_type(types[name], column, cells))
        else:
            builder.add(cells := Cells.of(column), detect(column, cells, y, alone=frame.shape[1] == 1))
    return builder.finish(frame, raw)


def read_again(schema: Schema, frame: pd.DataFrame, *, raw: bool) -> tuple[Schema, Table]:
    """For new training rows. A column that was constant or a duplicate gets another chance."""
    frame, builder = schema.aligned(frame, raw=raw), _Builder()
    for known, (name, column) in zip(schema.columns, frame.items(), strict=True):
        if not known.used and known.reading.reason.startswith((AS_GIVEN, ROW_ID)):
            builder.drop(name, known.reading.reason)
        else:
            builder.add(cells := Cells.of(column), detect_again(known.reading, column, cells))
    return builder.finish(frame, raw)


def _checked(types: Mapping[Hashable, str] | None, frame: pd.DataFrame) -> Mapping[Hashable, str]:
    if not isinstance(types, Mapping | None):
        raise ValueError(f"column_types={types!r} is not a dict such as {{'zip': 'category'}}.")
    for name, kind in (types or {}).items():
        if name not in frame.columns:
            raise unknown_name("column in column_types:", name, frame.columns)
        if kind not in COLUMN_TYPES:
            raise unknown_name(f"type for column {name!r}:", kind, COLUMN_TYPES)
    return types or {}


@dataclass
class _Builder:
    """Takes the columns one by one and keeps only float32, so that a long table stays light."""

    columns: list[Column] = field(default_factory=list)
    features: list[np.ndarray] = field(default_factory=list)
    ranges: list[Ranges] = field(default_factory=list)
    words: dict[int, sparse.csr_array] = field(default_factory=dict)
    first_with: dict[str, Hashable] = field(default_factory=dict)  # by the fingerprint of its features

    def drop(self, name: Hashable, reason: str) -> None:
        self.columns.append(Column(storable(name), dropped(reason), []))

    def add(self, cells: Cells, reading: Reading) -> None:
        read, levels = reading.features(cells), reading.levels
        kept = [at for at, feature in enumerate(read) if _varies(feature)]
        if not kept and not reading.words:
            return self.drop(cells.name, "it is constant" if reading.readers else reading.reason)
        ranges = [Ranges.of(read[at], levels[at]) for at in kept]
        features = [fitted.apply(read[at]) for at, fitted in zip(kept, ranges, strict=True)]
        content = features, [r.offset for r in ranges], repr([levels, reading.words and reading.words.terms])
        if (twin := self.first_with.setdefault(fingerprint(*content), cells.name)) != cells.name:
            return self.drop(cells.name, f"a duplicate of {twin!r}")
        if reading.words:
            self.words[len(self.columns)] = reading.words.read(cells)
        self.features += features
        self.ranges += ranges
        return self.columns.append(Column(storable(cells.name), reading, kept))

    def finish(self, frame: pd.DataFrame, raw: bool) -> tuple[Schema, Table]:
        levels = np.array([c.reading.levels[at] for c in self.columns for at in c.kept], np.int64)
        sources = np.repeat(np.arange(len(self.columns)), [len(column.kept) for column in self.columns])
        schema = Schema(self.columns, levels, sources, Ranges.joined(self.ranges))
        values = _side_by_side(self.features, len(frame))
        return schema, Table(
            values, levels, sources, self.words, schema.for_pipelines(frame) if raw else None
        )


def _varies(feature: np.ndarray) -> bool:
    """One value plus gaps counts as varying."""
    return bool((~np.isnan(feature) if np.isnan(feature[0]) else feature != feature[0]).any())


def _side_by_side(features: list[np.ndarray], rows: int) -> np.ndarray:
    """In slices that fit the processor's cache: filling whole columns is several times slower."""
    values = np.empty((rows, len(features)), np.float32)
    for start in range(0, rows, _ROWS_COPIED_AT_ONCE):
        part = slice(start, start + _ROWS_COPIED_AT_ONCE)
        values[part] = np.array([feature[part] for feature in features]).T if features else 0
    return values
