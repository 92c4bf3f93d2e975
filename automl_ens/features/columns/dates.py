"""Dates in any common spelling, as a point in time and its place in the calendar."""

import datetime
import re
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
    rf"(?:[a-z]{{3,9}},? )?(?:(?:{_DAY}[ .-]*{_MONTH}|{_MONTH}[ -]{_DAY})[ ,-]+\d\d|{_MONTH}[ ,-]+\d{{4}}).{{0,25}}",
    re.IGNORECASE,
)
_FIRST_YEAR_OF_TWO_DIGITS = 69  # as in POSIX: 68 is 2068, and 69 is 1969


def looks_like_date(cell: Any) -> bool:
    if isinstance(cell, str):
        return any(pattern.fullmatch(cell) for pattern in (_YEAR_FIRST, _YEAR_LAST, _SPELT_OUT))
    return isinstance(cell, datetime.date | np.datetime64 | pd.Period)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.lower() in MISSING_MARKS)


@stored
class Dates:
    day_first: bool = False  # how 03/04/2020 is read
    lenient: bool = False  # other cells are gaps, not mistakes

    @classmethod
    def fit(cls, cells: Cells) -> tuple["Dates", str]:
        """The reader, and how the order of day and month was settled."""
        texts = (
            [cell for cell in cells.values if isinstance(cell, str)] if cells.values.dtype == object else []
        )
        matches = [match for text in texts if (match := _YEAR_LAST.fullmatch(text))]
        days_first = [match[0] for match in matches if int(match[3]) <= 12 < int(match[1])]
        months_first = [match[0] for match in matches if int(match[1]) <= 12 < int(match[3])]
        if days_first or months_first:
            day_first, note = len(days_first) > len(months_first), "as its values show"
        else:
            day_first, note = any(match[2] == "." for match in matches), "by custom: no value settles it"
        order = f", {'day' if day_first else 'month'} first ({note})" if matches else ""
        return cls(day_first, lenient=True), f"dates{order}"

    @property
    def levels(self) -> list[int]:
        return [0] * 7

    def read(self, cells: Cells) -> np.ndarray:
        moments = self.moments(cells)
        days, months, years = (moments.astype(f"datetime64[{unit}]") for unit in "DMY")
        day = np.timedelta64(1, "D")
        since_1970 = (moments - np.datetime64(0, "us")) / day
        parts = [
            since_1970,
            years.astype(np.int64),
            months.astype(np.int64) % 12,
            (days - months) / day,
            (days - years) / day,
            (days.astype(np.int64) + 3) % 7,
            (moments - days) / np.timedelta64(1, "h"),
        ]
        return cells.spread(np.where(np.isnat(moments)[:, None], np.nan, np.column_stack(parts)))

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
                f"Column {cells.name!r} is read as dates ({'day' if self.day_first else 'month'} first), but it "
                f"holds {cells.values[unread[0]]!r}. Write it as year-month-day, or leave it blank."
            )
        return moments

    def _unambiguous(self, cell: Any) -> str | None:
        if is_blank(cell) or cell != cell:
            return None
        text = str(cell.start_time) if isinstance(cell, pd.Period) else label_of(cell)
        if not (match := _YEAR_LAST.fullmatch(text)):
            return text
        day, month = (match[1], match[3]) if self.day_first else (match[3], match[1])
        year = int(match[4])
        if len(match[4]) == 2:
            year += 1900 if year >= _FIRST_YEAR_OF_TWO_DIGITS else 2000
        # Left to itself, the parser would quietly swap an impossible month with the day.
        return f"{year:04}-{month:0>2}-{day:0>2}{match[5]}" if int(month) <= 12 else "no such month"


def _parse(texts: np.ndarray, spelling: str) -> np.ndarray:
    moments = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True)
    return np.array(moments.tz_localize(None), "datetime64[us]")
