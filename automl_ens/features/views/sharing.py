"""Applying several views to one table, with the steps that they begin with in common done once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from automl_ens.base.fingerprint import fingerprint
from automl_ens.features.table import Table
from automl_ens.features.views import Step, View


class SharedSteps:
    """A tree of steps, in which each view is a path from the root."""

    def __init__(self, views: Mapping[str, View], depth: int = 0) -> None:
        self._ending_here = [key for key, view in views.items() if len(view.steps) == depth]
        alike: dict[tuple[type, str], dict[str, View]] = defaultdict(dict)
        for key, view in views.items():
            for step in view.steps[depth : depth + 1]:
                alike[type(step), fingerprint(step)][key] = view
        self._branches: list[tuple[Step, SharedSteps]] = [
            (next(iter(group.values())).steps[depth], SharedSteps(group, depth + 1))
            for group in alike.values()
        ]

    def apply(self, X: Any, table: Table) -> Iterator[tuple[str, Any]]:
        """Each view's key and matrix."""
        yield from ((key, X) for key in self._ending_here)
        for step, rest in self._branches:
            yield from rest.apply(step.apply(X, table), table)
