"""Looking up values, and pairs of values, among those that training saw."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from automl_ens.base.archive import stored, stored_fields

_FEW_ROWS = 8
_ODD, _ANOTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


def singles(columns: Iterable[int]) -> np.ndarray:
    """Slots for single columns: each is paired with itself."""
    return as_slots((column, column) for column in columns)


def as_slots(pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    return np.array(list(pairs), np.int64).reshape(-1, 2)


def _hashes(X: np.ndarray, slots: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    bits = X.view(np.uint32).T
    mixed = (bits[slots[:, 0]].astype(np.uint64) << np.uint64(32)) | bits[slots[:, 1]]
    mixed *= _ODD
    mixed += (numbers.astype(np.uint64) * _ANOTHER_ODD)[:, None]
    return mixed


@stored
class Keys:
    """A slot is a pair of columns, and a key is a pair of values in a slot. One search serves all slots."""

    slots: np.ndarray
    known: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, slots: np.ndarray) -> tuple["Keys", list[np.ndarray]]:
        """Also, per slot, each row's key, counted from the slot's first."""
        found = [pd.factorize(_hashes(X, slots[[at]], np.array([at]))[0]) for at in range(len(slots))]
        return cls(slots, np.concatenate([known for _, known in found])), [codes for codes, _ in found]

    @cached_property
    def _index(self) -> pd.Index:
        index = pd.Index(self.known)
        index.get_indexer(self.known[:1])  # builds the hash table before two threads can race to
        return index

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.known)
        return order, self.known[order]

    __getstate__ = stored_fields

    def find(self, X: np.ndarray) -> np.ndarray:
        """Per row and slot: the key's place in `known`, or -1."""
        hashes = _hashes(X, self.slots, np.arange(len(self.slots)))
        if len(X) <= _FEW_ROWS:  # asking pandas would take far longer than the search itself
            order, ordered = self._sorted
            places = np.minimum(ordered.searchsorted(hashes), len(ordered) - 1)
            return np.where(ordered[places] == hashes, order[places], -1).T
        return self._index.get_indexer(hashes.ravel()).reshape(hashes.shape).T
