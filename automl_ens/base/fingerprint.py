"""A short digest that tells whether data and settings are the ones seen before.

Run folders keep these, so a digest must not depend on the machine or on a library's version.
"""

import hashlib
from dataclasses import fields, is_dataclass

import numpy as np
import pandas as pd


def fingerprint(*things: object) -> str:
    """Of frames, arrays, dataclasses, lists and dicts of them, and plain values."""
    digest = hashlib.sha256()
    for thing in things:
        digest.update(_content(thing))
        digest.update(b"\0")
    return digest.hexdigest()[:16]


def _content(thing: object) -> bytes | memoryview:
    if isinstance(thing, np.generic):
        thing = thing.item()
    if isinstance(thing, pd.Series):
        hashable = thing.astype(str) if thing.dtype == object else thing
        thing = pd.util.hash_pandas_object(hashable, index=False).to_numpy()
    if isinstance(thing, np.ndarray) and thing.dtype.kind in "biufMm":
        return np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data
    if (parts := _parts(thing)) is not None:
        return fingerprint(*parts).encode()
    return ascii(thing).encode()  # what `repr` escapes depends on Python's Unicode tables


def _parts(thing: object) -> list[object] | None:
    if isinstance(thing, pd.DataFrame | dict):
        return list(thing.items())
    if isinstance(thing, list | tuple | np.ndarray):
        return list(thing)
    if is_dataclass(thing) and not isinstance(thing, type):
        return [type(thing).__name__, *(getattr(thing, field.name) for field in fields(thing))]
    return None
