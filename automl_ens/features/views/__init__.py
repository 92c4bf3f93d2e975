"""Views: the table as one family of models likes to see it, fitted on a fold's training rows."""

from typing import Any, Protocol

from automl_ens.base.archive import stored
from automl_ens.features.table import Table


class Step(Protocol):
    def apply(self, X: Any, table: Table) -> Any:
        """The next matrix, from the one so far. Each row's result depends on that row alone."""


@stored
class View:
    steps: list[Step]

    def apply(self, table: Table) -> Any:
        X = table.values
        for step in self.steps:
            X = step.apply(X, table)
        return X
