"""What the commands tell the user. It all goes to stderr, which leaves stdout to tables."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import click

_NAMES_SHOWN = 12


def say(message: str) -> None:
    """A decision or a step, which --quiet hides."""
    context = click.get_current_context(silent=True)
    if not (context and context.params.get("quiet")):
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _show(message: str) -> None:
    with suppress(OSError):  # a closed terminal must not cost the results
        click.echo(message, err=True)
