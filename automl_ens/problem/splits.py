"""Every split of the rows, so that groups, copies and time order are honoured in one place."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from automl_ens.base.machine import no_warnings
from automl_ens.problem.schemes import TimeFolds, WithExtraRows

_INNER_PARTS = 5
_INNER_PARTS_IN_TIME = 12  # the first part learns from nothing, so it should be small
_UNITS_PLACED_ONE_BY_ONE = 500


class Fold(NamedTuple):
    train: np.ndarray
    valid: np.ndarray


class OutOfFold:
    """Collects predictions fold by fold. A row that several folds validate gets their mean."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.sums, self.counts = np.zeros(shape), np.zeros(shape[0])

    def add(self, rows: np.ndarray, prediction: np.ndarray) -> None:
        self.sums[rows] += prediction
        self.counts[rows] += 1

    def mean(self) -> np.ndarray:
        """For the rows that have any."""
        return self.sums[self.counts > 0] / self.counts[self.counts > 0, None]


class Parts(NamedTuple):
    """A partition of some rows. Rows of part i may learn from rows of part j where `sees[i, j]`."""

    of_row: np.ndarray
    sees: np.ndarray

    def folds(self) -> list[Fold]:
        every = [
            Fold(np.flatnonzero(seen[self.of_row]), np.flatnonzero(self.of_row == part))
            for part, seen in enumerate(self.sees)
        ]
        return [fold for fold in every if len(fold.train) and len(fold.valid)]


@dataclass(frozen=True)
class Splits:
    """The outer folds, and the rules that any further split must keep."""

    strata: np.ndarray
    units: np.ndarray | None  # rows of one unit (a group, or copies of a row) stay together
    times: np.ndarray | None
    seed: int
    folds: tuple[Fold, ...] = ()

    def partition(self, rows: np.ndarray, count: int | None = None) -> Parts:
        if self.times is not None:
            count = count or _INNER_PARTS_IN_TIME
            times = (
                self.times[rows] if self.units is None else _last_of_unit(self.times[rows], self.units[rows])
            )
            return Parts(_blocks_in_time(times, count), np.tri(count, k=-1, dtype=bool))
        count = count or _INNER_PARTS
        units = np.arange(len(rows)) if self.units is None else pd.factorize(self.units[rows])[0]
        random = np.random.default_rng([self.seed, len(rows)])
        return Parts(_deal(units, self.strata[rows], count, random), ~np.eye(count, dtype=bool))

    def validated(self) -> np.ndarray:
        """The rows that get an out-of-fold prediction, in order."""
        seen = np.zeros(len(self.strata), bool)
        for fold in self.folds:
            seen[fold.valid] = True
        return np.flatnonzero(seen)

    def leaves_rows_unlearned(self) -> bool:
        """Whether the fold models together miss a real share of the rows."""
        learned = np.zeros(len(self.strata), bool)
        for fold in self.folds:
            learned[fold.train] = True
        return bool(self.times is not None or learned.mean() < 0.97)

    def meta_folds(self, rows: np.ndarray) -> list[Fold]:
        """Folds for the meta-learner, as positions in `rows`: the outer ones wherever they can serve."""
        position = np.full(len(self.strata), -1)
        position[rows] = np.arange(len(rows))
        folds: list[Fold] = []
        judged = np.zeros(len(rows), bool)
        for outer in self.folds:
            if judged.all():
                break  # further repeats would judge the same rows again
            train, valid = (found[found >= 0] for found in (position[outer.train], position[outer.valid]))
            judged[valid] = True
            if len(train) and len(valid):
                folds.append(Fold(train, valid))
            elif len(valid):  # one holdout, or the earliest fold in time
                folds += [Fold(valid[a], valid[b]) for a, b in self.partition(rows[valid], 4).folds()]
        return folds

    def sample(self, rows: np.ndarray, size: int) -> np.ndarray:
        """About `size` of the rows, in order, with every class among them."""
        if size >= len(rows):
            return rows
        shuffled = np.random.default_rng(self.seed).permutation(rows)
        _, first_of_class = np.unique(self.strata[shuffled], return_index=True)
        return np.union1d(shuffled[:size], shuffled[first_of_class])

    def repeated(self, count: int) -> "Splits":
        """These folds, and `count - 1` other shuffles like them."""
        rows = self.validated()
        always = np.setdiff1d(self.folds[0].train, rows)
        shuffles = [
            replace(self, seed=self.seed + repeat).partition(rows, len(self.folds))
            for repeat in range(1, count)
        ]
        more = [
            Fold(np.r_[rows[a], _fair_to_learn(always, rows[b], self)], rows[b])
            for parts in shuffles
            for a, b in parts.folds()
        ]
        return replace(self, folds=(*self.folds, *more))

    def learnable(self, weights: np.ndarray) -> "Splits":
        """Without the folds whose training rows all weigh nothing, such as the earliest in time."""
        folds = tuple(fold for fold in self.folds if weights[fold.train].any())
        if not any(weights[fold.valid].any() for fold in folds):
            raise ValueError("No fold has a positive sample_weight on both sides. Give more rows a weight.")
        return replace(self, folds=folds)

    def first(self, count: int) -> "Splits":
        """Only `count` of the folds; in time order, the latest ones."""
        return replace(self, folds=self.folds[:count] if self.times is None else self.folds[-count:])


def make_splits(cv: Any, rules: Splits, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None) -> Splits:
    """Add the outer folds that `cv` asks for to `rules`."""
    cv, extra = (cv.cv, cv.count) if isinstance(cv, WithExtraRows) else (cv, 0)
    scored = len(y) - extra
    folds = _outer_folds(cv, rules, X.iloc[:scored], y[:scored], None if groups is None else groups[:scored])
    if not folds:
        raise ValueError(f"cv={cv!r} gives no folds. It needs at least two groups, or two distinct times.")
    if groups is not None and any(np.isin(groups[fold.valid], groups[fold.train]).any() for fold in folds):
        raise ValueError(f"cv={cv!r} puts rows of one group on both sides. Use cv=5 or a group splitter.")
    # A splitter that only ever validates on later rows says that the rows are in time order.
    if rules.times is None and all(fold.train.max() < fold.valid.min() for fold in folds):
        rules = replace(rules, times=np.arange(len(y), dtype=np.float64))
    extra_rows = np.arange(scored, len(y))
    folds = [Fold(np.r_[train, _fair_to_learn(extra_rows, valid, rules)], valid) for train, valid in folds]
    return replace(rules, folds=tuple(Fold(a.astype(np.int32), b.astype(np.int32)) for a, b in folds))


def _outer_folds(
    cv: Any, rules: Splits, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None
) -> list[Fold]:
    rows = np.arange(len(y))
    if isinstance(cv, TimeFolds):
        return _folds_in_time(rules, rows, cv)
    if isinstance(cv, Integral):
        return rules.partition(rows, min(_fold_count(cv), len(rows))).folds()
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(f"cv={cv!r} is not a number of folds, a scikit-learn splitter or TimeFolds.")
    with no_warnings():  # about groups that it ignores or classes that are rare, which we handle
        return _checked(cv.split(X, y, groups) if hasattr(cv, "split") else cv, len(rows))


def _fold_count(count: Any) -> int:
    if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 2:
        raise ValueError(f"cv asks for {count!r} folds. Use 2 or more.")
    return int(count)


def _folds_in_time(rules: Splits, rows: np.ndarray, cv: TimeFolds) -> list[Fold]:
    blocks = replace(rules, units=None).partition(rows, _fold_count(cv.n_splits) + 1).folds()
    purged = [Fold(_fair_to_learn(train, valid, rules), valid) for train, valid in blocks]
    if blocks and not any(len(fold.train) for fold in purged):
        raise ValueError(
            "Every group spans the whole period, so no fold can keep both time order and groups."
        )
    return [fold for fold in purged if len(fold.train)]


def _fair_to_learn(rows: np.ndarray, valid: np.ndarray, rules: Splits) -> np.ndarray:
    """Those of `rows` that give nothing away about the rows `valid`."""
    if rules.units is not None and len(rows):
        rows = rows[~np.isin(rules.units[rows], rules.units[valid])]
    return rows if rules.times is None else rows[rules.times[rows] < rules.times[valid].min()]


def _checked(pairs: Iterable[Any], rows: int) -> list[Fold]:
    try:
        folds = [Fold(np.arange(rows)[train], np.arange(rows)[valid]) for train, valid in pairs]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv must give pairs of row positions below {rows:,}: {error}") from error
    for number, (train, valid) in enumerate(folds):
        if not len(train) or not len(valid) or np.isin(valid, train).any():
            raise ValueError(
                f"Fold {number} of cv is empty on one side, or validates rows that it trains on."
            )
    return folds


def _last_of_unit(times: np.ndarray, units: np.ndarray) -> np.ndarray:
    return pd.Series(times).groupby(units).transform("max").to_numpy()


def _blocks_in_time(times: np.ndarray, count: int) -> np.ndarray:
    _, moment, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(sizes) <= count:
        return moment
    return ((sizes.cumsum() - sizes / 2) * count / len(times)).astype(int)[moment]


def _deal(units: np.ndarray, strata: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Give each unit to one of `count` parts, so that the parts are alike in size and in classes."""
    sizes = np.bincount(units)
    stratum = np.zeros(len(sizes), int)
    stratum[units] = strata
    order = random.permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    large, small = np.split(order, [min(_UNITS_PLACED_ONE_BY_ONE, int((sizes > 1).sum()))])
    part = np.empty(len(sizes), int)
    load = np.zeros((stratum.max() + 1, count))
    for unit in large:
        part[unit] = np.lexsort((load.sum(axis=0), load[stratum[unit]], load.any(axis=0)))[0]
        load[stratum[unit], part[unit]] += sizes[unit]
    lightest_first = np.argsort(load.sum(axis=0), kind="stable")
    part[small[np.argsort(stratum[small], kind="stable")]] = lightest_first[np.arange(len(small)) % count]
    return part[units]
