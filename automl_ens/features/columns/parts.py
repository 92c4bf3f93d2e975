"""The parts of structured strings: the deck in "B/12/P", the title in a name, the street in an address."""

import re
from typing import Any

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.columns.categories import Categories, label_of
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.numbers import Numbers

_TOKEN = re.compile(r"[^\W\d_]+|\d{1,30}")
_PLACES = (0, 1, 2, -1)
_MAX_TOKENS = 6
_MOSTLY = 0.85


def _tokens(cell: Any) -> list[str]:
    return [] if cell is None else _TOKEN.findall(label_of(cell))


def _by_place(cells: Cells, places: list[int]) -> list[Cells]:
    split = [_tokens(cell) for cell in cells.values]
    return [
        Cells(
            cells.name,
            np.array([t[at] if -len(t) <= at < len(t) else None for t in split], object),
            cells.codes,
        )
        for at in places
    ]


@stored
class Parts:
    places: list[int]
    readers: list[Numbers | Categories]

    @classmethod
    def fit(cls, cells: Cells, *, one_per_row: bool) -> "Parts | None":
        """Keep the places that hold one kind of thing, shared between different strings."""
        lengths = np.array([len(_tokens(cell)) for cell in cells.sample()])
        if not 1.5 <= lengths.mean() <= _MAX_TOKENS:
            return None
        same_length = np.mean(lengths == np.median(lengths)) > _MOSTLY
        places = [at for at in _PLACES if at >= 0 or not (same_length and np.median(lengths) < len(_PLACES))]
        kept: dict[int, Numbers | Categories] = {}
        for place, part in zip(places, _by_place(cells, places), strict=True):
            tokens = [token for token in part.values if token is not None]
            if len(tokens) < len(part.values) / 2:
                continue
            digits, variety = np.mean([token.isdigit() for token in tokens]), len(set(tokens)) / len(tokens)
            # The serial number in a row id gives away the row's position and nothing else.
            if digits > _MOSTLY and (variety < 0.2 or not one_per_row):
                kept[place] = Numbers(lenient=True)
            elif digits < 1 - _MOSTLY and variety < 0.5:
                kept[place] = Categories.fit(part)
        return cls(list(kept), list(kept.values())) if kept else None

    @property
    def levels(self) -> list[int]:
        return [reader.levels[0] for reader in self.readers]

    def read(self, cells: Cells) -> np.ndarray:
        parts = _by_place(cells.distinct(), self.places)
        return np.hstack([reader.read(part) for reader, part in zip(self.readers, parts, strict=True)])
