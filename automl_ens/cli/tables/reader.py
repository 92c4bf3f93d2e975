"""Reading a table file, whole or in batches. Text cells stay text, exactly as they came."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from automl_ens.cli.console import listed
from automl_ens.cli.names import find_name, match_names
from automl_ens.cli.tables.grid import grid_frames
from automl_ens.cli.tables.rows import TextRows, sheet_rows
from automl_ens.cli.tables.source import PARQUET, WORKBOOKS, Source

BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class Table:
    source: Source
    cells: pd.DataFrame  # indexed by line or row number, for messages
    separator: str = ","

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, name: str, flag: str) -> str:
        """The column that the value of a flag means."""
        return find_name(name, self.names, f"column for {flag} in {self.source}:")

    def select(self, names: list[str]) -> "Table":
        """These columns under these names, however the file spells them."""
        found = match_names(names, self.names)
        if absent := [name for name in names if name not in found]:
            raise ValueError(f"{self.source} lacks {listed(absent)}. Its columns are {listed(self.names)}.")
        return replace(self, cells=self.cells[list(found.values())].set_axis(names, axis="columns"))

    def text(self, name: str) -> pd.Series:
        """A column as trimmed text, with "" for gaps, for comparing it with another file's."""
        return self.cells[name].astype("str").fillna("").str.strip()

    def place(self, number: object) -> str:
        return f"{self.source}, {self.cells.index.name} {number}"


def read_table(source: Source) -> Table:
    batches = list(read_batches(source))
    if not len(batches[0].cells):
        raise ValueError(f"{source} has a header but no rows.")
    return replace(batches[0], cells=pd.concat([batch.cells for batch in batches]))


def read_batches(source: Source) -> Iterator[Table]:
    """Consecutive parts of the table; a table without rows gives one empty part."""
    try:
        with source.open() as (file, suffix):
            separator = ","
            if suffix in PARQUET:
                frames = _parquet_frames(file)
            elif suffix in WORKBOOKS:
                frames = grid_frames(sheet_rows(file, source), source, BATCH_CELLS)
            else:
                rows = TextRows(file, source)
                frames, separator = grid_frames(rows, source, BATCH_CELLS), rows.separator
            for frame in frames:
                yield Table(source, frame, separator)
    except UnicodeError as error:
        raise ValueError(
            f"{source} is not {source.encoding or 'UTF-8'} text. Save it as UTF-8, "
            "or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from error
    except pa.ArrowException as error:
        raise ValueError(f"Cannot read {source}: {error}") from error


def _parquet_frames(file: IO[bytes]) -> Iterator[pd.DataFrame]:
    parquet = pq.ParquetFile(file, pre_buffer=False)
    schema = parquet.schema_arrow
    names = [name for name in schema.names if not name.startswith("__index_level_")]
    # pandas stores an index of consecutive ids as a range in the metadata, not as a column.
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = [index for index in indexes if isinstance(index, dict) and index["name"] not in (None, *names)]
    batches = parquet.iter_batches(max(1, BATCH_CELLS // max(1, len(names))), columns=names)
    done = 0
    for batch in batches if parquet.metadata.num_rows else [schema.empty_table().select(names)]:
        frame = batch.to_pandas(ignore_metadata=True)
        positions = pd.RangeIndex(done, done + len(frame), name="row")
        for index in ranges:
            frame.insert(0, str(index["name"]), index["start"] + index["step"] * positions)
        done += len(frame)
        yield frame.set_axis(positions + 1)
