"""A trial while its folds run, and what becomes of it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from automl_ens.learners.folds import FoldResult, Job
from automl_ens.model.findings import COMPLETE, Trial
from automl_ens.model.members import Bundle, Member
from automl_ens.problem.problem import Problem
from automl_ens.problem.splits import OutOfFold
from automl_ens.search.costs import Plan
from automl_ens.search.pool import Candidate

_CURVE_POINTS = 40


@dataclass
class Attempt:
    number: int
    plan: Plan
    seed: int
    waiting: list[int]
    held: list[int] = field(default_factory=list)  # until the first folds have shown promise
    results: dict[int, FoldResult] = field(default_factory=dict)
    retried: set[int] = field(default_factory=set)
    running: int = 0

    @property
    def family(self) -> str:
        return self.plan.proposal.space.name

    def job(self, fold: int, seconds: float, threads: int) -> Job:
        space = self.plan.proposal.space
        params = space.for_learner(self.plan.params)
        return Job(
            self.number,
            fold,
            space.learner,
            params,
            self.seed + fold,
            seconds,
            self.plan.max_rows,
            threads=threads,
        )

    def slowness(self, result: FoldResult) -> float:
        """A fold that was hurried would have taken longer."""
        seconds = result.seconds - result.view_seconds  # a view has an estimate of its own
        return max(seconds, 1e-4) * (1.5 if result.trained.hurried else 1) / self.plan.expected_seconds

    def record(self, state: str, **known: Any) -> Trial:
        plan, results = self.plan, self.results.values()
        measured: dict[str, Any] = {
            "seconds": sum(result.seconds for result in results),
            "expected_seconds": plan.expected_seconds,
        }
        if results:
            measured["slowness"] = float(np.mean([self.slowness(result) for result in results]))
        return Trial(
            self.number,
            self.family,
            plan.params,
            plan.proposal.point,
            state,
            max_rows=plan.max_rows,
            **measured | known,
        )

    def glimpse(self, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
        """The rows validated so far and their predictions, each fold at its own best step."""
        folds = sorted(self.results)
        said = [
            r.predictions[np.argmin(np.nan_to_num(r.losses[-len(r.predictions) :], nan=np.inf))]
            for r in map(self.results.__getitem__, folds)
        ]
        return np.concatenate([problem.goal.splits.folds[fold].valid for fold in folds]), np.concatenate(said)

    def conclude(self, problem: Problem) -> tuple[Trial, Candidate, Bundle]:
        splits, results = problem.goal.splits, [result for _, result in sorted(self.results.items())]
        grid, curves = _curves(results)
        curves *= np.array([[problem.goal.weights[fold.valid].sum()] for fold in splits.folds])
        out_of_fold, models, fold_scores = OutOfFold((len(problem.truth), problem.goal.target.width)), [], []
        for place, (fold, result) in enumerate(zip(splits.folds, results, strict=True)):
            # A fold stopped where its own rows like best would flatter them, so the other folds choose.
            others = np.delete(curves, place, axis=0) if len(results) > 1 else curves
            stage = _nearest_stage(result, grid[others.sum(axis=0).argmin()])
            models.append(result.model_at(stage))
            out_of_fold.add(fold.valid, result.predictions[stage])
            fold_scores.append(problem.score(result.predictions[stage], fold.valid))
        rows, prediction = splits.validated(), out_of_fold.mean().astype(np.float32)
        if not np.isfinite(prediction).all():
            raise FloatingPointError("The model predicts NaN or infinity.")
        curve = curves.sum(axis=0) / (
            sum(problem.goal.weights[fold.valid].sum() for fold in splits.folds) or 1
        )
        shown = (
            np.column_stack([grid, curve])[:: 1 + len(grid) // _CURVE_POINTS].tolist()
            if len(grid) > 1
            else []
        )
        trial = self.record(
            COMPLETE,
            score=problem.score(prediction, rows),
            fold_scores=fold_scores,
            loss=problem.loss(prediction, rows),
            curve=shown,
        )
        member = Member(self.number, self.family, models)
        candidate = Candidate(
            self.number,
            self.family,
            prediction,
            trial.loss,
            problem.metric.error(trial.score),
            member.work(),
            _mean_gains(results),
        )
        return (
            _with_settled(trial, results, int(grid[curve.argmin()])),
            candidate,
            Bundle(member, {r.view_key: r.view for r in results}),
        )


def _curves(results: list[FoldResult]) -> tuple[np.ndarray, np.ndarray]:
    """Each fold's loss at every step that any fold reached; it stays level beyond the fold's own end."""
    grid = np.unique(np.concatenate([result.trained.steps for result in results]))
    return grid, np.array(
        [np.interp(grid, r.trained.steps, np.nan_to_num(r.losses, nan=1e30, posinf=1e30)) for r in results]
    )


def _nearest_stage(result: FoldResult, step: int) -> int:
    """Counted from the end, as only the last stages keep their predictions."""
    steps = np.array(result.trained.steps[-len(result.predictions) :])
    return int(np.abs(steps - step).argmin()) - len(steps)


def _mean_gains(results: list[FoldResult]) -> dict[int, float]:
    sources = sorted({source for result in results for source in result.gains})
    return {
        source: sum(result.gains.get(source, 0) for result in results) / len(results) for source in sources
    }


def _with_settled(trial: Trial, results: list[FoldResult], steps: int) -> Trial:
    first = results[0].trained
    settled = {name: value for name, value in first.settled.items() if name not in trial.params}
    out_of_bag = [result.trained.oob_score for result in results if result.trained.oob_score is not None]
    return replace(
        trial,
        steps=steps or None,
        settled=settled | ({first.step_name: steps} if first.step_name else {}),
        oob_score=float(np.mean(out_of_bag)) if out_of_bag else None,
    )
