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
_SAMPLE = 10_000


def _tokens(cell: Any) -> list[str]:
    return [] if cell is None else _TOKEN.findall(label_of(cell))


def _by_place(cells: Cells, places: list[int]) -> list[Cells]:
    split = [_tokens(cell) for cell in cells.values] if places else []
    parts = [[tokens[at] if -len(tokens) <= at < len(tokens) else None for tokens in split] for at in places]
    return [Cells(cells.name, np.array(part, object), cells.codes) for part in parts]


def _places_in(sample: list[Any]) -> list[int]:
    lengths = np.array([len(_tokens(cell)) for cell in sample])
    if not 1.5 <= lengths.mean() <= _MAX_TOKENS:
        return []
    usual = np.median(lengths)
    last_is_covered = usual < len(_PLACES) and np.mean(lengths == usual) > _MOSTLY
    return [at for at in _PLACES if at >= 0 or not last_is_covered]


def _kind_of(part: np.ndarray, one_per_row: bool) -> type[Numbers | Categories] | None:
    tokens = [token for token in part if token is not None]
    if len(tokens) < len(part) / 2 or len(set(part)) == 1:
        return None
    digits, variety = np.mean([token.isdigit() for token in tokens]), len(set(tokens)) / len(tokens)
    # The serial number in a row id gives away the row's position and nothing else.
    if digits > _MOSTLY and (variety < 0.2 or not one_per_row):
        return Numbers
    return Categories if digits < 1 - _MOSTLY and variety < 0.5 else None


@stored
class Parts:
    places: list[int]
    readers: list[Numbers | Categories]

    @classmethod
    def fit(cls, cells: Cells, *, one_per_row: bool) -> "Parts | None":
        """Keep the places that hold one kind of thing, shared between different strings."""
        sample = Cells(cells.name, np.array(cells.sample(_SAMPLE), object))
        places = _places_in(cells.sample())
        kinds = [_kind_of(part.values, one_per_row) for part in _by_place(sample, places)]
        kept = {place: kind for place, kind in zip(places, kinds, strict=True) if kind}
        labelled = [place for place, kind in kept.items() if kind is Categories]
        categories = dict(zip(labelled, map(Categories.fit, _by_place(cells, labelled)), strict=True))
        return cls(list(kept), [categories.get(at) or Numbers(lenient=True) for at in kept]) if kept else None

    @property
    def levels(self) -> list[int]:
        return [reader.levels[0] for reader in self.readers]

    def read(self, cells: Cells) -> np.ndarray:
        parts = _by_place(cells.distinct(), self.places)
        return np.hstack([reader.read(part) for reader, part in zip(self.readers, parts, strict=True)])
