"""Plain data on disk: a zip of one JSON document and the arrays that it points to.

Only classes marked `@stored` can be named in a file, so reading one runs no code from it.
"""

import json
import math
import os
import zipfile
from dataclasses import dataclass, field, fields
from typing import IO, Any, TypeVar, cast, dataclass_transform

import numpy as np
from scipy import sparse

from automl_ens.base.files import replacing
from automl_ens.base.machine import format_bytes, free_memory

FORMAT = "automl-ens"
VERSION = 1
_ARRAY_KINDS = "biufSUMm"
_ALIGNMENT = 16
_BYTES_WORTH_CHECKING = 100e6  # against the free memory
_STORED: dict[str, type] = {}

T = TypeVar("T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def stored(cls: type[T]) -> type[T]:
    """Make `cls` a frozen dataclass that archives can hold. Its name and fields are the file format.

    If it has a `check` method, that runs on every instance read from a file.
    """
    _STORED[cls.__name__] = cls
    return dataclass(frozen=True, eq=False)(cls)


def stored_fields(value: Any) -> dict[str, Any]:
    """As `__getstate__`, it keeps cached properties out of a pickle."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


class PickleRefused(ValueError):
    """The file holds a pickle, and the caller did not allow that."""


@stored
class Pickled:
    """A user's own object: the one thing in a file that runs code when it is used."""

    payload: np.ndarray

    @classmethod
    def of(cls, value: object) -> "Pickled":
        import cloudpickle

        return cls(np.frombuffer(cloudpickle.dumps(value), np.uint8))

    def open(self) -> Any:
        import pickle

        return pickle.loads(self.payload.tobytes())


def write(
    path: str | os.PathLike[str], content: object, *, compress: bool = False, sync: bool = True
) -> None:
    encoder = _Encoder()
    document = {"format": FORMAT, "version": VERSION, "content": encoder.encode(content)}
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(path, sync=sync) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        archive.writestr("content.json", json.dumps(document))
        with archive.open("arrays.bin", "w", force_zip64=True) as arrays:
            for chunk in encoder.chunks:
                arrays.write(chunk)


def read(path: str | os.PathLike[str], expected: type[T], *, allow_pickle: bool = False) -> T:
    with open(path, "rb") as file:
        try:
            document, blob = _unzip(file)
            name, version, encoded = document["format"], int(document["version"]), document.get("content")
        except MemoryError as error:
            raise ValueError(f"{path} is too large for this machine's memory ({error}).") from error
        except Exception as error:  # zip, zlib and JSON each have their own ways to report damage
            raise ValueError(f"{path} is truncated, damaged or not an automl-ens file ({error}).") from error
    if name != FORMAT:
        raise ValueError(f"{path} is not an automl-ens file.")
    if version > VERSION:
        raise too_new(path, version)
    try:
        content = _Decoder(blob, allow_pickle).decode(encoded)
    except PickleRefused:
        raise PickleRefused(
            f"{path} holds a user's own estimator as a pickle, which can run any code. "
            "If you trust the file, load it with allow_pickle=True."
        ) from None
    except Exception as error:
        raise ValueError(f"{path} is damaged: {error!r}.") from error
    if not isinstance(content, expected):
        raise ValueError(f"{path} holds a {type(content).__name__}, not a {expected.__name__}.")
    return content


def too_new(path: str | os.PathLike[str], version: int) -> ValueError:
    return ValueError(f"{path} has format {version}, newer than this release reads. Upgrade automl-ens.")


def _unzip(file: IO[bytes]) -> tuple[Any, bytes]:
    with zipfile.ZipFile(file) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        if size > _BYTES_WORTH_CHECKING and size > free_memory():
            raise MemoryError(f"it unpacks to {format_bytes(size)}")
        return json.loads(archive.read("content.json")), archive.read("arrays.bin")


class _Encoder:
    def __init__(self) -> None:
        self.chunks: list[Any] = []
        self.size = 0

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list | tuple):
            return [item if type(item) is str else self.encode(item) for item in value]
        if isinstance(value, dict):
            return {"@": "dict", "items": self.encode(list(value.items()))}
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, sparse.csr_array):
            parts = self.encode([value.data, value.indices, value.indptr])
            return {"@": "csr", "parts": parts, "shape": self.encode(value.shape)}
        if _STORED.get(type(value).__name__) is not type(value):
            raise TypeError(f"A {type(value).__name__} cannot be stored: {value!r}")
        return {"@": type(value).__name__} | {
            f.name: self.encode(getattr(value, f.name)) for f in fields(cast(Any, value))
        }

    def _array(self, array: np.ndarray) -> dict[str, Any]:
        if array.dtype.kind not in _ARRAY_KINDS:
            return {"@": "objects", "items": self.encode(list(array))}
        node = {"@": "array", "dtype": array.dtype.str, "shape": array.shape, "offset": self.size}
        padding = bytes(-array.nbytes % _ALIGNMENT)
        self.chunks += [np.ascontiguousarray(array).reshape(-1).view(np.uint8), padding]
        self.size += array.nbytes + len(padding)
        return node


@dataclass
class _Decoder:
    blob: bytes
    allow_pickle: bool

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return [item if type(item) is str else self.decode(item) for item in node]
        if not isinstance(node, dict):
            return node
        kind = node["@"]
        if kind == "array":
            return self._array(np.dtype(node["dtype"]), node["shape"], node["offset"])
        parts = {name: self.decode(part) for name, part in node.items() if name != "@"}
        if kind == "dict":
            return dict(parts["items"])
        if kind == "objects":
            return np.array(parts["items"], dtype=object)
        if kind == "csr":
            matrix = sparse.csr_array(
                tuple(part.copy() for part in parts["parts"]), shape=tuple(parts["shape"])
            )
            matrix.check_format(full_check=True)
            return matrix
        if kind == "Pickled" and not self.allow_pickle:
            raise PickleRefused
        value = _STORED[kind](**parts)
        if hasattr(value, "check"):
            value.check()
        return value

    def _array(self, dtype: np.dtype, shape: list[int], offset: int) -> np.ndarray:
        if dtype.kind not in _ARRAY_KINDS or offset % _ALIGNMENT or min(shape, default=0) < 0:
            raise ValueError(f"an array of {dtype}, shape {shape}, at {offset}")
        return np.frombuffer(self.blob, dtype, math.prod(shape), offset).reshape(shape)
