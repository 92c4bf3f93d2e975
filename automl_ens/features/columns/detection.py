"""Deciding what a column is, from all of its cells."""

from dataclasses import replace

import numpy as np
import pandas as pd

from automl_ens.base.archive import stored
from automl_ens.features.columns import ids
from automl_ens.features.columns.categories import Categories
from automl_ens.features.columns.cells import Cells
from automl_ens.features.columns.dates import Dates, is_blank, looks_like_date
from automl_ens.features.columns.numbers import Numbers, is_code, number_of
from automl_ens.features.columns.parts import Parts
from automl_ens.features.columns.text import TextShape, Words, word_count
from automl_ens.features.ranges import EXACT_IN_FLOAT32, Ranges

COLUMN_TYPES = ("number", "category", "text", "date", "drop")
AS_GIVEN, BY_DTYPE = "as given", "a pandas category"
Reader = Numbers | Categories | Dates | Parts | TextShape

_FEW_LEVELS = 30
_MOSTLY = 0.8
_STRAY_SHARE = 0.02  # of cells that may be something else in a column of dates
_FIRST_LOOK = 1_000  # cells, which settle most questions about a long column


@stored
class Reading:
    """What a column is taken for, why, and what reads it."""

    kind: str
    reason: str
    readers: list[Reader]
    words: Words | None = None

    @property
    def levels(self) -> list[int]:
        return [count for reader in self.readers for count in reader.levels]

    def features(self, cells: Cells) -> list[np.ndarray]:
        return [feature for reader in self.readers for feature in reader.read(cells).T]


def dropped(reason: str) -> Reading:
    return Reading("drop", reason, [])


def detect(column: pd.Series, cells: Cells, y: np.ndarray | None, *, alone: bool) -> Reading:
    """`alone` says that the table has no other column. `y` serves only to tell row numbers from features."""
    if pd.isna(cells.values[:_FIRST_LOOK]).all() and not cells.counts.any():
        return dropped("every value is missing")
    if isinstance(column.dtype, pd.CategoricalDtype):
        return replace(as_type("category", column, cells), reason=BY_DTYPE)
    if cells.values.dtype.kind == "M":
        return Reading("date", "dates", [Dates()])
    if cells.values.dtype != object:
        return _numbers(cells, cells.values, y, alone)
    sample = [cell for cell in cells.sample() if not is_blank(cell)]
    if sample and np.mean([looks_like_date(cell) for cell in sample]) > _MOSTLY and (dates := _dates(cells)):
        return dates
    if sample and np.mean([number_of(cell) is not None for cell in sample]) >= _MOSTLY:
        return _written_numbers(cells, y, alone)
    return _strings(cells)


def as_type(kind: str, column: pd.Series, cells: Cells) -> Reading:
    """The reading that the user asked for."""
    if kind == "number":
        return Reading(kind, AS_GIVEN, [Numbers()])
    if kind == "date":
        return Reading(kind, AS_GIVEN, [Dates.fit(cells)[0]])
    if kind == "text":
        return Reading(kind, AS_GIVEN, [TextShape()], Words.fit(cells))
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        levels = Cells.of(pd.Series(column.cat.categories, name=column.name)).distinct()
        return Reading(kind, AS_GIVEN, [Categories.in_order(levels.spread(levels.values))])
    return Reading(kind, AS_GIVEN, [Categories.fit(cells)])


def detect_again(known: Reading, column: pd.Series, cells: Cells) -> Reading:
    """For new training rows: a column stays what it was, with labels and words learned afresh."""
    if known.kind in ("number", "date"):
        return known
    if known.reason in (AS_GIVEN, BY_DTYPE):
        return replace(as_type(known.kind, column, cells), reason=known.reason)
    found = detect(column, cells, None, alone=False)
    return found if known.kind in (found.kind, "drop") else as_type(known.kind, column, cells)


def _written_numbers(cells: Cells, y: np.ndarray | None, alone: bool) -> Reading:
    coded = any(map(is_code, cells.values))
    if coded and _is_one_per_row(cells):
        return dropped(f"{ids.ROW_ID}: a different code in every row")
    if not coded and None not in (numbers := [number_of(cell) for cell in cells.values]):
        return _numbers(cells, cells.spread(np.array(numbers)), y, alone)
    why = "codes with leading zeros" if coded else "a mix of numbers and text"
    return Reading("category", why, [Categories.fit(cells), Numbers(lenient=True)])


def _numbers(cells: Cells, numbers: np.ndarray, y: np.ndarray | None, alone: bool) -> Reading:
    """`numbers` has an entry per row."""
    if len(numbers) >= ids.FEWEST_ROWS and _are_whole(numbers[:_FIRST_LOOK]) and _are_whole(numbers):
        if not alone and np.isfinite(numbers).all() and (why := ids.why_an_id(cells, numbers, y)):
            return dropped(why)
        if _repeat_and_would_merge(cells, numbers):
            return Reading("category", "long whole numbers that repeat", [Categories.fit(cells), Numbers()])
    return Reading("number", "numbers", [Numbers()])


def _are_whole(numbers: np.ndarray) -> bool:
    return numbers.dtype.kind in "iu" or bool(((numbers == np.rint(numbers)) | np.isnan(numbers)).all())


def _repeat_and_would_merge(cells: Cells, numbers: np.ndarray) -> bool:
    """Long codes, such as those of customers, may differ only in digits that float32 lacks."""
    if np.fmin.reduce(numbers) > -EXACT_IN_FLOAT32 and np.fmax.reduce(numbers) < EXACT_IN_FLOAT32:
        return False
    distinct = pd.unique(cells.values[cells.counts > 0])
    if len(distinct) > len(numbers) / 2:
        return False
    rounded = Ranges.of(numbers.astype(np.float64)).apply(Numbers().read(Cells(cells.name, distinct))[:, 0])
    return len(pd.unique(rounded)) < len(distinct)


def _is_one_per_row(cells: Cells) -> bool:
    return bool(cells.counts.sum() >= ids.FEWEST_ROWS and cells.counts.max() == 1)


def _dates(cells: Cells) -> Reading | None:
    reader, reason = Dates.fit(cells)
    unread = np.flatnonzero(np.isnat(replace(reader, lenient=True).moments(cells)))
    blank = np.array([is_blank(cell) for cell in cells.values[unread]], bool)
    strays, written = unread[~blank], cells.counts.sum() - cells.counts[unread[blank]].sum()
    if cells.counts[strays].sum() <= _STRAY_SHARE * written:
        return Reading("date", reason, [replace(reader, lenient=bool(len(strays)))])
    other_way = Dates(not reader.day_first, lenient=True).moments(Cells(cells.name, cells.values[strays]))
    if not np.isnat(other_way).any():
        raise ValueError(
            f"Column {cells.name!r} mixes day-first and month-first dates, such as "
            f"{cells.values[strays[0]]!r}. Write them as year-month-day, or set the column's type to "
            "'category' or 'drop'."
        )
    return None


def _strings(cells: Cells) -> Reading:
    levels = np.count_nonzero(cells.counts)
    if levels <= _FEW_LEVELS and not _is_one_per_row(cells):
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
        return Reading("category", f"{ids.ROW_ID}, of which only the shared parts are used", readers)
    return dropped(f"{ids.ROW_ID}: a different text in nearly every row")
