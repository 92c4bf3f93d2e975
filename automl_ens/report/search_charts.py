"""Charts of the search: score against time and against parameters, and learning curves."""

import json
import math
from dataclasses import dataclass
from itertools import chain, cycle, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from automl_ens.model.findings import COMPLETE, Findings, Trial
from automl_ens.model.tables import best_trials, ranked
from automl_ens.report.charts import COLOURS, GREY, Chart, drawing, use_log_scale
from automl_ens.report.wording import loss_name, setting, shortened

_MOST_POINTS = 600
_MOST_PARAMETERS, _MOST_FAMILIES = 6, 4
_FEWEST_TRIALS, _FEWEST_STEPS = 3, 4
_MOST_CHOICES, _LETTERS_ALONG_THE_AXIS = 6, 44
_AT_THE_EDGE = "Triangles mark scores that lie beyond the edge."


def family_colours(findings: Findings) -> dict[str, str]:
    return dict(zip(dict.fromkeys(trial.family for trial in ranked(findings)), cycle(COLOURS)))


def score_against_time(findings: Findings) -> Chart | None:
    trials = sorted(_scored(findings), key=lambda trial: trial.finished_at)
    if len(trials) < 2:
        return None
    unit, seconds = _time_unit(trials[-1].finished_at)
    times, scores = np.array([(trial.finished_at / seconds, trial.score) for trial in trials]).T
    record = (np.maximum if findings.greater_is_better else np.minimum).accumulate(scores)
    colours, families = family_colours(findings), np.array([trial.family for trial in trials], object)
    legend = [(family, colour) for family, colour in colours.items() if family in families]
    chart = Chart(
        "Score against time", "The solid line is the best so far; the dashed one, the ensemble.", legend
    )
    edge, shown = _edge(scores, findings), _thinned(len(trials)) | (scores == record)
    with drawing(chart, unit, findings.metric) as axes:
        axes.step(times, edge.clip(record), where="post", color=GREY, linewidth=1.2)
        axes.axhline(findings.cv_score, color=GREY, linewidth=1.2, linestyle="--")
        for family, colour in legend:
            own = shown & (families == family)
            edge.plot(axes, times[own], scores[own], colour)
    chart.note += f" {_AT_THE_EDGE}" * bool(edge.cuts(scores).any())
    return chart


def score_against_parameters(findings: Findings) -> list[Chart]:
    """The most telling parameter of each leading family, then their second most telling, and so on."""
    by_family: dict[str, list[Trial]] = {}
    for trial in _scored(findings):
        by_family.setdefault(trial.family, []).append(trial)
    telling = [
        [(trials, name) for name in telling_parameters(trials)[: max(2, len(trials) // _FEWEST_TRIALS)]]
        for trials in by_family.values()
        if len(trials) >= _FEWEST_TRIALS
    ]
    in_turns = filter(None, chain.from_iterable(zip_longest(*[t for t in telling if t][:_MOST_FAMILIES])))
    chosen = sorted(
        list(in_turns)[:_MOST_PARAMETERS], key=lambda pair: list(by_family).index(pair[0][0].family)
    )
    return [_parameter_chart(findings, trials, name) for trials, name in chosen]


def telling_parameters(trials: list[Trial]) -> list[str]:
    """Those that vary among one family's trials, ordered by how much of the ranking each explains."""
    ranks = pd.Series([trial.score for trial in trials]).rank()
    explained = {}
    for name in dict.fromkeys(name for trial in trials for name in trial.params):
        values = [trial.params.get(name) for trial in trials]
        groups = pd.Series(list(map(repr, values)))
        if groups.nunique() < 2:
            continue
        if _are_numbers(values):
            groups = pd.Series(values).rank(pct=True, method="dense").mul(np.clip(len(trials) // 5, 2, 5))
            groups = np.ceil(groups)
        within = ((ranks - ranks.groupby(groups).transform("mean")) ** 2).sum()
        # Many small groups explain much by chance, so count what is left per degree of freedom.
        freedom = len(trials) - groups.nunique()
        explained[name] = -within / freedom if freedom else -ranks.var()
    return sorted(explained, key=lambda name: -explained[name])


def _parameter_chart(findings: Findings, trials: list[Trial], name: str) -> Chart:
    """`trials` has the best first."""
    family, best_value = trials[0].family, setting(trials[0].params.get(name))
    numeric = [trial for trial in trials if _are_numbers([trial.params.get(name)])]
    if len({trial.params[name] for trial in numeric}) > _MOST_CHOICES:
        trials = numeric  # a None among many numbers must not cost them their axis
    trials = [trial for trial, shown in zip(trials, _thinned(len(trials)), strict=True) if shown]
    values, scores = [trial.params.get(name) for trial in trials], np.array([trial.score for trial in trials])
    chart, edge = Chart(f"{family}: {name}", f"The best trial has {best_value}."), _edge(scores, findings)
    with drawing(chart, name, findings.metric) as axes:
        x = np.array(values, float) if _are_numbers(values) else _as_choices(axes, values)
        edge.plot(axes, x, scores, family_colours(findings)[family])
        if _are_numbers(values) and _is_searched_in_logs(findings, family, name):
            use_log_scale(axes)
    return chart


def _as_choices(axes: Axes, values: list[Any]) -> np.ndarray:
    """Positions for values that have no order. The first to appear get a label; the rest share one."""
    codes, choices = pd.factorize(np.array(list(map(setting, values)), object))
    labels = [*choices[: _MOST_CHOICES - 1], "other"] if len(choices) > _MOST_CHOICES else list(choices)
    letters = _LETTERS_ALONG_THE_AXIS // len(labels)
    axes.set_xticks(range(len(labels)), [shortened(label, letters) for label in labels], fontsize=9)
    axes.set_xlim(-0.5, len(labels) - 0.5)
    return np.minimum(codes, len(labels) - 1) + np.random.default_rng(0).uniform(-0.12, 0.12, len(codes))


def learning_curves(findings: Findings, *, standardised: bool) -> Chart | None:
    trials = [trial for trial in best_trials(findings).values() if len(trial.curve) >= _FEWEST_STEPS]
    if not trials:
        return None
    colours = family_colours(findings)
    chart = Chart(
        "Boosting and training curves",
        "Validation loss of each family's best trial. A dot marks where it was stopped.",
        [(trial.family, colours[trial.family]) for trial in trials],
    )
    with drawing(
        chart, "rounds or steps", loss_name(findings.loss) + ", standardised" * standardised
    ) as axes:
        for trial in trials:
            steps, losses = np.array(trial.curve).T
            # A run that diverged would flatten all the others.
            axes.plot(steps, np.where(losses > 3 * losses[0], np.nan, losses), color=colours[trial.family])
            if trial.steps:
                axes.plot(
                    trial.steps, np.interp(trial.steps, steps, losses), "o", color=colours[trial.family], ms=8
                )
        use_log_scale(axes)
    return chart


@dataclass(frozen=True)
class _Edge:
    """The worst score on the axis. A few hopeless trials would otherwise squeeze the rest into a line."""

    worst: float
    greater_is_better: bool

    def clip(self, scores: np.ndarray) -> np.ndarray:
        return (np.maximum if self.greater_is_better else np.minimum)(scores, self.worst)

    def cuts(self, scores: np.ndarray) -> np.ndarray:
        return self.clip(scores) != scores

    def plot(self, axes: Axes, x: np.ndarray, scores: np.ndarray, colour: str) -> None:
        beyond = self.cuts(scores)
        axes.plot(x[~beyond], scores[~beyond], "o", color=colour, alpha=0.8)
        axes.plot(
            x[beyond], self.clip(scores[beyond]), "v" if self.greater_is_better else "^", color=colour, ms=7
        )


def _edge(scores: np.ndarray, findings: Findings) -> _Edge:
    sign = -1 if findings.greater_is_better else 1
    best, mediocre = np.quantile(sign * scores, [0, 0.75])
    return _Edge(sign * (best + (3 * (mediocre - best) or math.inf)), findings.greater_is_better)


def _scored(findings: Findings) -> list[Trial]:
    return [trial for trial in ranked(findings) if trial.state == COMPLETE and math.isfinite(trial.score)]


def _thinned(count: int) -> np.ndarray:
    return np.arange(count) % math.ceil(count / _MOST_POINTS) == 0


def _time_unit(longest: float) -> tuple[str, int]:
    return ("hours", 3600) if longest > 10_800 else ("minutes", 60) if longest > 180 else ("seconds", 1)


def _are_numbers(values: list[Any]) -> bool:
    return all(type(value) in (int, float) and math.isfinite(value) for value in values)


def _is_searched_in_logs(findings: Findings, family: str, name: str) -> bool:
    """A list of choices that spans orders of magnitude counts too."""
    distribution = findings.spaces.get(family, {}).get(name)
    return distribution is None or bool(json.loads(distribution)["attributes"].get("log", True))
