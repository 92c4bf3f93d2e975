"""From a model's raw outputs to values or probabilities."""

from collections.abc import Callable

import numpy as np

from automl_ens.problem.losses import to_probabilities


def _pairwise(margins: np.ndarray) -> np.ndarray:
    """Couple the log-odds of every pair of classes (i < j) into one probability per class."""
    classes = round((1 + (1 + 8 * margins.shape[1]) ** 0.5) / 2)
    first, second = np.triu_indices(classes, k=1)
    against = np.zeros((len(margins), classes, classes))
    against[:, first, second] = -margins
    against[:, second, first] = margins
    strength = 1 / np.exp(np.minimum(against, 50)).sum(axis=2)
    return strength / strength.sum(axis=1, keepdims=True)


LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda raw: raw,
    "exp": np.exp,
    "log_odds": to_probabilities,
    "pairwise": _pairwise,
}


def link_for(n_classes: int) -> str:
    return "log_odds" if n_classes else "identity"
