"""Lines and one progress bar, on a stream that may close at any moment."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tqdm import tqdm

_BAR = "{percentage:3.0f}%|{bar:20}| {desc}"
_READER_IS_GONE = (errno.EPIPE, errno.EIO)  # of a pipe, or a terminal


class _Bar(tqdm):
    monitor_interval = 0  # or tqdm leaves a thread behind


class Console:
    """It writes to stderr, but to stdout in a notebook, which paints stderr as an error."""

    def __init__(self) -> None:
        self._in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        self._stream = sys.stdout if self._in_notebook else sys.stderr
        self._bar: _Bar | None = None

    @property
    def has_bar(self) -> bool:
        return self._bar is not None

    def say(self, text: str) -> None:
        with self._even_if_closed():
            if self._bar is not None:
                self._bar.clear()
            self._stream.write(f"{text}\n")
            self._stream.flush()
            if self._bar is not None:
                self._bar.refresh()

    def open_bar(self) -> None:
        """Unless the stream is a file or a pipe, where a line cannot be drawn again."""
        with self._even_if_closed():
            if self._in_notebook or self._stream.isatty():
                # A terminal that reports no size would have no row for the bar.
                self._bar = _Bar(
                    total=1,
                    bar_format=_BAR,
                    file=self._stream,
                    leave=False,
                    mininterval=0.25,
                    miniters=0,
                    nrows=20,
                )

    def move_bar(self, done: float, text: str) -> None:
        with self._even_if_closed():
            if self._bar is not None:
                self._bar.set_description_str(text, refresh=False)
                self._bar.n = done
                self._bar.update(0)

    def close_bar(self) -> None:
        bar, self._bar = self._bar, None
        with self._even_if_closed():
            if bar is not None:
                bar.close()

    @contextmanager
    def _even_if_closed(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, AttributeError):  # the stream was closed, or is None
            pass
        except OSError as error:
            if error.errno in _READER_IS_GONE:
                # The unsent text would fail every later flush: at a worker's start, and at exit.
                with suppress(OSError), open(os.devnull, "w") as nowhere:
                    os.dup2(nowhere.fileno(), self._stream.fileno())
