"""`refit`: the same members and meta-learner, on new rows."""

from dataclasses import replace

from automl_ens.base.machine import blas_threads
from automl_ens.base.scratch import scratch_folder
from automl_ens.features.audit import find_copies
from automl_ens.features.schema import read_again
from automl_ens.features.table import Table
from automl_ens.fitting.preparing import Inputs, split_rules
from automl_ens.fitting.retraining import retrained
from automl_ens.fitting.settings import Settings
from automl_ens.fitting.sizing import is_brief, start_workers
from automl_ens.model.file import Fitted
from automl_ens.problem.goal import Goal
from automl_ens.problem.metrics import METRICS
from automl_ens.problem.problem import make_problem
from automl_ens.search.spaces import Space, resolve


def refit(fitted: Fitted, inputs: Inputs, settings: Settings) -> Fitted:
    model, spaces = fitted.model, _spaces_of_members(fitted, settings)
    y = model.target.encode(inputs.y)
    schema, table = read_again(model.schema, inputs.frame, raw=model.needs_raw)
    rules = split_rules(inputs, y, find_copies(table, y), settings)
    # Nothing is scored, so a metric counts only for its emphasis on the rows, which a custom one lacks.
    metric = METRICS.get(fitted.findings.metric, METRICS["rmse"])
    goal = make_problem(inputs.y, inputs.weights, model.target, metric, rules).goal
    fitted = _trained(fitted, spaces, table, replace(goal, loss=fitted.findings.loss), settings)
    intervals = model.intervals and replace(model.intervals, schema=model.intervals.schema or model.schema)
    findings = replace(fitted.findings, validation=None, sample=None)
    return replace(fitted, model=replace(fitted.model, schema=schema, intervals=intervals), findings=findings)


def _trained(fitted: Fitted, spaces: list[Space], table: Table, goal: Goal, settings: Settings) -> Fitted:
    cells, learners = table.values.size, {space.learner for space in spaces}
    brief = is_brief(None, len(fitted.model.members), cells) and not any(s.runs_users_code for s in spaces)
    with (
        scratch_folder() as scratch,
        blas_threads(1),
        start_workers(settings, learners, cells, scratch, brief=brief) as workers,
    ):
        workers.share(table, goal)
        return retrained(fitted, spaces, workers, len(table), settings.seed)


def _spaces_of_members(fitted: Fitted, settings: Settings) -> list[Space]:
    classification = bool(fitted.model.target.n_classes)
    known = {s.name: s for s in (*resolve(None, classification), *resolve(settings.families, classification))}
    for member in fitted.model.members:
        space, trained_with = known.get(member.family), fitted.findings.own_code.get(member.family)
        if space is None or trained_with not in (None, space.fingerprint()):
            raise ValueError(
                f"Member {member.name} came from a Family, which a file does not hold. "
                "Pass it again: set_params(families=...)."
            )
    return [known[family] for family in dict.fromkeys(member.family for member in fitted.model.members)]
