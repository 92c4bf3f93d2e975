"""The quickest few members that do nearly as well as all of them."""

from itertools import combinations

import numpy as np

from automl_ens.ensemble.evidence import Evidence
from automl_ens.ensemble.stacking import stack
from automl_ens.model.combiners import Blend


def slim(evidence: Evidence, max_loss: float) -> tuple[np.ndarray, Blend]:
    """Add whichever member lowers the error most; at each size, see if some choice is already good enough."""
    evidence = evidence.enough()
    everyone = list(range(len(evidence.work)))
    known: dict[tuple[int, ...], float] = {}

    def error(members: tuple[int, ...]) -> float:
        if members not in known:
            few = evidence.of(np.array(members))
            known[members] = few.problem.error(stack(few, choose=False)[1].combine(few.predictions), few.rows)
        return known[members]

    full = error(tuple(everyone))
    metric = evidence.problem.metric
    # An error is counted from a perfect score, which for our own scores is one.
    allowed = full + max_loss * abs(full + (metric.greater_is_better and not metric.custom))
    members = min([*combinations(everyone, 1), *combinations(everyone, 2)], key=error)
    while error(members) > allowed:
        members = min(
            (tuple(sorted({*members, other})) for other in everyone if other not in members), key=error
        )
    adequate = [members for members, found in known.items() if found <= allowed]
    chosen = np.array(min(adequate, key=lambda members: evidence.work[list(members)].sum()))
    return chosen, stack(evidence.of(chosen), choose=False)[1]
