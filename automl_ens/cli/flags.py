"""The kinds of value that flags take, and the flags that several commands share."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from automl_ens.base.clock import parse_duration


class _Parsed(click.ParamType):
    """A value that `parse` reads, or refuses by raising."""

    def __init__(self, name: str, parse: Callable[[str], Any], advice: str) -> None:
        self.name, self._parse, self._advice = name, parse, advice

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except (ValueError, LookupError):
            self.fail(f"{value!r}. {self._advice}", param, ctx)


def _column_and_type(text: str) -> tuple[str, str]:
    column, kind = text.rsplit("=", 1)
    return column.strip(), kind.strip().lower()


def _decimal_mark(text: str) -> str:
    return {"comma": ",", ",": ",", "point": ".", ".": "."}[text.lower()]


PATH = click.Path(path_type=Path, allow_dash=True)
DURATION = _Parsed("duration", parse_duration, "Use seconds, or a time such as 90s, 10m or 1h30m.")
TYPE = _Parsed("column=type", _column_and_type, "Write the column and its type, as in zip=category.")
NAMES = _Parsed(
    "names", lambda text: text.lower().replace(",", " ").split(), "Separate the names with commas."
)
_DECIMAL = _Parsed("mark", _decimal_mark, "Use comma or point.")
_ENCODING = _Parsed(
    "name", lambda name: io.TextIOWrapper(io.BytesIO(), name).encoding, "Use a name such as cp1252 or utf-16."
)

write_flag = click.option(
    "--write",
    type=click.Choice(["labels", "probabilities"], case_sensitive=False),
    help="What to write for classes.",
)
pickle_flag = click.option(
    "--allow-pickle",
    is_flag=True,
    help="Load a model that holds its author's own estimators, which runs their code.",
)
jobs_flag = click.option(
    "-j", "--jobs", "--n-jobs", "jobs", default=-1, metavar="N", help="Cores to use.  [default: all]"
)


def file_flags(command: Callable[..., None]) -> Callable[..., None]:
    encoding = click.option("--encoding", type=_ENCODING, help="Of the text files.  [default: UTF-8]")
    decimal = click.option(
        "--decimal", type=_DECIMAL, help="comma or point, where a file leaves 1,234 in doubt."
    )
    return encoding(decimal(command))
