"""Numbers as spreadsheets save them. Only the file can tell whether 1,234 is about one or a thousand."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from automl_ens.cli.tables.reader import Table
from automl_ens.features.columns.cells import MISSING_MARKS
from automl_ens.features.columns.numbers import number_of

_CELLS_TO_JUDGE = 2000
_MOSTLY = 0.8
_EXACT_IN_FLOAT64 = 2**53
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"
_LEAD = r"[1-9][0-9]{0,2}"
_AMOUNT = r"[-+]?[$€£¥]? ?[-+]?(?:{}) ?[%$€£¥]?"
_AMBIGUOUS = _AMOUNT.format(rf"{_LEAD}[.,][0-9]{{3}}")
_SPACER = "[ '\u2019]"
_GROUPED_BY_SPACES = _AMOUNT.format(rf"{_LEAD}(?:{_SPACER}[0-9]{{3}})+(?:[.,][0-9]+)?")
# A leading zero marks a code, which must stay text.
_PLAIN = rf"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
_SPREADSHEET_ERRORS = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
_WITH_DECIMAL_MARK = {
    mark: _AMOUNT.format(
        rf"(?:[0-9]*|{_LEAD}(?:[{other}][0-9]{{3}})+)[{mark}][0-9]+{_EXPONENT}|{_LEAD}(?:[{other}][0-9]{{3}})+"
    )
    for mark, other in (".,", ",.")
}


def number_columns(table: Table) -> list[str]:
    """The columns whose cells are mostly numbers, under one decimal mark or the other."""
    return [name for name, column in table.cells.items() if not is_text(column) or _mostly_numbers(column)]


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.StringDtype)


class NumberReader:
    """Reads the numbers of one file, remembering from batch to batch which decimal marks it has seen."""

    def __init__(self) -> None:
        self._marks: dict[str, set[str]] = {}

    def read(self, table: Table, names: Iterable[str]) -> pd.DataFrame:
        """The table's cells, with the columns `names` as numbers, or as text that has decimal points."""
        columns = {name: _tidied(table.cells[name]) for name in names if is_text(table.cells[name])}
        doubtful = {name: cells.str.fullmatch(_AMBIGUOUS) for name, cells in columns.items()}
        for name, cells in columns.items():
            self._marks.setdefault(name, set()).update(_marks_in(cells[~doubtful[name]]))
        for name, cells in columns.items():
            mark = self._settle(table, name, cells[doubtful[name]]) if doubtful[name].any() else None
            if mark == "," or "," in self._marks[name]:
                with_comma = cells.str.fullmatch(_WITH_DECIMAL_MARK[","]) & (~doubtful[name] | (mark == ","))
                cells = cells.mask(with_comma, cells.str.replace(".", "").str.replace(",", "."))
            columns[name] = _as_numbers(cells)
        return pd.DataFrame(
            {name: columns.get(name, cells) for name, cells in table.cells.items()}, table.cells.index
        )

    def _settle(self, table: Table, name: str, doubtful: pd.Series) -> str:
        """The decimal mark for cells such as 1,234: the column's, else the flag's, else the file's."""
        given = {table.source.decimal} if table.source.decimal else set()
        for marks in (self._marks[name], given, set().union(*self._marks.values())):
            if len(marks) == 1:
                return next(iter(marks))
        # Semicolons are the custom where the comma is the decimal mark.
        if table.separator == "," or (table.separator != ";" and not doubtful.str.contains(",").any()):
            return "."
        raise ValueError(
            f"{table.place(doubtful.index[0])}: {doubtful.iloc[0]!r} in column {name!r} may have three "
            "decimals or a thousands separator. Pass --decimal comma or --decimal point."
        )


def _mostly_numbers(column: pd.Series) -> bool:
    filled = column[column.notna() & (column != "")]
    cells = _tidied(filled.iloc[:: max(1, len(filled) // _CELLS_TO_JUDGE)].drop_duplicates())
    cells = cells[~cells.str.lower().isin(MISSING_MARKS)]
    numbers = cells.str.fullmatch(_WITH_DECIMAL_MARK[","]) | np.array(
        [number_of(c) is not None for c in cells], bool
    )
    return bool(len(cells) and numbers.mean() >= _MOSTLY)


def _tidied(column: pd.Series) -> pd.Series:
    """Without the habits of typesetters and accountants: wide digits, (12) or 12- for -12, and 1 234."""
    cells = column.fillna("")
    if not cells.str.contains(r"[^0-9.,eE-]|-$").any():
        return cells
    cells = cells.str.normalize("NFKC").str.strip().str.replace("\u2212", "-")
    cells = cells.str.replace(r"^\(([$€£¥]?[0-9][0-9., ]*)\)$|^([0-9][0-9., ]*)-$", r"-\1\2", regex=True)
    cells = cells.mask(cells.str.fullmatch(_GROUPED_BY_SPACES), cells.str.replace(_SPACER, "", regex=True))
    return cells.mask(cells.isin(_SPREADSHEET_ERRORS), "")


def _marks_in(cells: pd.Series) -> set[str]:
    return {mark for mark, pattern in _WITH_DECIMAL_MARK.items() if cells.str.fullmatch(pattern).any()}


def _as_numbers(cells: pd.Series) -> pd.Series:
    """Convert a plain column at once. Any other is left to `features`, which reads it cell by cell."""
    plain = cells.str.fullmatch(_PLAIN)
    if not cells[~plain].str.lower().isin(MISSING_MARKS).all():
        return cells
    numbers = cells.where(plain).astype("float64[pyarrow]").astype("float64")
    if cells.str.contains("[.eE]").any():
        return numbers
    if numbers.abs().max() >= _EXACT_IN_FLOAT64:
        return cells
    return numbers.astype("int64") if plain.all() else numbers
