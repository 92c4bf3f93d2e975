"""Free text: its outward shape, and its words as TF-IDF."""

import re
from collections import Counter
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from automl_ens.base.archive import stored
from automl_ens.features.columns.categories import label_of
from automl_ens.features.columns.cells import Cells

# Chinese and Japanese have no spaces, so each character counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|[^\s.,]")
_SPACED = re.compile(rf"[^\s{_UNSPACED}]+|\S")
_MAX_TERMS = 50_000
_TEXTS_FOR_VOCABULARY = 30_000


def word_count(cell: Any) -> int:
    return len(_SPACED.findall(label_of(cell)))


def _terms(cell: Any) -> list[str]:
    words = [] if cell is None else _WORD.findall(label_of(cell).casefold())
    return [*words, *map(" ".join, pairwise(words))]


@stored
class TextShape:
    @property
    def levels(self) -> list[int]:
        return [0] * 4

    def read(self, cells: Cells) -> np.ndarray:
        cells = cells.distinct()
        shapes = [(np.nan,) * 4 if cell is None else _shape(label_of(cell)) for cell in cells.values]
        return cells.spread(np.array(shapes, np.float64).reshape(-1, 4))


def _shape(text: str) -> tuple[int, ...]:
    return len(text), len(text.split()), sum(map(str.isupper, text)), sum(map(str.isdigit, text))


@stored
class Words:
    terms: list[str]  # words and pairs of words
    rarity: np.ndarray

    @classmethod
    def fit(cls, cells: Cells) -> "Words | None":
        texts = cells.distinct().sample(_TEXTS_FOR_VOCABULARY)
        counts = Counter(chain.from_iterable(set(_terms(text)) for text in texts))
        shared = [term for term, count in counts.items() if count > 1]
        terms = sorted(shared, key=lambda term: (-counts[term], term))[:_MAX_TERMS]
        rarity = 1 + np.log((1 + len(texts)) / (1 + np.array([counts[term] for term in terms])))
        return cls(terms, rarity.astype(np.float32)) if terms else None

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def read(self, cells: Cells) -> sparse.csr_array:
        """A row of unit length per cell; a term counts once however often it is used."""
        cells, places = cells.distinct(), self._places
        found = [sorted({places[term] for term in _terms(cell) if term in places}) for cell in cells.values]
        sizes = np.array([len(terms) for terms in found], np.int32)
        columns = np.fromiter(chain.from_iterable(found), np.int32)
        rows, weights = np.repeat(np.arange(len(found)), sizes), self.rarity[columns]
        weights = (weights / np.sqrt(np.bincount(rows, weights**2))[rows]).astype(np.float32)
        starts = np.concatenate([[0], sizes.cumsum()], dtype=np.int32)
        return cells.spread(sparse.csr_array((weights, columns, starts), shape=(len(found), len(self.terms))))
