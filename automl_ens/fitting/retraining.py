"""Training the chosen members once more, each on all rows."""

import math
from dataclasses import replace

import numpy as np

from automl_ens.fitting.assembling import importances
from automl_ens.learners.folds import ALL_ROWS, FoldResult, Job
from automl_ens.model.file import Fitted
from automl_ens.model.findings import Trial
from automl_ens.model.members import Member
from automl_ens.model.model import Model
from automl_ens.search.spaces import Space
from automl_ens.workers import Failure, Workers
from automl_ens.workers.batch import run_all

_NEARLY_ALL = 0.6
_CAPS_ON_STEPS = ("n_estimators", "max_iter")


def retrained(
    fitted: Fitted, spaces: list[Space], workers: Workers, rows: int, seed: int, seconds: float = math.inf
) -> Fitted:
    """With a limit of `seconds`, a member that fails or runs out of time keeps its fold models."""
    findings, by_name = fitted.findings, {space.name: space for space in spaces}
    numbers = {member.trial for member in fitted.model.members}
    slowest_first = sorted((t for t in findings.trials if t.number in numbers), key=lambda t: -t.seconds)
    jobs = [
        _job(trial, by_name[trial.family], rows / findings.rows_per_fold, seed) for trial in slowest_first
    ]
    outcomes = run_all(workers, jobs, seconds)
    failures = [outcome for outcome in outcomes.values() if isinstance(outcome, Failure)]
    if failures and math.isinf(seconds):
        raise failures[0].cause
    ended = ((job, outcomes.get(job.trial)) for job in jobs)
    results = {job.trial: end for job, end in ended if isinstance(end, FoldResult) and _is_whole(job, end)}
    model = _with_results(fitted.model, results)
    gains = [results[member.trial].gains if member.trial in results else {} for member in model.members]
    if any(gains):
        shares = importances(gains, model.combiner.weights, len(model.schema.columns))
        findings = replace(findings, importances=shares)
    return replace(fitted, model=model, findings=findings)


def _is_whole(job: Job, result: FoldResult) -> bool:
    """Nearly all of its rounds on all rows beat the fold models. A stump of them does not."""
    trained = result.trained
    return not trained.hurried or bool(
        trained.step_name and trained.steps[-1] >= _NEARLY_ALL * (job.steps or 0)
    )


def _job(trial: Trial, space: Space, growth: float, seed: int) -> Job:
    """`growth` is how many times more rows there are than a fold had."""
    params, steps = space.for_learner(trial.params), trial.steps
    if steps and trial.curve:  # it stopped early, and more rows bear more rounds
        caps = [params[name] for name in _CAPS_ON_STEPS if params.get(name)]
        steps = min([math.ceil(steps * np.clip(growth, 0.25, 4) ** 0.5), *caps])
    max_rows = trial.max_rows and round(trial.max_rows * max(1, growth))
    seed = (seed + trial.number) % 2**31
    return Job(trial.number, ALL_ROWS, space.learner, params, seed, max_rows=max_rows, steps=steps)


def _with_results(model: Model, results: dict[int, FoldResult]) -> Model:
    members = [
        Member(old.trial, old.family, [results[old.trial].model_at(-1)], saw_all_rows=True)
        if old.trial in results
        else old
        for old in model.members
    ]
    views = model.views | {result.view_key: result.view for result in results.values()}
    read = {fold.view: views[fold.view] for member in members for fold in member.folds}
    return replace(model, members=members, views=read)
