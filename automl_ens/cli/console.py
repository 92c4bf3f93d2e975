"""What the commands tell the user. It all goes to stderr, which leaves stdout to tables."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any, TextIO, cast

import click

_NAMES_SHOWN = 12


class _Preface:
    """Stands in for stderr, and keeps notes back until something else is written."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.held: list[str] | None = []

    def write(self, text: str) -> int:
        held, self.held = self.held or [], None
        return self._stream.write("".join(held) + text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def notes_held() -> Iterator[None]:
    """Show notes only once the search speaks or the command succeeds, so that a refusal stands alone."""
    preface = _Preface(sys.stderr)
    with redirect_stderr(cast(TextIO, preface)):
        yield
    _write("".join(preface.held or []))


def say(message: str) -> None:
    """A decision or a step, which --quiet hides."""
    if not _is_quiet():
        _show(message)


def warn(message: object) -> None:
    _show(f"warning: {message}")


@contextmanager
def blaming(subject: object) -> Iterator[None]:
    """The library's refusals speak of X and y. Say which file or column that is."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{subject}: {error}") from error


def listed(names: Iterable[object]) -> str:
    quoted = [repr(str(name)) for name in names]
    hidden = len(quoted) - _NAMES_SHOWN
    return ", ".join(quoted[:_NAMES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")


def _is_quiet() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.params.get("quiet"))


def _show(message: str) -> None:
    if isinstance(sys.stderr, _Preface) and sys.stderr.held is not None and not _is_quiet():
        sys.stderr.held.append(f"{message}\n")
    else:
        _write(f"{message}\n")


def _write(text: str) -> None:
    with suppress(OSError, AttributeError):  # a closed terminal must not cost the results
        sys.stderr.write(text)
