"""A short digest that tells whether data and settings are the ones seen before."""

import hashlib

import numpy as np
import pandas as pd


def fingerprint(*things: object) -> str:
    """Of frames, arrays, lists of them, and plain values."""
    digest = hashlib.sha256()
    for thing in things:
        if isinstance(thing, pd.DataFrame):
            digest.update(fingerprint(*thing.columns, *(column for _, column in thing.items())).encode())
        elif isinstance(thing, pd.Series):
            digest.update(pd.util.hash_pandas_object(thing, index=False).to_numpy())
        elif isinstance(thing, np.ndarray) and thing.dtype != object:
            digest.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8))
        elif isinstance(thing, list | tuple | np.ndarray):
            digest.update(fingerprint(*thing).encode())
        else:
            digest.update(repr(thing.item() if isinstance(thing, np.generic) else thing).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]
