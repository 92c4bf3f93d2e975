"""Holding back a stop signal until the work in hand is safe."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


@dataclass
class Stop:
    """The first stop signal that arrived, if any."""

    received: int | None = None

    def __bool__(self) -> bool:
        return self.received is not None


_held: list[Stop] = []


@contextmanager
def held_signals() -> Iterator[Stop]:
    """Note a stop signal instead of obeying it, and let it take its usual course on leaving.

    A second Ctrl-C is obeyed at once. Nested uses share one `Stop`, which the outermost releases.
    """
    if threading.current_thread() is not threading.main_thread():
        yield Stop()  # Python gives signals to the main thread only
        return
    if _held:
        yield _held[0]
        return
    stop = Stop()

    def note(number: int, _frame: object) -> None:
        if stop and number == signal.SIGINT:
            stop.received = None
            raise KeyboardInterrupt
        stop.received = stop.received or number

    obeyed = [number for number in STOP_SIGNALS if signal.getsignal(number) not in (signal.SIG_IGN, None)]
    usual = {number: signal.signal(number, note) for number in obeyed}
    _held.append(stop)
    try:
        yield stop
    finally:
        _held.clear()
        for number, handler in usual.items():
            signal.signal(number, handler)
        if stop.received is not None:
            signal.raise_signal(stop.received)
