"""The public class: parameters in, attributes out."""

import os
import warnings
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.metrics import r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from automl_ens.base.clock import Clock
from automl_ens.base.errors import AutoEnsembleWarning
from automl_ens.base.machine import no_warnings
from automl_ens.base.signals import held_signals
from automl_ens.model import file, tables
from automl_ens.model.findings import Validation
from automl_ens.problem.inputs import as_column, as_frame, as_weights
from automl_ens.problem.scorers import find_metric

with no_warnings():  # Optuna will load this, and in a notebook it then warns of widgets that we never use
    import tqdm.auto  # noqa: F401

if TYPE_CHECKING:
    import optuna

    from automl_ens.fitting.settings import Settings

Path = str | os.PathLike[str]


class AutoEnsemble(BaseEstimator):
    """Search model families on a raw table by cross-validation, and stack the best candidates.

    Parameters
    ----------
    task : {"auto", "binary", "multiclass", "regression"}, default="auto"
        Inferred from the metric, else from `y`.
    metric : str or scorer, default="auto"
        Log loss or RMSE by default. A name, or any scikit-learn scorer.
    time_budget : float or str, default="auto"
        For all of `fit`: seconds, or "90s", "10m", "8h". Auto grows with the table from 10 seconds to
        10 minutes, and means no limit once `max_trials` is set.
    max_trials : int, optional
        How many candidates to evaluate, pruned and failed ones included.
    cv : int, splitter or TimeFolds, default=5
    families : list of str or Family, optional
        All twelve by default.
    ensemble : {"auto", "stack", "greedy", "mean", "best"} or estimator, default="auto"
        Auto is the stack, unless held-out rows favour something simpler.
    column_types : dict, optional
        Overrides detection with "number", "category", "text", "date" or "drop".
    n_jobs : int, default=-1
    run_dir : path, optional
        Where the search is kept, so that the same call resumes it.
    cluster : dask.distributed.Client or str, optional
    random_state : int, default=0
    verbose : {0, 1, 2}, default=1

    Attributes
    ----------
    cv_score_ : float
        The ensemble's score on held-out rows. `docs/reference.md` lists the other attributes.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = AutoEnsemble(max_trials=3, verbose=0).fit(X, y)
    >>> model.predict_proba(X.head(2)).shape
    (2, 3)
    """

    _kind_of_task = "auto"

    def __init__(
        self,
        *,
        task: str = "auto",
        metric: Any = "auto",
        time_budget: float | str | None = "auto",
        max_trials: int | None = None,
        cv: Any = 5,
        families: Sequence[Any] | None = None,
        ensemble: Any = "auto",
        column_types: Mapping[Hashable, str] | None = None,
        n_jobs: int | None = -1,
        run_dir: Path | None = None,
        cluster: Any = None,
        random_state: int | None = 0,
        verbose: int = 1,
    ) -> None:
        self.task = task
        self.metric = metric
        self.time_budget = time_budget
        self.max_trials = max_trials
        self.cv = cv
        self.families = families
        self.ensemble = ensemble
        self.column_types = column_types
        self.n_jobs = n_jobs
        self.run_dir = run_dir
        self.cluster = cluster
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search and stack. On a stop signal it stacks what has finished, then lets the signal through."""
        clock = Clock()
        from automl_ens.fitting.fit import fit
        from automl_ens.fitting.preparing import Inputs

        settings, inputs = self._settings(), Inputs.checked(X, y, sample_weight, groups)
        with held_signals() as stop:
            outcome = fit(inputs, settings, clock, stop)
            self._fitted, self.run_dir_ = outcome.fitted, outcome.run_dir
        for message in outcome.warnings:
            warnings.warn(message, AutoEnsembleWarning, stacklevel=2)
        return self

    def refit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """A new model: the same members and meta-learner, each member trained once on all the given rows."""
        from automl_ens.fitting.preparing import Inputs
        from automl_ens.fitting.refitting import refit

        inputs = Inputs.checked(X, y, sample_weight, groups)
        return self._holding(refit(self._result, inputs, self._settings()))

    def compact(
        self, X: Any, y: Any, max_loss: float = 0.01, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """A new model: the quickest members that lose at most `max_loss` of the error, refitted."""
        from automl_ens.fitting.compacting import compact
        from automl_ens.fitting.preparing import Inputs

        inputs = Inputs.checked(X, y, sample_weight, groups)
        return self._holding(compact(self._result, inputs, self._settings(), max_loss))

    def predict(self, X: Any) -> np.ndarray:
        """Labels as they were in `y`, or values."""
        model, frame = self._result.model, as_frame(X)
        if model.target.classes is None:
            return model.predict(frame, self.n_jobs)
        return model.target.classes[model.predict_labels(frame, self.n_jobs)]

    @available_if(lambda self: self._known_kind() != "regression")
    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`."""
        return self._result.model.predict(as_frame(X), self.n_jobs)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """For regression: per row, a low and a high end that hold the truth with this probability."""
        return self._result.model.predict_interval(as_frame(X), coverage, self.n_jobs)

    def predict_members(self, X: Any) -> dict[str, np.ndarray]:
        """Each member's probabilities or values, by the names in `member_oof_`."""
        model = self._result.model
        predictions = model.predict_members(as_frame(X), self.n_jobs)
        return {member.name: said for member, said in zip(model.members, predictions, strict=True)}

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R2, as everywhere in scikit-learn."""
        said = self.predict(X)
        truth, weights = as_column(y, "y", len(said)), as_weights(sample_weight, len(said))
        if self.task_ == "regression":
            return float(r2_score(truth, said, sample_weight=weights))
        return float(np.average(truth.to_numpy(object) == said.astype(object), weights=weights))

    def save(self, path: Path) -> None:
        """Write one file, whole or not at all. It needs no pickle, unless it holds your own estimator."""
        file.save(self._result, path)

    @classmethod
    def load(cls, path: Path, *, allow_pickle: bool = False) -> Self:
        """Read a model file, or the best model so far from a run folder."""
        fitted = file.load(path, allow_pickle=allow_pickle)
        task = fitted.model.target.task
        if cls._kind_of_task not in ("auto", _kind_of(task)):
            raise ValueError(f"{path} holds a {task} model. Use AutoEnsemble.load.")
        return cls(**fitted.settings)._holding(fitted)  # type: ignore[arg-type]

    def report(self, path: Path, X_test: Any = None) -> None:
        """Write one HTML file that works offline. With `X_test`, it says how that differs from training."""
        from automl_ens.report.page import write_report

        write_report(self._result, path, None if X_test is None else as_frame(X_test))

    @property
    def task_(self) -> str:
        return self._result.model.target.task

    @property
    def metric_(self) -> str:
        return self._result.findings.metric

    @property
    def classes_(self) -> np.ndarray:
        if (classes := self._result.model.target.classes) is None:
            raise AttributeError("A regression has no classes_.")
        return classes

    @property
    def n_features_in_(self) -> int:
        return len(self._result.model.schema.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not all(isinstance(name, str) for name in self._result.model.schema.names):
            raise AttributeError("The columns of X did not all have names.")
        return np.array(self._result.model.schema.names, dtype=object)

    @property
    def columns_(self) -> pd.DataFrame:
        return self._result.model.schema.describe()

    @property
    def cv_score_(self) -> float:
        return self._result.findings.cv_score

    @property
    def leaderboard_(self) -> pd.DataFrame:
        return tables.leaderboard(self._result)

    @property
    def best_params_(self) -> dict[str, dict[str, Any]]:
        from automl_ens.search.best import best_params

        return best_params(self._result, self.families)

    @property
    def studies_(self) -> "dict[str, optuna.Study]":
        from automl_ens.search.studies import studies_of

        return studies_of(self._result.findings)

    @property
    def feature_importances_(self) -> np.ndarray:
        return self._result.findings.importances.copy()

    @property
    def folds_(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return [(train.copy(), valid.copy()) for train, valid in self._validation.folds]

    @property
    def oof_predictions_(self) -> np.ndarray:
        return tables.in_input_order(self._validation.prediction, self._validation, self._result.model.target)

    @property
    def member_oof_(self) -> dict[str, np.ndarray]:
        model, validation = self._result.model, self._validation
        pairs = zip(model.members, validation.members, strict=True)
        return {member.name: tables.in_input_order(said, validation, model.target) for member, said in pairs}

    @property
    def _result(self) -> file.Fitted:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._fitted

    @property
    def _validation(self) -> Validation:
        if self._result.findings.validation is None:
            raise AttributeError("A refitted model has no out-of-fold rows. Ask the model that it came from.")
        return self._result.findings.validation

    def _settings(self) -> "Settings":
        from automl_ens.fitting.settings import Settings

        return Settings.checked(self.get_params(deep=False), self._kind_of_task)

    def _holding(self, fitted: file.Fitted) -> Self:
        other = copy(self)
        other._fitted, other.run_dir_ = fitted, None
        return other

    def _known_kind(self) -> str:
        """Classification, regression or "auto", as far as the class, the fit, the task or the metric tell."""
        if self._kind_of_task != "auto":
            return self._kind_of_task
        if (task := self.task_ if self.__sklearn_is_fitted__() else self.task) != "auto":
            return _kind_of(task)
        with suppress(ValueError):  # a bad metric is refused by `fit`
            if metric := find_metric(self.metric):
                return metric.kind_of_task
        return "auto"

    def _html_repr(self) -> str:
        """scikit-learn's `_repr_html_` and `_repr_mimebundle_` both show this in a notebook."""
        from automl_ens.report.notebook import summary_html

        if self.__sklearn_is_fitted__():
            return summary_html(self._result, type(self).__name__)
        return super()._html_repr()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        tags.non_deterministic = self.max_trials is None
        if self._known_kind() == "classification":
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif self._known_kind() == "regression":
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def __sklearn_clone__(self) -> Self:
        """A Dask client cannot be copied, so clones share it."""
        params = self.get_params(deep=False)
        other = type(self)(**clone(params | {"cluster": None}, safe=False) | {"cluster": self.cluster})
        if hasattr(self, "_metadata_request"):
            other._metadata_request = clone(self._metadata_request, safe=False)
        return other


def _kind_of(task: str) -> str:
    return "regression" if task == "regression" else "classification"


class AutoEnsembleClassifier(ClassifierMixin, AutoEnsemble):
    """`AutoEnsemble` for scikit-learn tools that ask for a classifier before `fit`."""

    _kind_of_task = "classification"
    score = AutoEnsemble.score  # the mixin's refuses labels such as 0.5


class AutoEnsembleRegressor(RegressorMixin, AutoEnsemble):
    """`AutoEnsemble` for scikit-learn tools that ask for a regressor before `fit`."""

    _kind_of_task = "regression"
