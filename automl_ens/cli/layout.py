"""The shape of a submission, as plain data, and filling it from fitted models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from automl_ens.model.model import Model

Kind = Literal["values", "labels", "ranking", "probabilities"]


@dataclass(frozen=True)
class Answer:
    """What one model writes."""

    target: str
    kind: Kind
    # The output columns. A probability's holds the position of its class, or None for a class never seen.
    columns: dict[str, int | None]
    labels: list[Any] = field(default_factory=list)  # how each of the model's classes is spelled
    positive: int = 1  # of two classes, the one that a lone probability is about
    top: int = 1  # the length of a ranking

    def predict(self, model: Model, X: pd.DataFrame, jobs: int) -> dict[str, Any]:
        if self.kind == "labels":  # not always the likeliest class: thresholds are tuned for the metric
            return dict.fromkeys(self.columns, pd.array(self.labels)[model.predict_labels(X, jobs)])
        return self.from_scores(model.predict(X, jobs))

    def from_scores(self, scores: np.ndarray) -> dict[str, Any]:
        """The output columns for a regression's values, or for a matrix of probabilities."""
        if self.kind == "values":
            return dict.fromkeys(self.columns, scores)
        if self.kind == "ranking":
            best = np.argsort(-scores, axis=1, kind="stable")[:, : self.top]
            spelled = np.array([str(label) for label in self.labels], dtype=object)
            return {name: [" ".join(row) for row in spelled[best]] for name in self.columns}
        return {
            name: np.zeros(len(scores)) if at is None else scores[:, at] for name, at in self.columns.items()
        }

    def as_kind(self, kind: Kind) -> "Answer":
        """The same model's answer in another form, under the usual column names."""
        if kind == self.kind or self.kind == "values":
            return self
        columns: dict[str, int | None] = {self.target: self.positive if kind == "probabilities" else None}
        if kind == "probabilities" and len(self.labels) > 2:
            columns = {f"{self.target}_{label}": at for at, label in enumerate(self.labels)}
        return Answer(self.target, kind, columns, self.labels, self.positive)

    def describe(self) -> str:
        if self.kind == "ranking":
            return f"the {self.top} likeliest labels"
        if self.kind != "probabilities":
            return self.kind
        if len(self.columns) > 1:
            return "one probability per class"
        return f"the probability of {str(self.labels[self.positive])!r}"


@dataclass(frozen=True)
class Layout:
    ids: dict[str, str]  # output column -> the column of the test file that it repeats
    answers: list[Answer]

    def predict(self, models: Sequence[Model], X: pd.DataFrame, jobs: int) -> pd.DataFrame:
        """The answer columns, for each row of X."""
        columns: dict[str, Any] = {}
        for answer, model in zip(self.answers, models, strict=True):
            columns |= answer.predict(model, X, jobs)
        return pd.DataFrame(columns, X.index)

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Layout":
        return cls(plain["ids"], [Answer(**answer) for answer in plain["answers"]])
