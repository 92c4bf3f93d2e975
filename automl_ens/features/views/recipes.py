"""The named views, each as a short list of steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from automl_ens.base.archive import stored
from automl_ens.features.table import Table
from automl_ens.features.views.arithmetic import with_arithmetic
from automl_ens.features.views.dense import one_hot, scaled
from automl_ens.features.views.draft import Draft, Rows, sample_of
from automl_ens.features.views.encodings import with_counts, with_group_deviations, with_target_encodings
from automl_ens.features.views.imputing import imputed
from automl_ens.features.views.keys import as_slots, singles
from automl_ens.features.views.ranking import usefulness
from automl_ens.features.views.sparse import expanded
from automl_ens.features.views.word_scores import with_word_scores

OPTIONS = {
    "view": ("native", "encoded", "rich", "dense", "dense_rich", "sparse", "sparse_rich"),
    "impute": ("median", "mean", "most_frequent", "constant", "drop", "predict"),
    "encode": ("ordinal", "one_hot", "target"),
}
_LEVELS_WORTH_ENCODING = 6
_MOST_LEVELS_BESIDE_AN_ENCODING = 12
_MOST_LEVELS = 254  # the tree kernel's codes, less one for gaps and one for the rest
_COUNTED, _PAIRED, _GROUPS = 12, 6, 3


@dataclass(frozen=True)
class Recipe:
    view: str  # one of the names above, or "raw" for a user's own pipeline
    impute: str | None = None
    encode: str | None = None
    select_k: int | None = None


@stored
class Raw:
    def apply(self, X: np.ndarray, table: Table) -> object:
        return table.raw


@stored
class CapCodes:
    """Rare levels share one code. Their rank by frequency is in a copy of the column."""

    columns: np.ndarray

    def apply(self, X: np.ndarray, table: Table) -> np.ndarray:
        capped = np.hstack([X, X[:, self.columns]])
        capped[:, self.columns] = np.minimum(X[:, self.columns], _MOST_LEVELS)
        return capped


Remember = Callable[[tuple[object, ...], Callable[[], Draft]], Draft]


def cook(recipe: Recipe, rows: Rows, remember: Remember) -> Draft:
    """Fit a view. `remember(key, make)` may answer from a cache, since views share their costly stages."""
    start = Draft.start(rows)
    if recipe.view == "raw":
        return start.changed(Raw())
    if recipe.select_k is not None:
        start = remember(("best", recipe.select_k), lambda: _best_columns(start, recipe.select_k or 1))
    if recipe.impute == "drop":
        start = _complete_columns(start)
    stage = (recipe.select_k, recipe.impute == "drop", recipe.encode)

    def native() -> Draft:
        return remember(("native", *stage), lambda: with_word_scores(start))

    def encoded() -> Draft:
        return remember(("encoded", *stage), lambda: _encoded(native(), recipe.encode))

    def rich() -> Draft:
        return remember(("rich", *stage), lambda: _rich(encoded(), len(start.levels)))

    if recipe.view.startswith("sparse"):
        return _sparse(start, recipe, encoded() if recipe.view == "sparse_rich" else None)
    plain = recipe.view == "native" and recipe.encode is None
    draft = (rich if recipe.view.endswith("rich") else native if plain else encoded)()
    return _shaped(draft, recipe, n_numbers=int(np.sum(start.levels == 0)))


def _shaped(draft: Draft, recipe: Recipe, n_numbers: int) -> Draft:
    """The last steps, which give the columns the form that the family reads."""
    if recipe.encode == "ordinal":
        draft = replace(draft, levels=0 * draft.levels)
    elif recipe.encode == "target":
        draft = draft.keeping(np.flatnonzero(draft.levels == 0))
    dense = recipe.view.startswith("dense")
    if dense or recipe.impute:
        draft = imputed(draft, recipe.impute or "median", predictors=n_numbers)
    if dense:
        return one_hot(scaled(draft))
    return _for_trees(one_hot(draft) if recipe.encode == "one_hot" else draft, recipe.view)


def _best_columns(start: Draft, count: int) -> Draft:
    encoded = _encoded(with_word_scores(start), None)
    per_source = np.bincount(encoded.sources[:, 0], usefulness(encoded) + 1e-12)
    best = np.argsort(-per_source, kind="stable")[:count]
    chosen = start.keeping(np.flatnonzero(np.isin(start.sources[:, 0], best)))
    return replace(chosen, texts=[source for source in start.texts if source in best])


def _complete_columns(start: Draft) -> Draft:
    complete = np.flatnonzero(~np.isnan(start.X).any(axis=0))
    return start.keeping(complete) if len(complete) else start


def _encoded(draft: Draft, encode: str | None) -> Draft:
    if encode in ("ordinal", "one_hot"):
        return draft
    fewest = 1 if encode == "target" else _LEVELS_WORTH_ENCODING
    return with_target_encodings(draft, singles(np.flatnonzero(draft.levels >= fewest)))


@dataclass(frozen=True)
class _Useful:
    """Columns of the table, the most useful first."""

    every: list[int]
    repeating: list[int]  # their values come often enough to serve as keys
    numbers: list[int]

    @classmethod
    def among(cls, encoded: Draft, n_columns: int) -> "_Useful":
        gains = usefulness(encoded)
        sources, levels = encoded.sources[:, 0], encoded.levels[:n_columns]
        # A category also gets the credit of its encodings.
        of_encodings = np.bincount(sources[n_columns:], gains[n_columns:], sources.max() + 1)
        credit = gains[:n_columns] + (levels > 0) * of_encodings[sources[:n_columns]]
        every = np.argsort(-credit, kind="stable")[: 4 * _COUNTED].tolist()
        sample = sample_of(encoded.X, 30_000)
        distinct = {column: len(np.unique(sample[:, column])) for column in every}
        repeating = [column for column in every if distinct[column] < len(sample) / 3]
        numbers = [column for column in every if not levels[column] and distinct[column] > 2]
        return cls(every, repeating, numbers)

    def pairs(self, width: int) -> np.ndarray:
        """Fewer where each pair brings a column per class."""
        return as_slots(combinations(self.repeating[: _PAIRED if width <= 3 else _PAIRED // 2], 2))


def _rich(draft: Draft, n_columns: int) -> Draft:
    if not n_columns:
        return draft
    useful, width = _Useful.among(draft, n_columns), draft.rows.targets.shape[1]
    keyed = [
        column
        for column in useful.repeating[: _COUNTED if width <= 3 else _PAIRED]
        if column in useful.numbers
    ]
    groups = [column for column in useful.repeating if draft.levels[column] > 2][:_GROUPS]
    draft = with_target_encodings(draft, np.vstack([singles(keyed), useful.pairs(width)]))
    draft = with_counts(draft, singles(useful.every[:_COUNTED]))
    draft = with_group_deviations(draft, groups, useful.numbers[:_GROUPS])
    return with_arithmetic(draft, as_slots(combinations(useful.numbers[: _PAIRED - 1], 2)))


def _sparse(start: Draft, recipe: Recipe, encoded: Draft | None) -> Draft:
    slots = [singles(np.flatnonzero(start.levels))]
    if encoded is not None and len(start.levels):
        useful = _Useful.among(encoded, len(start.levels))
        slots += [singles(column for column in useful.repeating if column in useful.numbers)]
        slots += [as_slots(combinations(useful.repeating[: _PAIRED + 2], 2))]
    return expanded(imputed(start, recipe.impute or "median", predictors=len(start.levels)), np.vstack(slots))


def _for_trees(draft: Draft, view: str) -> Draft:
    if view != "native":
        return replace(
            draft, levels=np.where(draft.levels > _MOST_LEVELS_BESIDE_AN_ENCODING, 0, draft.levels)
        )
    if not len(crowded := np.flatnonzero(draft.levels > _MOST_LEVELS)):
        return draft
    levels = np.r_[np.minimum(draft.levels, _MOST_LEVELS), 0 * crowded]
    return draft.changed(CapCodes(crowded), levels, np.r_[np.arange(len(draft.levels)), crowded])
