"""What to try next: the portfolio, then Optuna, with time going to the families that the ensemble uses."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

import numpy as np
import optuna
from optuna.trial import FrozenTrial

import search_spaces
from automl_ens.base.fingerprint import fingerprint
from automl_ens.learners import Params
from automl_ens.model.findings import FAILED, Trial
from automl_ens.problem.metrics import Metric
from automl_ens.search.spaces import Space
from automl_ens.search.studies import as_optuna_trial, quiet_optuna

_OPENING = 6  # portfolio entries that run before the ensemble has a say
_TRUST_IN_PORTFOLIO = 0.3  # against a family's share of the ensemble
_DRAWS = 12  # from Optuna, for one trial, before giving up
_IDLE_SHARE = 0.015  # of the time, for a family that the ensemble does not use
_FAILURES_ALLOWED = 10  # of a family that has never worked
_BEST_REMEMBERED, _LATEST_REMEMBERED = 20, 40  # so that a proposal costs the same all night


@dataclass(frozen=True)
class Proposal:
    space: Space
    params: Params
    from_portfolio: bool = False

    @cached_property
    def point(self) -> str:
        return fingerprint(repr([self.space.name, *sorted(self.params.items())]))


@dataclass
class _History:
    """Of one family."""

    started: int = 0
    microseconds: int = 0  # whole numbers add up alike in any order
    failures: int = 0
    listed: int = 0  # how many of a finite space's points, in order, are known to have been tried
    best: list[FrozenTrial] = field(default_factory=list)
    latest: list[FrozenTrial] = field(default_factory=list)


class Proposer:
    """Proposals depend only on the seed and on what it was told, so a resumed search makes the same ones."""

    def __init__(
        self,
        spaces: list[Space],
        metric: Metric,
        seed: int,
        *,
        has_words: bool,
        skewed: bool,
        all_first: bool,
        burden: Callable[[Proposal], float] = lambda proposal: 1.0,
    ) -> None:
        """`all_first` gives every family a trial before any gets a second. A `burden` delays a start."""
        self._spaces, self._metric, self._seed = {space.name: space for space in spaces}, metric, seed
        self._unless_skewed: Params = {} if skewed else {"log_target": False}
        self._histories = {name: _History() for name in self._spaces}
        self.all_first = all_first
        self._taken: set[str] = set()
        starts = sorted(enumerate(self._starting_points(has_words), 2), key=lambda at: at[0] * burden(at[1]))
        self._starts = {start.point: replace(start, from_portfolio=True) for _, start in starts}

    def _starting_points(self, has_words: bool) -> Iterator[Proposal]:
        entries = search_spaces.portfolio()
        if has_words:  # a linear model on words is then often the best member of all
            entries.insert(1, {"family": "linear", "params": {}})
        entries += [{"family": space.learner, "params": {}} for space in self._spaces.values()]
        # Logs bias a mean, but not a quantile.
        always = {"log_target": True} if self._metric.loss.kind == "quantile" else {}
        for rank, entry in enumerate(entries):
            for space in self._spaces.values():
                if space.learner == entry["family"] and not space.is_grid:
                    wanted = space.defaults | entry["params"] | always
                    known = {name: wanted[name] for name in space.defaults}
                    yield self._proposal(space, self._sample(space, known, [rank], []))

    def _proposal(self, space: Space, params: Params) -> Proposal:
        return Proposal(
            space,
            params | {k: v for k, v in self._unless_skewed.items() if k in params.keys() - space.pinned},
        )

    def started(self, family: str, point: str, seconds: float) -> None:
        self._taken.add(point)
        self._starts.pop(point, None)
        self._histories[family].started += 1
        self.charge(family, seconds)

    def charge(self, family: str, seconds: float) -> None:
        self._histories[family].microseconds += round(1e6 * seconds)

    def learn(self, trial: Trial) -> None:
        history, space = self._histories[trial.family], self._spaces[trial.family]
        history.failures += trial.state == FAILED
        # The loss is less noisy than a metric, but only the user's own metric knows what it wants.
        error = self._metric.error(trial.score) if self._metric.custom else trial.loss
        told = as_optuna_trial(trial, space.distributions, error if math.isfinite(error) else math.inf)
        history.latest = [*history.latest[1 - _LATEST_REMEMBERED :], told]
        history.best = sorted([*history.best, told], key=lambda past: past.values[0])[:_BEST_REMEMBERED]

    def proposals(self, number: int, shares: Mapping[str, float]) -> Iterator[Proposal]:
        """In order of preference. `shares` gives each family's weight in the ensemble."""
        alive = [space for space in self._spaces.values() if not self._is_hopeless(space.name)]
        starts = self._waiting_starts(shares if number >= _OPENING else {})
        grids = [space for space in alive if space.is_grid]
        grids.sort(key=lambda grid: self._histories[grid.name].started)
        if self.all_first:
            yield from (start for start in starts if not self.has_started(start.space.name))
        for grid in grids:  # every point of one is wanted, but other families get every other turn
            if number % 2 or not self.has_started(grid.name):
                yield from self._untried(grid)
        yield from starts
        alive.sort(key=lambda space: self._due(space.name, shares))
        yield from self._suggestions([space for space in alive if not space.is_grid], number)
        for grid in grids:
            yield from self._untried(grid)

    def _waiting_starts(self, shares: Mapping[str, float]) -> list[Proposal]:
        """In the portfolio's order, except that a family moves up with its share of the ensemble."""
        starts = [start for start in self._starts.values() if not self._is_hopeless(start.space.name)]
        trust = [_TRUST_IN_PORTFOLIO + shares.get(start.space.name, 0) for start in starts]
        return [starts[at] for at in sorted(range(len(starts)), key=lambda at: (_OPENING + at) / trust[at])]

    def _is_hopeless(self, family: str) -> bool:
        history = self._histories[family]
        return history.failures >= _FAILURES_ALLOWED and history.best[0].value == math.inf

    def _due(self, family: str, shares: Mapping[str, float]) -> float:
        """Lower is sooner. A cheap trial also counts as a trial, or cheap families would flood the pool."""
        history, histories = self._histories[family], self._histories.values()
        typical = sum(other.microseconds for other in histories) / max(
            1, sum(other.started for other in histories)
        )
        return (history.microseconds + 0.3 * typical * history.started) / (
            _IDLE_SHARE + shares.get(family, 0)
        )

    def _suggestions(self, spaces: list[Space], number: int) -> Iterator[Proposal]:
        """Several per family if there are few, since a draw may be a repeat or take too long."""
        for draw in range(max(1, _DRAWS // max(1, len(spaces)))):
            for space in spaces:
                history = self._histories[space.name]
                past = list({id(trial): trial for trial in (*history.best, *history.latest)}.values())
                proposal = self._proposal(space, self._sample(space, {}, [number, draw], past))
                yield from islice(self._untried(space), 1) if proposal.point in self._taken else [proposal]

    def _untried(self, space: Space) -> Iterator[Proposal]:
        """The points of a finite space, in order."""
        history, points = self._histories[space.name], space.points or []
        for place in range(history.listed, len(points)):
            if (proposal := self._proposal(space, points[place])).point not in self._taken:
                yield proposal
            elif place == history.listed:
                history.listed += 1

    def has_started(self, family: str) -> bool:
        return bool(self._histories[family].started)

    def _sample(self, space: Space, known: Params, salt: list[int], past: list[FrozenTrial]) -> Params:
        wanted = {name: spread for name, spread in space.distributions.items() if name not in known}
        if not wanted:
            return space.fixed | known
        seed = int(np.random.SeedSequence([self._seed, len(salt), *salt]).generate_state(1)[0])
        with quiet_optuna():
            study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=5))
            study.add_trials(past)
            return space.fixed | known | study.ask(wanted).params
