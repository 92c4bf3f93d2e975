"""For one target: the task, the metric and what to write, from the flags and the sample submission."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from automl_ens.cli.class_columns import match_classes
from automl_ens.cli.console import blaming, listed, say, warn
from automl_ens.cli.labels import label_key, positive_class, spellings
from automl_ens.cli.layout import Answer, Kind
from automl_ens.cli.request import Request
from automl_ens.cli.tables.reader import Table
from automl_ens.problem.metrics import Metric
from automl_ens.problem.problem import make_problem, settle_task
from automl_ens.problem.splits import Splits
from automl_ens.problem.target import Target

# These score the second of two classes only, so the positive class must come second.
_ONE_SIDED_METRICS = ("f1", "average_precision", "precision", "recall", "jaccard")


@dataclass(frozen=True)
class Question:
    """One model's work."""

    y: pd.Series
    task: str
    metric: str
    answer: Answer


@dataclass(frozen=True)
class Placeholders:
    """The distinct cells of a sample submission's one answer column, which hint at what it wants."""

    cells: list[str]

    @classmethod
    def of(cls, sample: Table | None) -> "Placeholders":
        if sample is None or len(sample.names) > 1:
            return cls([])
        return cls([cell for cell in sample.text(sample.names[0]).unique() if cell])

    @cached_property
    def numbers(self) -> list[float]:
        """Empty unless every cell is written in digits: "False" is a label."""
        try:
            return [float(cell.replace(",", ".")) for cell in self.cells]
        except ValueError:
            return []

    @property
    def fractional(self) -> bool:
        return any(number % 1 > 0 for number in self.numbers)

    @property
    def could_be_probabilities(self) -> bool:
        """Zeros and ones together are labels; a constant or a fraction is a probability."""
        in_range = bool(self.numbers) and all(0 <= number <= 1 for number in self.numbers)
        return in_range and (self.fractional or len(set(self.numbers)) == 1)

    def ranking_length(self, y: pd.Series) -> int:
        """More than one if the cells list several labels, as in "cat dog bird"."""
        known = {label_key(label) for label in y.unique()}
        lists = [cell.split() for cell in self.cells if label_key(cell) not in known]
        return max(
            (len(words) for words in lists if all(label_key(word) in known for word in words)), default=1
        )


def pose_question(y: pd.Series, cells: pd.Series, sample: Table | None, request: Request) -> Question:
    """`cells` is y as the file spells it; `sample` holds only this target's answer columns."""
    name, columns = str(y.name), sample.names if sample else [str(y.name)]
    hints = Placeholders.of(sample)
    task, why = _task(y, hints, len(columns), request)
    with blaming(f"Target {name!r}"):
        target, metric = _settled(y, task, request.metric)
    if request.task == "auto":
        say(f"Task for {name!r}: {target.task}, {why or target.reason} (--task changes this).")
    if target.classes is None:
        answer = _values_answer(name, columns, request)
    else:
        answer = Answer(name, "labels", dict.fromkeys(columns), spellings(target.classes.tolist(), y, cells))
        answer, reason = _class_answer(answer, y, hints, sample, metric, request)
        if request.test:
            say(f"Writing {answer.describe()}, {reason} ({_flags_for(answer)} changes this).")
    metric_name = _metric_name(answer, metric, request)
    if answer.positive == 0 and target.classes is not None and metric_name in _ONE_SIDED_METRICS:
        y, answer = y == target.classes[0], _flipped(answer)
    return Question(y, task, metric_name, answer)


def _settled(y: pd.Series, task: str, metric_name: str) -> tuple[Target, Metric]:
    """What the search will make of y. It refuses now what it would otherwise refuse after earlier targets."""
    weights = np.ones(len(y))
    target, metric = settle_task(y, weights, task, metric_name)
    make_problem(y, weights, target, metric, Splits(np.zeros(len(y), int), None, None, seed=0))
    return target, metric


def _task(y: pd.Series, hints: Placeholders, width: int, request: Request) -> tuple[str, str | None]:
    """What the flags or the sample say of the task. "auto" leaves it to the metric and to y."""
    if request.task != "auto":
        return request.task, None
    if request.metric != "auto":
        return "auto", None
    if width > 1 and y.nunique() <= width:
        return "classification", "since the sample has a column per class"
    if y.dtype.kind in "iuf" and hints.fractional and not (y.nunique() == 2 and hints.could_be_probabilities):
        return "regression", "since the sample holds fractions"
    return "auto", None


def _values_answer(name: str, columns: list[str], request: Request) -> Answer:
    if len(columns) > 1:
        raise ValueError(
            f"The sample has the columns {listed(columns)}, but a regression of {name!r} fills only one. "
            "Check --target, --id and --metric."
        )
    if request.write or request.positive:
        raise ValueError(
            f"--write and --positive are for classes, but {name!r} is a regression. Check --task."
        )
    return Answer(name, "values", dict.fromkeys(columns))


def _class_answer(
    answer: Answer, y: pd.Series, hints: Placeholders, sample: Table | None, metric: Metric, request: Request
) -> tuple[Answer, str]:
    column, binary = next(iter(answer.columns)), len(answer.labels) == 2
    if binary:
        answer = replace(
            answer, positive=positive_class(answer.labels, request.positive, answer.target, column)
        )
    elif request.positive:
        raise ValueError(f"--positive is for two classes, and {answer.target!r} has {len(answer.labels)}.")
    if len(answer.columns) > 1:
        return _per_class(answer, request), "since the sample has a column per class"
    kind, top, reason = _kind(y, hints, metric, request, room_for_probabilities=binary or sample is None)
    if kind == "probabilities":
        lone = replace(answer, kind=kind, columns={column: answer.positive})
        return (lone if binary else answer.as_kind(kind)), reason
    if kind == "ranking" and (spaced := [label for label in answer.labels if " " in str(label)]):
        warn(f"Spaces separate the labels of a ranking, and the label {spaced[0]!r} holds one too.")
    return replace(answer, kind=kind, top=top, labels=_as_in_sample(answer, hints)), reason


def _kind(
    y: pd.Series, hints: Placeholders, metric: Metric, request: Request, *, room_for_probabilities: bool
) -> tuple[Kind, int, str]:
    """What to write, how many labels if it is a ranking, and why."""
    if request.write == "labels":
        return "labels", 1, "as given"
    if request.write == "probabilities":
        if not room_for_probabilities:
            raise ValueError(
                f"--write probabilities needs a column per class of {y.name!r}; the sample has one."
            )
        return "probabilities", 1, "as given"
    if metric.name.startswith("map@"):
        return "ranking", int(metric.name.removeprefix("map@")), f"for {metric.name}"
    if not room_for_probabilities and (top := hints.ranking_length(y)) > 1:
        return "ranking", top, "as the sample does"
    if not room_for_probabilities:
        return "labels", 1, "since the sample has one column for several classes"
    if request.metric != "auto":
        return "labels" if metric.reads == "labels" else "probabilities", 1, f"for {metric.name}"
    if hints.could_be_probabilities:
        held = "fractions" if hints.fractional else "one number"
        return "probabilities", 1, f"since the sample holds {held}"
    return "labels", 1, "as the sample does" if hints.cells else "by default"


def _per_class(answer: Answer, request: Request) -> Answer:
    columns = match_classes(list(answer.columns), answer.labels)
    if columns is None:
        raise ValueError(
            f"The sample's columns {listed(answer.columns)} do not name the classes of {answer.target!r}, "
            f"which are {listed(answer.labels)}. Check --target and --id, or rename the columns."
        )
    if request.write == "labels":
        raise ValueError("--write labels needs one column, but the sample has a column per class.")
    if unseen := [name for name, position in columns.items() if position is None]:
        warn(f"No training row has the class of {listed(unseen)}, so its probability is written as 0.")
    return replace(answer, kind="probabilities", columns=columns)


def _as_in_sample(answer: Answer, hints: Placeholders) -> list[object]:
    """The labels in the sample's spelling, if it shows them all: 1 for 1.0, or 1 and 0 for Yes and No."""
    shown = {label_key(cell): cell for cell in hints.cells}
    keys = [label_key(label) for label in answer.labels]
    if len(keys) == 2 and shown.keys() == {0, 1} != set(keys):
        say(f"Writing {str(answer.labels[answer.positive])!r} as 1 and the other as 0, like the sample.")
        keys = [int(at == answer.positive) for at in range(2)]
    respelled = len(shown) == len(keys) and shown.keys() == set(keys)
    return [shown[key] for key in keys] if respelled else answer.labels


def _flags_for(answer: Answer) -> str:
    lone_probability = answer.kind == "probabilities" and len(answer.columns) == 1
    return "--write or --positive" if lone_probability else "--write"


def _metric_name(answer: Answer, metric: Metric, request: Request) -> str:
    """`metric` is the one given, or else the library's default for the task."""
    if request.metric != "auto":
        return request.metric if metric.custom else metric.name
    name = metric.name
    if answer.kind == "ranking":
        name = f"map@{answer.top}"
    elif answer.kind == "labels" and request.sample:
        name = "accuracy"
    say(f"Metric for {answer.target!r}: {name} (--metric changes this).")
    return name


def _flipped(answer: Answer) -> Answer:
    columns = {name: None if at is None else 1 - at for name, at in answer.columns.items()}
    return replace(answer, columns=columns, labels=answer.labels[::-1], positive=1)
