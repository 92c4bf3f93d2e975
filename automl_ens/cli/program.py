"""How the program ends: one line on stderr, and an exit code that tells scripts what happened."""

import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from automl_ens.cli.console import notes_held, warn

FAILED, BAD_INPUT = 1, 2
_KILLED_BY = 128  # shells report a signal as this plus its number
_SIGPIPE = 13  # not in `signal` on Windows


class Failure(click.ClickException):
    def __init__(self, cause: object, exit_code: int) -> None:
        super().__init__(" ".join(str(cause).splitlines()))
        self.exit_code = exit_code  # type: ignore[misc]

    def show(self, file: object = None) -> None:
        click.echo(f"automl-ens: error: {self.message}", err=True)


class Program(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _endings():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _endings(), notes_held(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(message)
            return super().invoke(ctx)


@contextmanager
def _endings() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.NoArgsIsHelpError, click.exceptions.Exit):
        raise
    except click.UsageError as error:
        raise Failure(error.format_message(), BAD_INPUT) from error
    except ValueError as error:
        raise Failure(error, BAD_INPUT) from error
    except BrokenPipeError:
        sys.stdout = None  # or Python would try to flush it once more on leaving
        sys.exit(_KILLED_BY + _SIGPIPE)
    except (OSError, RuntimeError, ImportError) as error:
        raise Failure(error, FAILED) from error
    except KeyboardInterrupt:
        sys.exit(_KILLED_BY + signal.SIGINT)
