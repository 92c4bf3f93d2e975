"""Deciding what a column is, from all of its cells and none of the target."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from automl_ens.base.archive import stored
from automl_ens.features.columns.categories import Categories
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.dates import Dates, is_blank, looks_like_date
from automl_ens.features.columns.numbers import Numbers, is_code, number_of
from automl_ens.features.columns.parts import Parts
from automl_ens.features.columns.text import TextShape, Words, word_count

COLUMN_TYPES = ("number", "category", "text", "date", "drop")
AS_GIVEN = "as given"
Reader = Numbers | Categories | Dates | Parts | TextShape

_FEW_LEVELS = 30
_ROWS_TO_TELL_AN_ID = 20
_STRAY_SHARE = 0.02  # of cells that may be something else in a column of dates
_EXACT_IN_FLOAT32 = 2**24
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:id|key|index|row|uuid)$|^id[\W_]|^unnamed)|[a-z]I[dD]$")
_TIME_NAME = re.compile(r"(?i)time|date|year|month|week|day|hour|period|step|epoch|(?:^|[\W_])(?:t|age)$")


@stored
class Reading:
    """What a column is taken for, why, and what reads it."""

    kind: str
    reason: str
    readers: list[Reader]
    words: Words | None = None


def dropped(reason: str) -> Reading:
    return Reading("drop", reason, [])


def detect(column: pd.Series, cells: Cells, *, alone: bool) -> Reading:
    """`alone` says that the table has no other column."""
    if not cells.counts.any():
        return dropped("every value is missing")
    if isinstance(column.dtype, pd.CategoricalDtype):
        return replace(as_type("category", column, cells), reason="a pandas category")
    if cells.values.dtype.kind == "M":
        return Reading("date", "dates", [Dates()])
    if cells.values.dtype != object:
        return _numbers(cells, alone)
    sample = [cell for cell in cells.sample() if not is_blank(cell)]
    if sample and np.mean([looks_like_date(cell) for cell in sample]) > 0.8 and (dates := _dates(cells)):
        return dates
    if not sample or np.mean([number_of(cell) is not None for cell in sample]) < 0.8:
        return _strings(cells)
    if all(number_of(cell) is not None and not is_code(cell) for cell in cells.values):
        return _numbers(cells, alone)
    if _is_one_per_row(cells) and any(map(is_code, cells.values)):
        return dropped("a row id: a different code in every row")
    why = "codes with leading zeros" if any(map(is_code, cells.values)) else "a mix of numbers and text"
    return Reading("category", why, [Categories.fit(cells), Numbers(lenient=True)])


def as_type(kind: str, column: pd.Series, cells: Cells) -> Reading:
    """The reading that the user asked for."""
    if kind == "number":
        return Reading(kind, AS_GIVEN, [Numbers()])
    if kind == "date":
        return Reading(kind, AS_GIVEN, [replace(Dates.fit(cells)[0], lenient=False)])
    if kind == "text":
        return Reading(kind, AS_GIVEN, [TextShape()], Words.fit(cells))
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    return Reading(
        kind, AS_GIVEN, [Categories.in_order(column.cat.categories) if ordered else Categories.fit(cells)]
    )


def _numbers(cells: Cells, alone: bool) -> Reading:
    numbers = Numbers().read(cells)[:, 0]
    finite = numbers[np.isfinite(numbers)]
    if len(finite) < _ROWS_TO_TELL_AN_ID or (finite != np.rint(finite)).any():
        return Reading("number", "numbers", [Numbers()])
    name = str(cells.name)
    if not alone and len(finite) == len(numbers):
        if _ID_NAME.search(name) and _is_one_per_row(cells.distinct()):
            return dropped("a row id: a different whole number in every row")
        if not _TIME_NAME.search(name) and _is_counter(finite):
            return dropped("a row id: it counts the rows")
    if np.abs(finite).max() > _EXACT_IN_FLOAT32:
        distinct = pd.unique(cells.values)
        rounded = pd.unique((Numbers().read(Cells(name, distinct))[:, 0] - finite.min()).astype(np.float32))
        if len(rounded) < len(distinct) <= len(numbers) / 2:
            return Reading("category", "long whole numbers that repeat", [Categories.fit(cells), Numbers()])
    return Reading("number", "numbers", [Numbers()])


def _is_counter(numbers: np.ndarray) -> bool:
    """0, 1, 2, ..., also after rows were left out or shuffled."""
    if np.ptp(numbers) > 2 * len(numbers):
        return False
    in_order = bool((np.diff(numbers) > 0).all())
    return in_order or (0 <= numbers.min() < 5 and len(pd.unique(numbers)) == len(numbers) >= 100)


def _is_one_per_row(cells: Cells) -> bool:
    return bool(cells.counts.sum() >= _ROWS_TO_TELL_AN_ID and cells.counts.max() == 1)


def _dates(cells: Cells) -> Reading | None:
    reader, reason = Dates.fit(cells)
    written = cells.counts * ~np.array([is_blank(cell) for cell in cells.values])
    unread = np.isnat(reader.moments(cells)) & (written > 0)
    if written[unread].sum() <= _STRAY_SHARE * written.sum():
        return Reading("date", reason, [replace(reader, lenient=bool(unread.any()))])
    if not np.isnat(Dates(not reader.day_first, True).moments(Cells(cells.name, cells.values[unread]))).any():
        raise ValueError(
            f"Column {cells.name!r} mixes day-first and month-first dates, such as {cells.values[unread][0]!r}. "
            "Write them as year-month-day, or set the column's type to 'category' or 'drop'."
        )
    return None


def _strings(cells: Cells) -> Reading:
    levels, one_per_row = np.count_nonzero(cells.counts), _is_one_per_row(cells)
    if levels <= _FEW_LEVELS and not one_per_row:
        return Reading("category", f"{levels} labels", [Categories.fit(cells)])
    length = np.mean([word_count(cell) for cell in cells.sample()])
    repeats = cells.counts[cells.counts > 1].sum() > 0.1 * cells.counts.sum()
    readers: list[Reader] = [Categories.fit(cells)] if repeats else []
    if parts := Parts.fit(cells, one_per_row=not repeats):
        readers.append(parts)
    if length >= 2.5 or (length >= 1.5 and not repeats):
        return Reading("text", f"text of about {length:.0f} words", [*readers, TextShape()], Words.fit(cells))
    if repeats:
        return Reading("category", f"{levels:,} labels" + (", and their parts" if parts else ""), readers)
    if parts:
        return Reading("category", "a row id, of which only the shared parts are used", readers)
    return dropped("a row id: a different text in nearly every row")
