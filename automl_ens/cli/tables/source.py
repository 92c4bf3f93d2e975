"""Where a table's bytes are: in a file, a compressed file or an archive."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from automl_ens.base.errors import unknown_name
from automl_ens.cli.console import listed

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WITH_PART = re.compile(rf"(.+(?:{'|'.join(map(re.escape, [*WORKBOOKS, '.zip']))})):(.+)", re.IGNORECASE)
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass(frozen=True)
class Source:
    """A table as the user named it: ``train.csv``, ``data.zip:train.csv`` or ``book.xlsx:Sheet2``."""

    name: str
    encoding: str | None = None
    decimal: str | None = None

    def __str__(self) -> str:
        return self.name

    @property
    def path(self) -> Path:
        found = _WITH_PART.fullmatch(self.name)
        return Path(found[1] if found else self.name)

    @property
    def part(self) -> str | None:
        found = _WITH_PART.fullmatch(self.name)
        return found[2] if found else None

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], str]]:
        """The unpacked bytes, and the suffix that tells their format."""
        suffix = self.path.suffix.lower()
        if self.path.exists() and not self.path.is_file():
            raise ValueError(f"{self} is a folder or a pipe. Name a file.")
        try:
            if suffix == ".zip":
                with zipfile.ZipFile(self.path) as archive:
                    member = self.choose("file", self.part, _members(archive))
                    if archive.getinfo(member).flag_bits & 1:
                        raise ValueError(f"{self} is protected by a password. Unpack it first.")
                    with archive.open(member) as file:
                        yield file, PurePosixPath(member).suffix.lower()
            else:
                inner = Path(self.path.stem).suffix.lower() if suffix in _DECOMPRESSORS else suffix
                with _DECOMPRESSORS.get(suffix, open)(self.path, "rb") as file:
                    yield file, inner
        except _DAMAGE as error:
            raise ValueError(f"Cannot read {self}: {getattr(error, 'strerror', None) or error}.") from error

    def choose(self, what: str, named: str | None, parts: list[str]) -> str:
        """The part that was named, or else the only one."""
        if not parts:
            raise ValueError(f"{self} is empty.")
        if named is None and len(parts) > 1:
            raise ValueError(
                f"{self} holds the {what}s {listed(parts)}. Name one, as in '{self}:{parts[0]}'."
            )
        if named is not None and named not in parts:
            raise unknown_name(f"{what} in {self.path}:", named, parts)
        return named or parts[0]


def _members(archive: zipfile.ZipFile) -> list[str]:
    """The files in an archive, without the hidden ones that macOS adds."""
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    return [name for name in files if not PurePosixPath(name).name.startswith(".")]
