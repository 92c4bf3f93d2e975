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
from automl_ens.search.stages import Curves, at_its_best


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
        rows = np.concatenate([problem.goal.splits.folds[fold].valid for fold in folds])
        return rows, np.concatenate([at_its_best(self.results[fold]) for fold in folds])

    def conclude(self, problem: Problem) -> tuple[Trial, Candidate, Bundle]:
        goal, results = problem.goal, [result for _, result in sorted(self.results.items())]
        curves = Curves.of(results, np.array([goal.weights[fold.valid].sum() for fold in goal.splits.folds]))
        out_of_fold, models, fold_scores = OutOfFold((len(goal.y), goal.target.width)), [], []
        for place, (fold, result) in enumerate(zip(goal.splits.folds, results, strict=True)):
            stage = curves.stage_for(place)
            models.append(result.model_at(stage))
            out_of_fold.add(fold.valid, result.predictions[stage])
            fold_scores.append(problem.score(result.predictions[stage], fold.valid))
        rows, prediction = goal.splits.validated(), out_of_fold.mean().astype(np.float32)
        if not np.isfinite(prediction).all():
            raise FloatingPointError("The model predicts NaN or infinity.")
        score, loss = problem.score(prediction, rows), problem.loss(prediction, rows)
        trial = self.record(
            COMPLETE, score=score, fold_scores=fold_scores, loss=loss, curve=curves.for_the_report()
        )
        member, error = Member(self.number, self.family, models), problem.metric.error(score)
        return (
            _with_settled(trial, results, curves.best_step()),
            Candidate(self.number, self.family, prediction, loss, error, member.work(), _mean_gains(results)),
            Bundle(member, {result.view_key: result.view for result in results}),
        )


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
