"""Each family's space as this search uses it: the built-in one with the user's changes, checked."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution

import search_spaces
from automl_ens.base.errors import unknown_name
from automl_ens.base.fingerprint import fingerprint
from automl_ens.features.views.recipes import OPTIONS
from automl_ens.learners import OWN, Params, learner
from automl_ens.learners.own import ESTIMATOR
from automl_ens.search.family import Family

_BY_COLUMN_POSITION = ("monotone_constraints", "monotonic_cst", "interaction_constraints", "interaction_cst")
_MOST_POINTS_LISTED = 100_000
_VIEW_OPTIONS = ("impute", "encode", "select_k")


@dataclass(frozen=True)
class Space:
    """Points hold only what JSON can: any other value appears as its label."""

    name: str
    learner: str
    distributions: dict[str, BaseDistribution]
    fixed: Params
    defaults: Params  # for the distributions that the user left alone
    pinned: frozenset[str]  # what the user set, which nothing may change
    objects: dict[tuple[str, str], Any]  # by parameter and label
    is_grid: bool
    estimator: Any = None

    def resolved(self, point: Params) -> Params:
        """With the real values in place of their labels."""
        return {name: self.objects.get((name, value), value) for name, value in point.items()}

    def for_learner(self, point: Params) -> Params:
        return self.resolved(point) | ({ESTIMATOR: self.estimator} if self.learner == OWN else {})

    @property
    def runs_users_code(self) -> bool:
        return self.learner == OWN or bool(self.objects)

    @cached_property
    def points(self) -> list[Params] | None:
        """All of them, if they are few enough to list."""
        choices = [_choices(distribution) for distribution in self.distributions.values()]
        if math.prod(len(listed) if listed else math.inf for listed in choices) > _MOST_POINTS_LISTED:
            return None
        return [
            self.fixed | dict(zip(self.distributions, values, strict=True)) for values in product(*choices)
        ]

    def fingerprint(self) -> str:
        """Of the user's part only, so that a run outlives a change to a built-in space."""
        given = [(name, (self.fixed | self.distributions)[name]) for name in sorted(self.pinned)]
        settings = self.estimator.get_params().items() if self.learner == OWN else []
        return fingerprint(self.learner, given, [(name, _label(value)) for name, value in sorted(settings)])


def resolve(families: Any, classification: bool) -> list[Space]:
    if families is None:
        families = search_spaces.FAMILIES
    if not isinstance(families, list | tuple):
        families = [families]
    if not families:
        raise ValueError("families is empty. Name at least one, or leave it out to search them all.")
    spaces: dict[str, Space] = {}
    for given in families:
        family = given if isinstance(given, Family) else Family(given)
        name = family.name or (family.model if isinstance(family.model, str) else type(family.model).__name__)
        name = _unused(name, spaces)
        spaces[name] = _space(name, family, classification)
    return list(spaces.values())


def _space(name: str, family: Family, classification: bool) -> Space:
    if not isinstance(family.space, Mapping | None):
        raise ValueError(
            f"The space of {name} is {family.space!r}. Pass a dict such as {{'max_depth': [2, 3]}}."
        )
    given, built_in = dict(family.space or {}), isinstance(family.model, str)
    distributions, defaults = (_built_in if built_in else _own)(family.model, given, classification)
    objects: dict[tuple[str, str], Any] = {}
    views = _choices(distributions["view"]) if built_in else OPTIONS["view"]
    changed = {key: _distribution(key, value, objects, views) for key, value in given.items()}
    varied = {key: value for key, value in changed.items() if isinstance(value, BaseDistribution)}
    is_grid = bool(varied or not built_in) and not any(
        isinstance(v, BaseDistribution) for v in given.values()
    )
    if (
        is_grid
        and (size := math.prod(len(_choices(listed)) for listed in varied.values())) > _MOST_POINTS_LISTED
    ):
        raise ValueError(f"The grid of {name} has {size:,} points. Use Optuna distributions to sample it.")
    searched = {} if is_grid else {key: value for key, value in distributions.items() if key not in given}
    return Space(
        name=name,
        learner=family.model if built_in else OWN,
        distributions=searched | varied,
        fixed={key: value for key, value in (defaults | changed).items() if key not in searched | varied},
        defaults={key: defaults[key] for key in searched},
        pinned=frozenset(given),
        objects=objects,
        is_grid=is_grid,
        estimator=None if built_in else family.model,
    )


def _built_in(model: str, given: Params, classification: bool) -> tuple[search_spaces.Space, Params]:
    """The space and its defaults, before the user's changes."""
    if model not in search_spaces.FAMILIES:
        raise unknown_name("family", model, search_spaces.FAMILIES)
    distributions = search_spaces.space(model, classification)
    defaults = search_spaces.defaults(model, classification)
    if given.keys() - {*distributions, *_VIEW_OPTIONS}:  # only then is the library worth importing
        _check_keys(
            model, given, {*distributions, *_VIEW_OPTIONS, *learner(model).parameters(classification)}
        )
    if "encode" in given and "view" not in given and defaults["view"] == "sparse":  # it encodes its own way
        distributions["view"], defaults["view"] = CategoricalDistribution(["dense", "dense_rich"]), "dense"
    return distributions, defaults


def _own(estimator: Any, given: Params, classification: bool) -> tuple[search_spaces.Space, Params]:
    from sklearn.pipeline import Pipeline

    check_estimator_kind(estimator, classification, "families")
    options = () if isinstance(estimator, Pipeline) else ("view", *_VIEW_OPTIONS)
    _check_keys(type(estimator).__name__, given, {*estimator.get_params(), *options})
    return {}, {"view": "dense" if options else "raw"}


def _check_keys(name: str, given: Params, known: set[str]) -> None:
    for key in given:
        if key not in known:
            raise unknown_name(f"parameter of {name}:", key, sorted(known))


def check_estimator_kind(estimator: Any, classification: bool, option: str) -> None:
    from sklearn.base import is_classifier, is_regressor

    if isinstance(estimator, type) or not all(
        hasattr(estimator, m) for m in ("fit", "predict", "get_params")
    ):
        raise ValueError(
            f"{option} got {estimator!r}, which is not a name or a scikit-learn estimator instance."
        )
    kind, is_other_kind = ("classifier", is_regressor) if classification else ("regressor", is_classifier)
    if hasattr(estimator, "__sklearn_tags__") and is_other_kind(estimator):
        raise ValueError(
            f"{option} got {type(estimator).__name__}, but this task needs a {kind}. Change it, or set task."
        )


def _distribution(key: str, value: Any, objects: dict[tuple[str, str], Any], views: Sequence[str]) -> Any:
    """A distribution or a fixed value, with labels for whatever JSON cannot hold."""
    if isinstance(value, BaseDistribution) and not isinstance(value, CategoricalDistribution):
        return value
    if hasattr(value, "rvs") or isinstance(value, set):
        raise ValueError(f"{key} got a {type(value).__name__}. Use a list, or one of optuna.distributions.")
    several = isinstance(value, list | range | np.ndarray | CategoricalDistribution)
    choices = list(getattr(value, "choices", value)) if several else [value]
    if not choices:
        raise ValueError(f"The list of choices for {key} is empty.")
    labels: list[Any] = []
    for choice in choices:
        plain = choice.item() if isinstance(choice, np.generic) else choice
        _check_option(key, plain, views)
        # Optuna takes 1, 1.0 and True for one choice, though `max_features` does not.
        if not isinstance(plain, str | int | float | None) or any(
            plain == x and type(plain) is not type(x) for x in labels
        ):
            plain = _unused(_label(plain), labels)
            objects[key, plain] = choice
        if plain not in labels:
            labels.append(plain)
    return CategoricalDistribution(labels) if several else labels[0]


def _check_option(key: str, value: Any, views: Sequence[str]) -> None:
    known = views if key == "view" else OPTIONS.get(key)
    if known and value not in known and (value is not None or key == "view"):
        raise unknown_name(f"value of {key}:", value, known)
    if key.split("__")[-1] == "class_weight" and isinstance(value, dict):
        raise ValueError(f"{key} cannot name labels, since learners see renumbered ones. Use sample_weight.")
    if key in _BY_COLUMN_POSITION and value is not None:
        raise ValueError(
            f"{key} counts columns, but learners see other columns than those of X. "
            "Put your own estimator in a Pipeline, which gets X as it is."
        )
    if key == "select_k" and value is not None and not (isinstance(value, int) and value > 0):
        raise ValueError(f"select_k={value!r} is not a number of columns. Use 1 or more, or None for all.")


def _choices(distribution: BaseDistribution) -> Sequence[Any]:
    """Empty for a continuous one."""
    if isinstance(distribution, IntDistribution):
        return range(distribution.low, distribution.high + 1, distribution.step)
    return getattr(distribution, "choices", ())


def _label(value: Any) -> str:
    """The same in every process: no memory addresses."""
    return getattr(value, "__name__", None) or " ".join(re.sub(r" at 0x\w+", "", repr(value)).split())


def _unused(name: str, taken: Collection[Any]) -> str:
    return next(
        free for n in range(1, len(taken) + 2) if (free := name if n == 1 else f"{name}_{n}") not in taken
    )
