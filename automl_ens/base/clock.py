"""Durations as users write them, and the clock that a budget is held against."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+\.?\d*|\.\d+)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)\s*"
# A wait that overruns by this much means that the machine slept.
_SLEEP_SECONDS = 5.0


def parse_duration(value: object) -> float:
    """Seconds from a number, or from text such as ``"90s"``, ``"10m"`` or ``"1h30m"``."""
    text = str(value).strip().lower()
    seconds = math.nan
    if (isinstance(value, Real) and not isinstance(value, bool)) or re.fullmatch(r"\d+\.?\d*", text):
        seconds = float(text)
    elif re.fullmatch(f"(?:{_PART})+", text):
        seconds = sum(float(amount) * _UNITS[unit[0]] for amount, unit in re.findall(_PART, text))
    if not 0 < seconds < math.inf:
        raise ValueError(
            f"time_budget={value!r} is not a positive duration. Use seconds, or '90s', '10m', '8h'."
        )
    return seconds


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


class Clock:
    """Seconds spent on a run, over all the calls that worked on it."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._origin = now()

    def spent(self) -> float:
        return self._now() - self._origin

    def add(self, seconds: float) -> None:
        self._origin -= seconds

    @contextmanager
    def waiting(self, at_most: float) -> Iterator[None]:
        """Wrap a bounded wait. If it overruns by far, the process was suspended, which is not time spent."""
        before = self._now()
        yield
        overrun = self._now() - before - at_most
        if overrun > _SLEEP_SECONDS:
            self.add(-overrun)


class Throttle:
    """Keeps a recurring chore to a share of the time."""

    def __init__(self, clock: Clock, share: float) -> None:
        self._clock, self._share = clock, share
        self._next = 0.0
        self.typical = 0.0  # seconds that the chore takes

    def is_due(self) -> bool:
        return self._clock.spent() >= self._next

    @contextmanager
    def timing(self) -> Iterator[None]:
        started = self._clock.spent()
        yield
        seconds = self._clock.spent() - started
        self.typical = (self.typical + seconds) / 2
        self._next = started + seconds / self._share
