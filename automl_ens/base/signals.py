"""Holding back a stop signal until the work in hand is safe."""

import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
# A wrapper such as `timeout` passes on a Ctrl-C that has already reached the whole process group.
_SECONDS_OF_ECHO = 0.05


@dataclass
class Stop:
    """The first stop signal that arrived, if any."""

    received: int | None = None
    at: float = 0.0  # on the monotonic clock

    def __bool__(self) -> bool:
        return self.received is not None

    def note(self, number: int, _frame: object = None) -> None:
        if not self:
            self.received, self.at = number, time.monotonic()
        elif number == signal.SIGINT and time.monotonic() > self.at + _SECONDS_OF_ECHO:
            self.received = None
            raise KeyboardInterrupt


_held: list[Stop] = []


def _is_main_thread() -> bool:
    """Python gives signals to no other."""
    return threading.current_thread() is threading.main_thread()


def current_stop() -> Stop:
    """That of the enclosing `held_signals`. Outside of one, it never comes."""
    return _held[0] if _held and _is_main_thread() else Stop()


@contextmanager
def blocked_signals() -> Iterator[None]:
    """Processes started in here inherit the block, so a signal to the whole group is left to this one."""
    if sys.platform == "win32":
        yield
        return
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


@contextmanager
def held_signals() -> Iterator[Stop]:
    """Note a stop signal instead of obeying it, and let it take its usual course on leaving.

    A second Ctrl-C is obeyed at once. Nested uses share one `Stop`, which the outermost releases.
    """
    stop = current_stop()
    if _held or not _is_main_thread():
        yield stop
        return
    obeyed = [number for number in STOP_SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    usual = {number: signal.signal(number, stop.note) for number in obeyed}
    _held.append(stop)
    try:
        yield stop
    finally:
        _held.clear()
        for number, handler in usual.items():
            signal.signal(number, handler)
        if stop.received is not None:
            signal.raise_signal(stop.received)
