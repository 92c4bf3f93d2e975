"""The one form that all seven tree families are frozen into."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from automl_ens.base.archive import stored, stored_fields
from automl_ens.predictors.links import LINKS

CODES = 256  # of categories
GAP = CODES - 1
SET_BYTES = CODES // 8
SHORT_SET = 32  # bits


class _Index(NamedTuple):
    """What the kernel needs beyond the stored arrays."""

    split_starts: np.ndarray  # per tree, and one more: its place in `splits`
    splits: np.ndarray
    used: np.ndarray  # the values that occur in `columns`
    short_sets: np.ndarray  # per set: as one word if all high codes go the same way, else 0
    leaves: np.ndarray  # per node: its row of `values`
    members: np.ndarray  # a byte per set and code


@stored
class Trees:
    """Trees laid end to end. A node's children are neighbours, and a leaf is its own child."""

    n_columns: int
    roots: np.ndarray  # per tree: its first node
    outputs: np.ndarray  # per tree: the first output that it adds to
    columns: np.ndarray  # per node: 2 * column, plus 1 if gaps go right
    thresholds: np.ndarray  # per node: larger values go right
    children: np.ndarray  # per node: the left child
    sets: np.ndarray  # per node: its row of `members`; row 0 is empty
    members: np.ndarray  # per set: bits for the category codes that go right
    values: np.ndarray  # per leaf, in node order
    base: np.ndarray
    link: str
    votes: np.ndarray | None = None  # per tree: its weight in a median, which then replaces the sum

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.staged(X, [len(self.roots)])[0]

    def staged(self, X: np.ndarray, counts: list[int]) -> list[np.ndarray]:
        """The predictions of the first trees, for each of the rising `counts`, in one pass."""
        from automl_ens.predictors.tree_kernel import add_trees

        if X.shape[1] != self.n_columns:
            raise ValueError(f"The trees read {self.n_columns} columns, not {X.shape[1]}.")
        X = np.ascontiguousarray(X, np.float32)
        index, raw, stages = self._index, self.base[:, None].repeat(len(X), axis=1), []
        for start, end in zip([0, *counts], counts, strict=False):
            per_tree = self.roots[start:end], self.outputs[start:end], index.split_starts[start:]
            per_node = self.columns, self.children, self.sets, index.short_sets, index.leaves, self.thresholds
            add_trees(X, *per_tree, index.splits, index.used, *per_node, index.members, self.values, raw)
            stages.append(
                LINKS[self.link](raw.T.copy()) if self.votes is None else _median(raw.T, self.votes)
            )
        return stages

    @cached_property
    def _index(self) -> _Index:
        is_leaf, members = self._is_leaf(), np.unpackbits(self.members, axis=1, bitorder="little")
        splits, high = np.flatnonzero(~is_leaf), members[:, SHORT_SET - 2 : GAP]
        words = members[:, [*range(SHORT_SET - 1), GAP]] @ 2 ** np.arange(SHORT_SET)
        indexes = (
            np.append(np.searchsorted(splits, self.roots), len(splits)),
            splits,
            np.flatnonzero(np.bincount(self.columns)),
            np.where(high.min(axis=1) == high.max(axis=1), words, 0),
            is_leaf.cumsum() - is_leaf,
        )
        return _Index._make([*(index.astype(np.uint32) for index in indexes), members.ravel()])

    def _is_leaf(self) -> np.ndarray:
        return self.children == np.arange(len(self.children))

    __getstate__ = stored_fields

    def first(self, count: int) -> "Trees":
        if count >= len(self.roots):
            return self
        end = self.roots[count]
        return replace(
            self,
            roots=self.roots[:count],
            outputs=self.outputs[:count],
            columns=self.columns[:end],
            thresholds=self.thresholds[:end],
            children=self.children[:end],
            sets=self.sets[:end],
            members=self.members[: self.sets[:end].max() + 1],
            values=self.values[: self._is_leaf()[:end].sum()],
        )

    def work(self) -> float:
        depth = 1.5 * np.log2(1 + len(self.values) / len(self.roots))
        return float(len(self.roots) * (1.5 * depth + self.values.shape[1]))

    def check(self) -> None:
        """Prove that the kernel stays inside every array, and that every walk ends at a leaf."""
        nodes, trees = len(self.children), len(self.roots)
        forms = [
            *[(array, np.uint32, (trees,)) for array in (self.roots, self.outputs)],
            *[(array, np.uint32, (nodes,)) for array in (self.columns, self.children, self.sets)],
            (self.thresholds, np.float32, (nodes,)),
            (self.members, np.uint8, (len(self.members), SET_BYTES)),
            (self.values, np.float32, (len(self.values), self.values.shape[-1])),
            (self.base, np.float64, (len(self.base),)),
        ]
        if any(array.dtype != dtype or array.shape != shape for array, dtype, shape in forms):
            raise ValueError("a tree array has the wrong type or shape")
        leaf, children = self._is_leaf(), self.children.astype(np.int64)
        sound = (
            self.roots.max() < nodes
            and int(self.outputs.max()) + self.values.shape[1] <= len(self.base)
            and self.columns.max() < 2 * self.n_columns
            and self.sets.max() < len(self.members)
            and not self.members[0].any()
            and len(self.values) == leaf.sum()
            and (leaf | ((children > np.arange(nodes)) & (children + 1 < nodes))).all()
            and (self.thresholds[leaf] == np.inf).all()
            and not self.sets[leaf].any()
        )
        if not sound:
            raise ValueError("a tree points outside its arrays")


def _median(outputs: np.ndarray, votes: np.ndarray) -> np.ndarray:
    order = np.argsort(outputs, axis=1)
    cumulative = votes[order].cumsum(axis=1)
    middle = (cumulative >= cumulative[:, -1:] / 2).argmax(axis=1, keepdims=True)
    return np.take_along_axis(outputs, np.take_along_axis(order, middle, axis=1), axis=1)
