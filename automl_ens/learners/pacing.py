"""What boosters share, and how any learner stops in time."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from automl_ens.base.errors import unknown_name
from automl_ens.learners.lesson import Curve, Lesson, Size, Trained
from automl_ens.predictors.links import link_for

_MOST_ROUNDS = 10_000
_GROWTH = 1.15
_REAL_GAIN = 5e-4  # of the loss
_LEFT_FOR_FREEZING = 0.12  # of the time allowed

T = TypeVar("T")


def checkpoints(last: int) -> list[int]:
    """The rounds at which boosters are looked at. All folds share them, so that they can be compared."""
    rounds = [1]
    while rounds[-1] < last:
        rounds.append(math.ceil(rounds[-1] * _GROWTH))
    return [*rounds[:-1], last]


def likely_rounds(size: Size, leaves: float, rate: float) -> float:
    """Where early stopping ends on a typical table. Real ones differ by a factor of ten either way."""
    return 20 + 12 * (size.rows / 1000) ** 0.3 * (30 / (leaves + 4)) ** 0.5 / rate


def link_of(objective: Any, links: dict[str, tuple[str, ...]], n_classes: int) -> str:
    """What turns the trees' sum into a prediction, under an objective's name or a user's function."""
    if callable(objective):
        return link_for(n_classes)
    known = {name: link for link, names in links.items() for name in names}
    if objective not in known:
        raise unknown_name("objective", objective, known)
    return known[objective]


def most_rounds(lesson: Lesson) -> int:
    """On a small table that is easy to separate, the validation loss would creep down for ever."""
    return min(
        _MOST_ROUNDS, 50 + round(0.15 * len(lesson.train.y) / (lesson.params.get("learning_rate") or 0.1))
    )


def stops_early(lesson: Lesson, step_name: str) -> bool:
    """A number of rounds set by the user is exact, unless a patience comes with it."""
    patient = lesson.params.get("early_stopping_rounds") or lesson.params.get("early_stopping")
    return lesson.valid is not None and (step_name not in lesson.params or bool(patient))


def booster_params(lesson: Lesson, settled: dict[str, Any]) -> dict[str, Any]:
    """Without those that `boost` acts on itself."""
    params = {"random_state": lesson.seed} | settled | lesson.params
    return {name: params[name] for name in params if name not in ("n_estimators", "early_stopping_rounds")}


def boost(lesson: Lesson, add_round: Callable[[], int], predict_valid: Callable[[], np.ndarray]) -> Trained:
    """Add rounds while the validation loss falls. The caller then fills in the trees.

    `add_round` says how many rounds the model holds, since one that finds no split may add nothing.
    """
    early, patience = stops_early(lesson, "n_estimators"), lesson.params.get("early_stopping_rounds")
    deadline = time.monotonic() + lesson.time_left() * (1 - _LEFT_FOR_FREEZING)
    last = lesson.steps or lesson.params.get("n_estimators", most_rounds(lesson))
    steps, curve = [], Curve(keeps_all=bool(patience))
    done, held, best, best_loss, late = 0, 0, 0, math.inf, False
    for checkpoint in checkpoints(last) if early else [last]:
        while done < checkpoint and not late:
            done, held = done + 1, add_round()
            late = time.monotonic() > deadline and done < last
        steps.append(held)
        if (
            lesson.valid
            and (loss := curve.add(lesson, predict_valid())) < best_loss * (1 - _REAL_GAIN) - 1e-7
        ):
            best, best_loss = done, loss
        if late or done - best >= (patience or 15 + 0.25 * best):
            break
    return Trained([], steps, "n_estimators", lesson.width, curve=curve, hurried=late)


def affordable(
    lesson: Lesson,
    fit: Callable[[int], T],
    wanted: int,
    pilot: int,
    exponent: float = 1,
    finished: Callable[[T], bool] = lambda model: False,
) -> tuple[T, bool]:
    """For a library that cannot be stopped: `fit(wanted)`, or less if a timed pilot says so."""
    if math.isinf(lesson.deadline):
        return fit(wanted), False
    amount = wanted if wanted < 2 * pilot else pilot
    while True:
        started = time.monotonic()
        model = fit(amount)
        room = (0.8 * max(lesson.time_left(), 0) / (time.monotonic() - started + 1e-6)) ** (1 / exponent)
        if amount == wanted or finished(model):
            return model, False
        if room < min(1.5, wanted / amount):
            return model, True
        amount = min(wanted, int(amount * room))
