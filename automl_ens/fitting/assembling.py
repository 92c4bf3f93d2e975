"""From the pool of candidates to a fitted model and its findings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from optuna.distributions import distribution_to_json

from automl_ens.ensemble.conformal import fit_intervals
from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.judging import Ensemble, build_ensemble
from automl_ens.fitting.preparing import Prepared
from automl_ens.fitting.settings import Settings
from automl_ens.model.file import Fitted
from automl_ens.model.findings import Findings, Sample, Trial, Validation
from automl_ens.model.members import Bundle
from automl_ens.model.model import Model
from automl_ens.problem.problem import Problem
from automl_ens.search.pool import Candidate, Pool
from automl_ens.search.spaces import Space

_SAMPLE_ROWS, _SAMPLE_CELLS = 2_000, 400_000


@dataclass(frozen=True)
class Assembler:
    prepared: Prepared
    settings: Settings
    spaces: list[Space]

    def assemble(
        self, pool: Pool, trials: list[Trial], bundle: Callable[[int], Bundle], seconds: float
    ) -> Fitted:
        candidates, evidence = pool.evidence()
        ensemble = build_ensemble(evidence, self.settings.ensemble)
        members = [candidates[at] for at in ensemble.chosen]
        model = self._model(ensemble, [bundle(member.number) for member in members], pool.rows)
        problem, rows = self.prepared.problem, pool.rows
        findings = Findings(
            metric=problem.metric.name,
            greater_is_better=problem.metric.greater_is_better,
            loss=problem.goal.loss,
            cv_score=problem.score(ensemble.held_out, rows, ensemble.labels),
            fold_scores=fold_scores(problem, ensemble, rows),
            baseline_score=_baseline_score(problem, rows),
            method=ensemble.method,
            trials=sorted(trials, key=lambda trial: trial.number),
            spaces={space.name: _as_json(space) for space in self.spaces},
            own_code={space.name: space.fingerprint() for space in self.spaces if space.runs_users_code},
            rows_per_fold=float(np.mean([len(fold.train) for fold in problem.goal.splits.folds])),
            importances=_importances(ensemble, candidates, len(model.schema.columns)),
            warnings=[*self.prepared.warnings, *self.prepared.notes],
            seconds=seconds,
            validation=_validation(evidence, ensemble),
            sample=self._sample(rows),
        )
        return Fitted(model, findings, self.settings.plain)

    def _model(self, ensemble: Ensemble, bundles: list[Bundle], rows: np.ndarray) -> Model:
        goal, intervals = self.prepared.problem.goal, None
        if not goal.target.n_classes:
            weights = self.prepared.problem.weights[rows]
            intervals = fit_intervals(
                self.prepared.table.values, rows, goal.y[rows], ensemble.held_out, weights
            )
        views = {key: view for bundle in bundles for key, view in bundle.views.items()}
        members = [bundle.member for bundle in bundles]
        return Model(
            self.prepared.schema, goal.target, views, members, ensemble.combiner, ensemble.decision, intervals
        )

    def _sample(self, rows: np.ndarray) -> Sample:
        size = min(_SAMPLE_ROWS, max(200, _SAMPLE_CELLS // (1 + len(self.prepared.table.levels))))
        drawn = np.sort(np.random.default_rng(0).permutation(rows)[:size])
        table = self.prepared.table.take(drawn)
        return Sample(drawn, table.values, table.words)


def _as_json(space: Space) -> dict[str, str]:
    return {name: distribution_to_json(distribution) for name, distribution in space.distributions.items()}


def _validation(evidence: Evidence, ensemble: Ensemble) -> Validation:
    problem, rows = evidence.problem, evidence.rows
    return Validation(
        n_rows=len(problem.truth),
        folds=[list(fold) for fold in problem.goal.splits.folds],
        rows=rows.astype(np.int32),
        truth=problem.truth[rows],
        weights=problem.weights[rows],
        prediction=ensemble.held_out,
        labels=ensemble.labels,
        members=evidence.predictions[ensemble.chosen],
    )


def fold_scores(problem: Problem, ensemble: Ensemble, rows: np.ndarray) -> list[float]:
    places = [np.searchsorted(rows, fold.valid) for fold in problem.goal.splits.folds]
    return [
        problem.score(
            ensemble.held_out[at], rows[at], None if ensemble.labels is None else ensemble.labels[at]
        )
        for at in places
    ]


def _baseline_score(problem: Problem, rows: np.ndarray) -> float:
    goal = problem.goal
    return problem.score(
        np.tile(goal.loss.best_constant(goal.y, goal.weights, goal.target.n_classes), (len(rows), 1)), rows
    )


def _importances(ensemble: Ensemble, pool: list[Candidate], n_columns: int) -> np.ndarray:
    """Where no member has trees, the best candidate that does stands in."""
    gains = [pool[at].gains for at in ensemble.chosen]
    if any(gains):
        return importances(gains, ensemble.combiner.weights, n_columns)
    best = min(pool, key=lambda candidate: (not candidate.gains, candidate.loss))
    return importances([best.gains], np.ones(1), n_columns)


def importances(gains: list[dict[int, float]], weights: np.ndarray, n_columns: int) -> np.ndarray:
    """Each column's share of the members' split gains, by member weight."""
    total = np.zeros(n_columns)
    for shares, weight in zip(gains, weights, strict=True):
        total[list(shares)] += (weight + 1e-12) * np.array(list(shares.values()))
    return total / (total.sum() or 1)
