"""Keeping a run folder's model and clock up to date while the search runs."""

import math
from collections.abc import Callable
from contextlib import suppress

from automl_ens.base.clock import Throttle
from automl_ens.model.file import Fitted
from automl_ens.search.ledger import Ledger

_SHARE_OF_THE_TIME = 0.03
_SECONDS_BETWEEN_SAVES_OF_THE_CLOCK = 5.0


class Snapshots:
    def __init__(self, ledger: Ledger, assemble: Callable[[], Fitted], budget: float | None) -> None:
        self._ledger, self._assemble, self._budget = ledger, assemble, budget or math.inf
        self._throttle = Throttle(ledger.clock, _SHARE_OF_THE_TIME)
        self._saved_candidates: set[int] = set()

    def take_if_due(self) -> None:
        folder, seconds = self._ledger.folder, self._ledger.clock.spent()
        if seconds > folder.state.seconds + _SECONDS_BETWEEN_SAVES_OF_THE_CLOCK:
            folder.save_state(seconds=seconds)
        nearly_over = seconds + 3 * self._throttle.typical > self._budget
        if self._throttle.is_due() and not nearly_over:
            self.take()

    def take(self) -> None:
        """One that fails must not end the search. If the cause lasts, the final stacking raises it."""
        if self._ledger.pool.candidates.keys() - self._saved_candidates:
            self._saved_candidates = set(self._ledger.pool.candidates)
            with self._throttle.timing(), suppress(Exception):
                self._ledger.folder.save_model(self._assemble())
