"""Dates in any common spelling, as a point in time and its place in the calendar."""

import datetime
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from automl_ens.base.archive import stored
from automl_ens.base.machine import no_warnings
from automl_ens.features.columns.categories import label_of
from automl_ens.features.columns.cells import MISSING_MARKS, Cells

_YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)((?:[ T,].*)?)")
_YEAR_FIRST = re.compile(r"\d{4}([./-])\d\d?\1\d\d?(?:[ T].*)?|(?:19|20)\d\d[/-](?:0\d|1[0-2])")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SPELT_OUT = re.compile(
    rf"(?:[a-z]{{3,9}},? )?"
    rf"(?:(?:{_DAY}[ .-]*{_MONTH}|{_MONTH}[ -]{_DAY})[ ,-]+\d\d|{_MONTH}[ ,-]+\d{{4}}).{{0,25}}",
    re.IGNORECASE,
)
_NOT_A_DATE = "not a date"
_FIRST_YEAR_OF_TWO_DIGITS = 69  # as in POSIX: 68 is 2068, and 69 is 1969


def looks_like_date(cell: Any) -> bool:
    if isinstance(cell, str):
        return any(pattern.fullmatch(cell) for pattern in (_YEAR_FIRST, _YEAR_LAST, _SPELT_OUT))
    return isinstance(cell, datetime.datetime)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.lower() in MISSING_MARKS)


@stored
class Dates:
    day_first: bool = False  # how 03/04/2020 is read
    lenient: bool = False  # other cells are gaps, not mistakes

    @classmethod
    def fit(cls, cells: Cells) -> tuple["Dates", str]:
        """The reader, and how the order of day and month was settled."""
        texts = (cell for cell in cells.values if isinstance(cell, str))
        matches = [*filter(None, map(_YEAR_LAST.fullmatch, texts))] if cells.values.dtype == object else []
        days_first = [match[0] for match in matches if int(match[3]) <= 12 < int(match[1])]
        months_first = [match[0] for match in matches if int(match[1]) <= 12 < int(match[3])]
        if days_first or months_first:
            day_first, note = len(days_first) > len(months_first), "as its values show"
        else:
            day_first, note = any(match[2] == "." for match in matches), "by custom: no value settles it"
        order = f", {'day' if day_first else 'month'} first ({note})" if matches else ""
        return cls(day_first), f"dates{order}"

    @property
    def levels(self) -> list[int]:
        return [0] * 7

    def read(self, cells: Cells) -> np.ndarray:
        moments = self.moments(cells)
        features = np.empty((len(self.levels), len(moments)))
        for feature, part in zip(features, _calendar(moments), strict=True):
            feature[:] = part
        features[:, np.isnat(moments)] = np.nan
        return cells.spread(features.T)

    def moments(self, cells: Cells) -> np.ndarray:
        """Per value: its time in UTC."""
        if cells.values.dtype.kind == "M":
            return cells.values
        texts = np.array([self._unambiguous(cell) for cell in cells.values.tolist()], object)
        moments = _parse(texts, "ISO8601")
        unread = np.flatnonzero(np.isnat(moments) & pd.notna(texts))
        if spelt_out := [place for place in unread if looks_like_date(texts[place])]:
            with no_warnings():  # about time zone names
                moments[spelt_out] = _parse(texts[spelt_out], "mixed")
        if not self.lenient and len(unread := unread[np.isnat(moments[unread])]):
            raise ValueError(
                f"Column {cells.name!r} is read as dates ({'day' if self.day_first else 'month'} first), but "
                f"it holds {cells.values[unread[0]]!r}. Write it as year-month-day, or leave it blank."
            )
        return moments

    def _unambiguous(self, cell: Any) -> str | None:
        if isinstance(cell, str) and cell[:4].isdigit():
            return cell
        if is_blank(cell) or cell != cell:
            return None
        text = label_of(cell)
        if not (match := _YEAR_LAST.fullmatch(text)):
            return _NOT_A_DATE if text in ("now", "today") else text  # pandas would read the clock
        day, month = (match[1], match[3]) if self.day_first else (match[3], match[1])
        year = int(match[4])
        if len(match[4]) == 2:
            year += 1900 if year >= _FIRST_YEAR_OF_TWO_DIGITS else 2000
        # Left to itself, the parser would quietly swap an impossible month with the day.
        return f"{year:04}-{month:0>2}-{day:0>2}{match[5]}" if int(month) <= 12 else _NOT_A_DATE


def _calendar(moments: np.ndarray) -> Iterator[np.ndarray]:
    """Days since 1970, year, month, day of the month, of the year and of the week, and hour."""
    days, months, years = (moments.astype(f"datetime64[{unit}]") for unit in "DMY")
    day = np.timedelta64(1, "D")
    yield (moments - np.datetime64(0, "us")) / day
    yield years.astype(np.int64)
    yield months.astype(np.int64) % 12
    yield (days - months) / day
    yield (days - years) / day
    yield (days.astype(np.int64) + 3) % 7
    yield (moments - days) / np.timedelta64(1, "h")


def _parse(texts: np.ndarray, spelling: str) -> np.ndarray:
    moments = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True, cache=False)
    return np.array(moments.tz_localize(None), "datetime64[us]")
