"""`automl-ens fit`, as a list of stages."""

import warnings
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from automl_ens.base.errors import AutoEnsembleWarning
from automl_ens.base.fingerprint import fingerprint
from automl_ens.base.signals import held_signals
from automl_ens.cli.competition import Competition, read_competition
from automl_ens.cli.console import say
from automl_ens.cli.out_of_fold import out_of_fold_table
from automl_ens.cli.request import Request
from automl_ens.cli.runs import claim, searches, slug, write_layout
from automl_ens.cli.tables.source import Source
from automl_ens.cli.tables.writer import check_outputs, write_table
from automl_ens.estimator import AutoEnsemble
from automl_ens.fitting.settings import LONGEST_AUTOMATIC_BUDGET, Settings
from automl_ens.model import file
from automl_ens.problem.schemes import TimeFolds, WithExtraRows
from automl_ens.report.wording import counted
from automl_ens.search.run_folder import DEFAULT_PARENT, REPORT_NAME, read_status

DEFAULT_OUT = Path("submission.csv")
# A search that overran its share, or was resumed with less time, must not starve the later ones.
_MOST_OVERRUN = 1.25


def run_fit(request: Request) -> None:
    out = _checked_out(request)
    competition = read_competition(request)
    run = request.run_dir.expanduser() if request.run_dir else _default_run(competition, request)
    folders, submission = searches(run, competition.layout), competition.submission
    if len(folders) > 1:
        claim(run, competition.layout)
    # A stop signal ends the search, and takes its usual course only after everything is written.
    with held_signals():
        estimators = list(_search(competition, folders, request))
        write_layout(run, competition.layout)
        if submission and out:
            models = [file.load(folder).model for folder in folders]
            answers = competition.layout.predict(models, submission.X, request.jobs)
            write_table(out, [submission.with_answers(answers)])
            say(f"Wrote {counted(len(submission.X), 'row')} to {out}.")
        if request.oof:
            write_table(request.oof, [out_of_fold_table(competition, estimators)])
            say(f"Wrote out-of-fold predictions to {request.oof}.")
        for estimator, folder in zip(estimators, folders, strict=True):
            estimator.report(folder / REPORT_NAME, submission.X if submission else None)
            say(f"The model and its report, {REPORT_NAME}, are in {folder}.")


def _checked_out(request: Request) -> Path | None:
    """Where the submission goes, if there is one to write."""
    if not request.test and (request.sample or request.out):
        raise ValueError(f"{'--sample' if request.sample else '--out'} needs --test, the rows to predict.")
    out = (request.out or DEFAULT_OUT) if request.test else None
    inputs = [
        Source(name).path for name in (request.train, request.test, request.sample, request.extra) if name
    ]
    check_outputs({"--out": out, "--oof": request.oof}, inputs, request.run_dir)
    return out


def _default_run(competition: Competition, request: Request) -> Path:
    """Named after all that a search may not change, so that the same command goes on and others do not."""
    training, questions = competition.training, competition.questions
    digest = fingerprint(
        training.X,
        training.weights,
        training.groups,
        sorted(competition.column_types.items()),
        [(question.answer.target, question.y, question.metric) for question in questions],
        _cv(competition, request),
        request.seed,
    )
    parts = (Source(request.train).path.name.split(".")[0], questions[0].answer.target, questions[0].metric)
    name = "-".join([*map(slug, parts), digest[:8]])
    runs = (DEFAULT_PARENT / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(run for run in runs if _can_go_on(searches(run, competition.layout)[0], request.families))


def _can_go_on(folder: Path, families: tuple[str, ...]) -> bool:
    """A search can take more families, but not fewer."""
    try:
        return not families or read_status(folder).state.spaces.keys() <= set(families)
    except ValueError:  # there is no search yet
        return True


def _cv(competition: Competition, request: Request) -> Any:
    cv = TimeFolds(competition.time_column, request.folds) if competition.time_column else request.folds
    return WithExtraRows(cv, competition.training.extra_rows) if competition.training.extra_rows else cv


def _search(competition: Competition, folders: list[Path], request: Request) -> Iterator[AutoEnsemble]:
    """One fit per target. Each gets an equal share of what the earlier ones left of the budget."""
    training = competition.training
    seconds, trials = _whole_budget(competition, request), request.max_trials
    for done, (question, folder) in enumerate(zip(competition.questions, folders, strict=True)):
        left = len(folders) - done
        if len(folders) > 1:
            say(f"Target {done + 1} of {len(folders)}: {question.answer.target!r}")
        estimator = AutoEnsemble(
            task=question.task,
            metric=question.metric,
            time_budget=seconds and seconds / left,
            max_trials=trials and max(1, trials // left),
            cv=_cv(competition, request),
            families=list(request.families) or None,
            ensemble=request.ensemble,
            column_types=dict(competition.column_types.items()),
            n_jobs=request.jobs,
            run_dir=folder,
            cluster=request.cluster,
            random_state=request.seed,
            verbose=request.verbose,
        )
        with warnings.catch_warnings():
            # The summary lists these warnings, unless it is hidden.
            warnings.simplefilter("ignore" if request.verbose else "always", AutoEnsembleWarning)
            estimator.fit(training.X, question.y, training.weights, training.groups)
        yield estimator
        if left > 1:
            spent = read_status(folder).seconds if seconds else 0.0
            seconds = seconds and seconds - min(spent, _MOST_OVERRUN * seconds / left)
            trials = trials and max(1, trials - trials // left)


def _whole_budget(competition: Competition, request: Request) -> float | None:
    if request.time or request.max_trials:
        return request.time
    each = Settings.checked(AutoEnsemble().get_params(), "auto").budget_for(*competition.training.X.shape)
    return each and min(each * len(competition.questions), LONGEST_AUTOMATIC_BUDGET)
