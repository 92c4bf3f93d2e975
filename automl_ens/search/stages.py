"""Where each fold of a trial stops. Stopping where its own rows do best would flatter them."""

from dataclasses import dataclass

import numpy as np

from automl_ens.learners.folds import FoldResult

_POINTS_SHOWN = 40
_HOPELESS = 1e30  # in place of a loss that is not finite


@dataclass(frozen=True)
class Curves:
    """Each fold's loss at every step that any fold reached. It stays level beyond the fold's own end."""

    results: list[FoldResult]
    steps: np.ndarray
    losses: np.ndarray  # a row per fold, weighted so that their sum is the mean loss

    @classmethod
    def of(cls, results: list[FoldResult], weights: np.ndarray) -> "Curves":
        steps = np.unique(np.concatenate([result.trained.steps for result in results]))
        losses = np.array(
            [np.interp(steps, result.trained.steps, _finite(result.losses)) for result in results]
        )
        return cls(results, steps, losses * weights[:, None] / (weights.sum() or 1))

    def stage_for(self, fold: int) -> int:
        """Nearest to where the other folds do best; counted from the end, as the kept predictions are."""
        others = np.delete(self.losses, fold, axis=0) if len(self.results) > 1 else self.losses
        result = self.results[fold]
        kept = np.array(result.trained.steps[-len(result.predictions) :])
        return int(np.abs(kept - self.steps[others.sum(axis=0).argmin()]).argmin()) - len(kept)

    def best_step(self) -> int:
        return int(self.steps[self.losses.sum(axis=0).argmin()])

    def for_the_report(self) -> list[list[float]]:
        points = np.column_stack([self.steps, self.losses.sum(axis=0)])
        return points[:: 1 + len(points) // _POINTS_SHOWN].tolist() if len(points) > 1 else []


def at_its_best(result: FoldResult) -> np.ndarray:
    """A fold's predictions before the other folds are known."""
    return result.predictions[_finite(result.losses)[-len(result.predictions) :].argmin()]


def _finite(losses: list[float]) -> np.ndarray:
    return np.nan_to_num(losses, nan=_HOPELESS, posinf=_HOPELESS)
