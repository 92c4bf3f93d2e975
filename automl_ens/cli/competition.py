"""From a competition's files to the models' work, with everything checked that can fail later."""

from dataclasses import dataclass

import pandas as pd

from automl_ens.cli.columns import FeatureReader, warn_of_stray_text
from automl_ens.cli.console import blaming, listed, say
from automl_ens.cli.ids import sample_order
from automl_ens.cli.layout import Layout
from automl_ens.cli.names import match_names
from automl_ens.cli.question import Question, pose_question
from automl_ens.cli.request import Request
from automl_ens.cli.roles import Roles, find_roles
from automl_ens.cli.tables.reader import Table, read_table
from automl_ens.cli.tables.source import Source
from automl_ens.cli.training import Training, read_training
from automl_ens.features.schema import Schema, read_schema
from automl_ens.problem.metrics import builtin_metric
from automl_ens.report.wording import counted


@dataclass(frozen=True)
class Submission:
    """The rows to predict, in the order in which they are written."""

    header: list[str]
    ids: pd.DataFrame
    X: pd.DataFrame

    def with_answers(self, answers: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([self.ids, answers], axis="columns")[self.header]


@dataclass(frozen=True)
class Competition:
    training: Training
    training_ids: pd.DataFrame
    column_types: dict[str, str]
    time_column: str | None
    questions: list[Question]
    layout: Layout
    submission: Submission | None


def read_competition(request: Request) -> Competition:
    train = _read(request.train, request)
    test, sample, extra = (
        _read(name, request) if name else None for name in (request.test, request.sample, request.extra)
    )
    roles = find_roles(train, test, sample, request)
    training = read_training(train, extra, roles)
    questions = _questions(train, training, sample, roles, request)
    layout = Layout(
        {ours: theirs for ours, theirs in roles.ids.items() if theirs},
        [question.answer for question in questions],
    )
    types = {name: kind for name, kind in roles.types.items() if name in roles.features}
    schema, _ = read_schema(training.X, dict(types.items()))
    warn_of_stray_text(schema, training.X)
    submission = _submission(test, sample, roles, layout, schema) if test else None
    ids = list(match_names(layout.ids.values(), train.names).values())
    return Competition(training, train.cells[ids], types, roles.time, questions, layout, submission)


def _read(name: str, request: Request) -> Table:
    table = read_table(Source(name, request.encoding, request.decimal))
    say(f"Read {name}: {counted(len(table.cells), 'row')}, {counted(len(table.names), 'column')}.")
    return table


def _questions(
    train: Table, training: Training, sample: Table | None, roles: Roles, request: Request
) -> list[Question]:
    answers = sample and sample.select(roles.answers)
    if _is_one_column_per_class(training.targets, request):
        say(f"Each row has a 1 in just one of {listed(roles.targets)}, so they are one target's classes.")
        y = training.targets.idxmax(axis="columns").astype("str").rename("class")
        return [pose_question(y, y, answers, request)]
    questions = []
    for name, y in training.targets.items():
        own = answers
        if answers and len(roles.targets) > 1:
            own = answers.select([answers.find(name, "--target")])
        questions.append(pose_question(y, train.cells[name].reset_index(drop=True), own, request))
    written = {column for question in questions for column in question.answer.columns}
    if sample and (unfilled := [name for name in roles.answers if name not in written]):
        raise ValueError(f"No target fills {listed(unfilled)} of {sample.source}. Check --target and --id.")
    return questions


def _is_one_column_per_class(targets: pd.DataFrame, request: Request) -> bool:
    metric = builtin_metric(request.metric)
    kept_apart = request.task in ("binary", "regression") or (metric and metric.reads == "values")
    if targets.shape[1] < 2 or kept_apart:
        return False
    return bool(targets.isin([0, 1]).all(axis=None) and (targets.sum(axis="columns") == 1).all())


def _submission(
    test: Table, sample: Table | None, roles: Roles, layout: Layout, schema: Schema
) -> Submission:
    X = FeatureReader([schema]).read(test)
    with blaming(test.source):
        schema.transform(X)
    if sample:
        header, ids = sample.names, sample.cells[list(roles.ids)]
        X = X.iloc[sample_order(sample, test, roles.ids)]
    else:
        ids = test.cells[list(layout.ids)]
        header = [*ids.columns, *(name for answer in layout.answers for name in answer.columns)]
    say(f"Id: {listed(ids.columns) or 'none, so the rows keep their order'} (--id changes this).")
    return Submission(header, ids.reset_index(drop=True), X.reset_index(drop=True))
