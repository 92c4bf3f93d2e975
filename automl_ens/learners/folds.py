"""The unit of work: one candidate on one fold."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from automl_ens.base.machine import blas_threads, no_warnings
from automl_ens.features.table import Table
from automl_ens.features.views import View
from automl_ens.features.views.draft import Draft, Rows
from automl_ens.features.views.recipes import Recipe, cook
from automl_ens.learners import OWN, QUICK_TO_LOAD, learner
from automl_ens.learners.lesson import Curve, Examples, Lesson, Trained
from automl_ens.model.members import FoldModel
from automl_ens.predictors.adapters import Adapter, AddClasses, Rescale, Unlog
from automl_ens.predictors.linear import Constant
from automl_ens.problem.goal import Goal
from automl_ens.problem.losses import Loss
from automl_ens.problem.metrics import SQUARED
from search_spaces import library_params

ALL_ROWS = -1  # in place of a fold's number: train on every row, and validate on none
_STEPS_WITHOUT_VALIDATION = 100
_ROWS_WATCHED = 50_000

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    trial: int
    fold: int
    learner: str
    params: dict[str, Any]
    seed: int
    seconds: float = math.inf
    max_rows: int | None = None
    steps: int | None = None
    threads: int = 1

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.params["view"], *map(self.params.get, ("impute", "encode", "select_k")))


@dataclass(frozen=True)
class FoldResult:
    view_key: str
    view: View
    adapter: Adapter
    trained: Trained
    losses: list[float]  # per step
    predictions: list[np.ndarray]  # for the last of the steps
    gains: dict[int, float]  # by the position of the user's column
    seconds: float
    view_seconds: float

    def model_at(self, stage: int) -> FoldModel:
        return FoldModel(self.view_key, self.trained.at(stage), self.adapter)


@dataclass
class Workbench:
    """A worker's table, and the views and binned matrices that it has made from it."""

    table: Table
    goal: Goal
    cache_bytes: float
    _cache: OrderedDict[tuple[object, ...], tuple[Any, int]] = field(default_factory=OrderedDict)

    def run(self, job: Job) -> FoldResult:
        with no_warnings(), np.errstate(all="ignore"), blas_threads(job.threads):
            return self._run(job)

    def _run(self, job: Job) -> FoldResult:
        if job.learner not in QUICK_TO_LOAD:  # this imports its library, which is not the trial's own cost
            learner(job.learner).parameters(bool(self.goal.target.n_classes))
        started = time.monotonic()
        key = job.fold, job.max_rows, job.recipe
        draft, X_valid, binned = self._remember(key, lambda: self._prepare(job))
        view_seconds = time.monotonic() - started
        valid, watched = self._valid_rows(job.fold), self._watched_rows(job.fold)
        lesson, adapter = _lesson(job, draft, X_valid, watched, binned)
        lesson = replace(lesson, deadline=started + max(job.seconds, view_seconds + job.seconds / 2))
        trained = learner(job.learner).train(lesson) if _learnable(lesson) else _constant(lesson)
        curve = trained.curve
        if len(watched) and not (curve.losses and lesson.valid and len(lesson.valid.y) == len(watched)):
            judged = replace(lesson, validation_loss=_loss_on(self.goal, watched, adapter))
            curve = Curve(keeps_all="n_iter_no_change" in job.params)
            for prediction in trained.predictions(X_valid):
                curve.add(judged, prediction)
        if len(watched) < len(valid):
            trained, curve = self._settled(trained, curve, View(draft.steps), valid)
        return FoldResult(
            view_key=repr(key),
            view=View(draft.steps),
            adapter=adapter,
            trained=replace(trained, source=None, gains=None, curve=Curve()),
            losses=curve.losses,
            predictions=[adapter.apply(prediction).astype(np.float32) for prediction in curve.predictions],
            gains=_by_source(trained.gains, draft.sources),
            seconds=time.monotonic() - started,
            view_seconds=view_seconds,
        )

    def _settled(
        self, trained: Trained, curve: Curve, view: View, valid: np.ndarray
    ) -> tuple[Trained, Curve]:
        """So many rows cannot be flattered by a stopping point, so only the best one predicts them all."""
        end = 1 + int(np.argmin(np.nan_to_num(curve.losses, nan=np.inf)))
        predictor, blocks = trained.at(end - 1), np.array_split(valid, 1 + 4 * len(valid) // _ROWS_WATCHED)
        prediction = np.concatenate([predictor.predict(view.apply(self.table.take(rows))) for rows in blocks])
        return replace(trained, predictors=[predictor], steps=trained.steps[:end]), Curve(
            curve.losses[:end], [prediction]
        )

    def _watched_rows(self, fold: int) -> np.ndarray:
        """The validation rows that early stopping looks at."""
        return self.goal.splits.sample(self._valid_rows(fold), _ROWS_WATCHED)

    def _valid_rows(self, fold: int) -> np.ndarray:
        return np.zeros(0, int) if fold == ALL_ROWS else self.goal.splits.folds[fold].valid

    def _prepare(self, job: Job) -> tuple[Draft, Any, dict[object, Any]]:
        place = job.fold, job.max_rows
        rows = self._remember(place, lambda: self._training_rows(*place))
        draft = cook(job.recipe, rows, lambda stage, make: self._remember((*place, *stage), make))
        return draft, View(draft.steps).apply(self.table.take(self._watched_rows(job.fold))), {}

    def _training_rows(self, fold: int, max_rows: int | None) -> Rows:
        rows = np.arange(len(self.table)) if fold == ALL_ROWS else self.goal.splits.folds[fold].train
        rows = rows[self.goal.weights[rows] > 0]
        rows = self.goal.splits.sample(rows, max_rows or len(rows))
        return Rows(self.table.take(rows), self.goal, rows)

    def _remember(self, key: tuple[object, ...], make: Callable[[], T]) -> T:
        if key not in self._cache:
            value = make()
            self._cache[key] = value, _weigh(value)
        self._cache.move_to_end(key)
        value = self._cache[key][0]
        while len(self._cache) > 1 and sum(size for _, size in self._cache.values()) > self.cache_bytes:
            self._cache.popitem(last=False)
        return value


def _weigh(value: Any) -> int:
    """Bytes, roughly. A finished view counts double, for its validation rows and its binned copies."""
    if isinstance(value, tuple):
        return 2 * _weigh(value[0])
    X = value.table.values if isinstance(value, Rows) else value.X
    return 10_000 + (8 * X.nnz if hasattr(X, "nnz") else 4 * X.size)


def _lesson(
    job: Job, draft: Draft, X_valid: Any, valid: np.ndarray, binned: dict[object, Any]
) -> tuple[Lesson, Adapter]:
    goal, train = draft.rows.goal, draft.rows.positions
    if goal.target.n_classes:
        shown, adapter, n_classes = _classes_present(goal, train)
    else:
        (shown, adapter), n_classes = _values_shown(goal, train, job), 0
    usable = np.flatnonzero((goal.weights[valid] > 0) & ((shown[valid] >= 0) | (n_classes == 0)))
    rows = valid[usable]
    X_usable = X_valid if len(usable) == len(valid) or job.learner == OWN else X_valid[usable]
    lesson = Lesson(
        train=Examples(draft.X, shown[train], goal.weights[train]),
        valid=Examples(X_usable, shown[rows], goal.weights[rows]) if len(rows) else None,
        levels=draft.levels,
        n_classes=n_classes,
        # The mean of the logs is near their median, and far easier to learn.
        loss=SQUARED if isinstance(adapter, Unlog) and _is_median(goal.loss) else goal.loss,
        params=library_params(job.params),
        seed=job.seed,
        threads=job.threads,
        steps=job.steps or (None if len(rows) else _STEPS_WITHOUT_VALIDATION),
        validation_loss=_loss_on(goal, rows, adapter),
        cache=binned.setdefault(repr(adapter), {}),
    )
    return lesson, adapter


def _is_median(loss: Loss) -> bool:
    return (loss.kind, loss.quantile) == ("quantile", 0.5)


def _loss_on(goal: Goal, rows: np.ndarray, adapter: Adapter) -> Callable[[np.ndarray], float]:
    y, weights = goal.y[rows], goal.weights[rows]
    return lambda prediction: goal.loss(y, adapter.apply(prediction), weights)


def _classes_present(goal: Goal, train: np.ndarray) -> tuple[np.ndarray, Adapter, int]:
    """Libraries need the classes of the training rows numbered without a break. Others become -1."""
    present = np.flatnonzero(np.bincount(goal.y[train]))
    if len(present) == goal.target.n_classes:
        return goal.y, Rescale(), len(present)
    numbers = np.full(goal.target.n_classes, -1)
    numbers[present] = np.arange(len(present))
    return numbers[goal.y], AddClasses(present, goal.target.n_classes, 1 / (len(train) + 2)), len(present)


def _values_shown(goal: Goal, train: np.ndarray, job: Job) -> tuple[np.ndarray, Adapter]:
    target = goal.target
    # What the user wrote or chose expects the user's units; a Poisson loss cannot take centred values.
    if job.learner == OWN or job.params.keys() & {"objective", "loss", "criterion"}:
        values = np.where(
            np.abs(goal.y + target.center / target.scale) < 1e-12, 0, goal.y * target.scale + target.center
        )
        return values, Rescale(1 / target.scale, -target.center / target.scale)
    if job.params.get("log_target") and goal.log_floor is not None:
        logs = np.log(np.maximum(goal.y - goal.log_floor, 1e-12))
        center, scale = logs[train].mean(), logs[train].std() or 1.0
        return (logs - center) / scale, Unlog(goal.log_floor, center, scale, logs[train].max())
    return goal.y, Rescale()


def _learnable(lesson: Lesson) -> bool:
    X, y, _ = lesson.train
    return bool(X.shape[1] and len(y) > 1 and np.ptp(y))


def _constant(lesson: Lesson) -> Trained:
    _, y, weights = lesson.train
    return Trained([Constant(lesson.loss.best_constant(y, weights, lesson.n_classes))])


def _by_source(gains: np.ndarray | None, sources: np.ndarray) -> dict[int, float]:
    if gains is None or not gains.sum() > 0:
        return {}
    shares = np.bincount(sources.ravel(), np.maximum(gains, 0).repeat(2))
    return {int(source): shares[source] / shares.sum() for source in np.flatnonzero(shares)}
