"""Writing a table whole or not at all, and never over an input."""

import gzip
import os
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from automl_ens.base.files import replacing
from automl_ens.cli.tables.grid import UNNAMED
from automl_ens.cli.tables.source import PARQUET, WORKBOOKS

STDOUT = Path("-")
_NOT_WRITTEN = (*WORKBOOKS, ".bz2", ".xz")


def check_outputs(
    outputs: Mapping[str, Path | None], inputs: Iterable[Path], coming: Path | None = None
) -> None:
    """Refuse now what could not be written later. `outputs` go by flag; `coming` is the run folder."""
    taken = dict.fromkeys(inputs, "an input")
    for flag, path in outputs.items():
        if path is None:
            continue
        for other, role in taken.items():
            if _same_file(path, other):
                raise ValueError(f"{flag} {path} would overwrite {role}. Choose another path.")
        taken[path] = f"the output of {flag}"
        if path != STDOUT and (obstacle := _obstacle(path, coming)):
            raise ValueError(f"Cannot write {flag} {path}: {obstacle}.")


def _same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _obstacle(path: Path, coming: Path | None) -> str | None:
    folder = path.resolve().parent
    if path.suffix.lower() in _NOT_WRITTEN:
        return "tables are written as .csv, .tsv, .parquet, .gz or .zip"
    if path.exists() and not path.is_file():
        return "it is a folder or a device; name a file, or - for standard output"
    if coming and path.resolve() == coming.resolve():
        return "it is the run folder"
    if not folder.is_dir():
        return None if coming and coming.resolve().is_relative_to(folder) else f"there is no folder {folder}"
    if not os.access(folder, os.W_OK | os.X_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "permission denied"
    return None


def write_table(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    """Write the frames, of which there must be one at least, as one table in the format of the suffix."""
    if path == STDOUT:
        _write_text(sys.stdout.buffer, iter(frames), ",")
        sys.stdout.buffer.flush()
        return
    with ExitStack() as stack:
        file: Any = stack.enter_context(replacing(path))
        inner = Path(path.stem if Path(path.stem).suffix else f"{path.stem}.csv")
        if path.suffix.lower() == ".gz":
            file = stack.enter_context(gzip.GzipFile(inner.name, "wb", fileobj=file))
        elif path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED))
            file = stack.enter_context(archive.open(inner.name, "w", force_zip64=True))
        else:
            inner = path
        if inner.suffix.lower() in PARQUET:
            _write_parquet(file, iter(frames))
        else:
            _write_text(file, iter(frames), "\t" if inner.suffix.lower() == ".tsv" else ",")


def _write_text(file: IO[bytes], frames: Iterator[pd.DataFrame], separator: str) -> None:
    for number, frame in enumerate(frames):
        named = frame.rename(columns={UNNAMED: ""})
        file.write(named.to_csv(sep=separator, index=False, header=not number, lineterminator="\n").encode())


def _write_parquet(file: IO[bytes], frames: Iterator[pd.DataFrame]) -> None:
    first = pa.Table.from_pandas(next(frames), preserve_index=False)
    with pq.ParquetWriter(file, first.schema) as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, first.schema, preserve_index=False))
