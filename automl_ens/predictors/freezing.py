"""From the node lists that libraries keep to `Trees`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from automl_ens.predictors.trees import CODES, GAP, Trees


@dataclass(frozen=True)
class Nodes:
    """The nodes of all trees, end to end. A tree starts with its root; a split precedes those below it."""

    sizes: np.ndarray  # per tree
    left: np.ndarray  # counted from the tree's root; negative at a leaf
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray  # larger values go right
    gaps_go_right: np.ndarray
    value: np.ndarray  # a row per node
    category_nodes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # in rising order
    codes_going_right: np.ndarray = field(default_factory=lambda: np.zeros((0, CODES), bool))


def freeze(
    nodes: Nodes, n_columns: int, base: np.ndarray, link: str, votes: np.ndarray | None = None
) -> Trees:
    """Trees whose leaves are narrower than `base` take turns at its outputs."""
    n_trees = len(nodes.sizes)
    starts = nodes.sizes.cumsum() - nodes.sizes
    splits = np.flatnonzero(nodes.left >= 0)
    tree = np.repeat(np.arange(n_trees), nodes.sizes)[splits]
    # Each split's children get the next two places; each tree needs one more for its root.
    pair = 2 * np.arange(len(splits)) + tree + 1
    roots = 2 * np.searchsorted(tree, np.arange(n_trees)) + np.arange(n_trees)
    source = np.empty(2 * len(splits) + n_trees, np.intp)
    source[roots] = starts
    source[pair] = starts[tree] + nodes.left[splits]
    source[pair + 1] = starts[tree] + nodes.right[splits]

    child, sets = np.zeros((2, len(nodes.left)), np.uint32)
    child[splits] = pair
    sets[nodes.category_nodes] = np.arange(1, len(nodes.category_nodes) + 1)
    members = np.vstack([np.zeros((1, CODES), bool), nodes.codes_going_right])
    members[1:, GAP] = nodes.gaps_go_right[nodes.category_nodes]
    leaf = nodes.left[source] < 0
    by_value = ~leaf & (sets[source] == 0)
    return Trees(
        n_columns=n_columns,
        roots=roots.astype(np.uint32),
        outputs=(np.arange(n_trees) * nodes.value.shape[1] % len(base)).astype(np.uint32),
        columns=np.where(leaf, 0, 2 * nodes.column[source] + nodes.gaps_go_right[source]).astype(np.uint32),
        thresholds=np.where(by_value, _round_down(nodes.threshold[source]), np.float32(np.inf)),
        children=np.where(leaf, np.arange(len(source)), child[source]).astype(np.uint32),
        sets=sets[source],
        members=np.packbits(members, axis=1, bitorder="little"),
        values=nodes.value[source[leaf]].astype(np.float32),
        base=np.asarray(base, np.float64),
        link=link,
        votes=votes,
    )


def _round_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 thresholds that split float32 inputs exactly as these do."""
    exact = np.clip(thresholds.astype(np.float64), -3e38, 3e38)
    nearest = exact.astype(np.float32)
    return np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def scikit_nodes(estimators: Sequence[Any], values: Sequence[np.ndarray]) -> Nodes:
    """The nodes of scikit-learn decision trees, with the given values per tree."""
    trees = [estimator.tree_ for estimator in estimators]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    return Nodes(
        sizes=np.array([tree.node_count for tree in trees]),
        left=joined("children_left"),
        right=joined("children_right"),
        column=joined("feature"),
        threshold=joined("threshold"),
        gaps_go_right=joined("missing_go_to_left") == 0,
        value=np.concatenate(values, dtype=np.float32),
    )


def freeze_average(estimators: Sequence[Any]) -> Trees:
    """The mean of scikit-learn decision trees, as in a forest."""
    width = estimators[0].tree_.value.shape[2]
    kept = slice(1, None) if width == 2 else slice(None)
    values = [(tree.tree_.value[:, 0, kept] / len(estimators)).astype(np.float32) for tree in estimators]
    base = np.zeros(values[0].shape[1])
    return freeze(scikit_nodes(estimators, values), estimators[0].n_features_in_, base, "identity")
