"""AutoML for tables: ``AutoEnsemble().fit(X, y)`` searches model families and stacks the best."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from automl_ens.base.errors import AutoEnsembleWarning
    from automl_ens.estimator import AutoEnsemble, AutoEnsembleClassifier, AutoEnsembleRegressor
    from automl_ens.problem.schemes import TimeFolds
    from automl_ens.search.family import Family

__version__ = "0.1.0"
__all__ = [
    "AutoEnsemble",
    "AutoEnsembleClassifier",
    "AutoEnsembleRegressor",
    "AutoEnsembleWarning",
    "Family",
    "TimeFolds",
]

# Exports load on first use, so that workers and `--help` import only what they need.
_HOMES = {"AutoEnsembleWarning": "base.errors", "Family": "search.family", "TimeFolds": "problem.schemes"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'estimator')}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
