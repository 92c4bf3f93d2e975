"""The best parameters of each family, ready for its library."""

from typing import Any

import search_spaces
from automl_ens.learners import OWN, Params, learner
from automl_ens.model.file import Fitted
from automl_ens.model.tables import best_trials
from automl_ens.search.spaces import resolve


def best_params(fitted: Fitted, families: Any) -> dict[str, Params]:
    """Values that a file holds only as labels are looked up in `families`."""
    classification = bool(fitted.model.target.n_classes)
    spaces = {space.name: space for space in resolve(families, classification)}
    found = {}
    for family, trial in best_trials(fitted.findings).items():
        space = spaces.get(family)
        params = search_spaces.library_params(space.resolved(trial.params) if space else trial.params)
        # The rounds are settled, and stopping early again would need validation rows.
        if not space or space.learner != OWN:
            params.pop("early_stopping_rounds", None)
            params |= {"early_stopping": False} if "early_stopping" in params else {}
        adapt = space and getattr(learner(space.learner), "constructor_arguments", None)
        found[family] = adapt(params | trial.settled, classification) if adapt else params | trial.settled
    return found
