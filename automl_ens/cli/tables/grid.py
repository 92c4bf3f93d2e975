"""Finding the table among rows of cells: its header, its body, and what is neither."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from automl_ens.cli.console import listed, say
from automl_ens.cli.tables.rows import Row
from automl_ens.cli.tables.source import Source
from automl_ens.report.wording import counted

# The first column may have no name, since pandas and R write their row labels so. pandas calls it:
UNNAMED = "Unnamed: 0"
_ROWS_FOR_HEADER = 100
_CONTENT = re.compile(r"[^\s-]")  # a row of dashes is as empty as a row of blanks
_NUMBER = re.compile(r"[-+]?[\d.,\s]*\d(e[-+]?\d+)?", re.IGNORECASE)
_NO_UNIT = re.compile(r"|[-?.]+|#?n/?a|nan|null|none|missing|unknown", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def grid_frames(rows: Iterable[Row], source: Source, batch_cells: int) -> Iterator[pd.DataFrame]:
    """The body as frames of text, indexed by line number. There is always at least one."""
    filled = (row for row in rows if any(map(_CONTENT.search, row[1])))
    head = list(islice(filled, _ROWS_FOR_HEADER))
    if not head:
        raise ValueError(f"{source} is empty.")
    width = _usual_width(head)
    start = _header_position(head, width)
    (line, header), first_rows = head[start], head[start + 1 :]
    if start:
        say(f"{source}: the header is on line {line}; skipped {counted(start, 'line')} of text above it.")
    names = _column_names(header, source)
    width = max(len(names), _usual_width(first_rows or head))
    _refuse_units(first_rows, source)
    # Files that were joined end to end repeat their header.
    body = _without_totals((row for row in chain(first_rows, filled) if row[1] != header), first_rows, source)
    size = max(1, batch_cells // width)
    yield _frame(list(islice(body, size)), names, width, source)
    while batch := list(islice(body, size)):
        yield _frame(batch, names, width, source)


def _usual_width(rows: list[Row]) -> int:
    """The row length that accounts for the most cells."""
    lengths = Counter(len(cells) for _, cells in rows)
    return max(lengths, key=lambda length: length * lengths[length])


def _header_position(head: list[Row], width: int) -> int:
    """The first row that is about as full as any. Titles and export details fill a cell or two."""
    counts = [1 + sum(bool(cell.strip()) for cell in cells[1:width]) for _, cells in head]
    fullest = max(counts)
    return next(at for at, count in enumerate(counts) if count == fullest or count > max(2, fullest / 2))


def _column_names(header: list[str], source: Source) -> list[str]:
    names = [header[0].strip() or UNNAMED, *(cell.strip() for cell in header[1:])]
    while not names[-1]:
        names.pop()
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise ValueError(f"{source} has {count} columns named {name!r}. Rename or remove all but one.")
    return names


def _refuse_units(first_rows: list[Row], source: Source) -> None:
    """A second header row would turn every column of numbers into text."""
    if len(first_rows) < 3:
        return
    above_numbers = [
        top.strip()
        for top, *below in zip(*(cells for _, cells in first_rows), strict=False)
        if any(below) and all(_NUMBER.fullmatch(cell.strip()) for cell in below if cell)
    ]
    words = [cell for cell in above_numbers if not _NO_UNIT.fullmatch(cell)]
    if words and len(above_numbers) > 1 and not any(map(_NUMBER.fullmatch, words)):
        raise ValueError(
            f"{source}, line {first_rows[0][0]}: {listed(above_numbers)} stand above columns of "
            "numbers, like units or a second header. Keep one header row."
        )


def _without_totals(body: Iterable[Row], first_rows: list[Row], source: Source) -> Iterator[Row]:
    last: Row | None = None
    for row in body:
        if last:
            yield last
        last = row
    if last is None:
        return
    label, *figures = (cell.strip() for cell in last[1] if cell.strip())
    is_a_value = any(label in cells for line, cells in first_rows if line != last[0])
    if _TOTAL.fullmatch(label) and all(map(_NUMBER.fullmatch, figures)) and not is_a_value:
        say(f"{source}: skipped line {last[0]}, a {label!r} row below the table.")
    else:
        yield last


def _frame(batch: list[Row], names: list[str], width: int, source: Source) -> pd.DataFrame:
    for line, cells in batch:
        if len(cells) != width:
            raise ValueError(
                f"{source}, line {line}: found {counted(len(cells), 'cell')} in a table of {width}. "
                "Complete the row, or put quotes around a cell that holds the separator."
            )
    lines = pd.Index([line for line, _ in batch], dtype="int64", name="line")
    rows = pa.array([cells for _, cells in batch], pa.list_(pa.large_string(), width))
    columns = {}
    for position, name in enumerate(names + [""] * (width - len(names))):
        column = pd.Series(pc.list_element(rows, position), lines, dtype="str")
        if name:
            columns[name] = column
        elif len(stray := column[column.str.strip() != ""]):
            raise ValueError(
                f"{source}, line {stray.index[0]}: column {position + 1} holds {stray.iloc[0]!r} but has "
                "no name in the header. Name the column or remove it."
            )
    return pd.DataFrame(columns, lines)
