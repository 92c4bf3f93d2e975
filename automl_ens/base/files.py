"""Writing a file whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PARTIAL = re.compile(r"\..+\.[0-9a-f]{8}\.partial")
_LONGEST_NAME_KEPT = 50  # so that the partial file's name is never too long for the file system


def is_partial(path: Path) -> bool:
    """Whether this is what `replacing` leaves behind when its process is killed."""
    return bool(_PARTIAL.fullmatch(path.name))


@contextmanager
def replacing(path: str | os.PathLike[str], *, sync: bool = True) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` once it is complete and, with `sync`, on the disk."""
    target = Path(path).expanduser()
    with writing_to(path):
        is_stream = target.is_char_device() or target.is_fifo()  # such as /dev/null, which must stay
        with target.open("wb") if is_stream else _in_place_of(target.resolve(), sync) as file:
            yield file


@contextmanager
def writing_to(path: str | os.PathLike[str]) -> Iterator[None]:
    """Make an error such as a full disk say which file it was about."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, f"Cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _in_place_of(target: Path, sync: bool) -> Iterator[IO[bytes]]:
    partial = target.with_name(f".{target.name[:_LONGEST_NAME_KEPT]}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            with suppress(OSError):  # there is no earlier file, or the file system has no modes
                shutil.copymode(target, partial)
            yield file
            file.flush()
            if sync:
                os.fsync(file.fileno())
        partial.replace(target)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise
    if sync:
        _sync_names(target.parent)


def _sync_names(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
