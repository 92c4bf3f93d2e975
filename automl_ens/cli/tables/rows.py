"""Delimited text and spreadsheets as numbered rows of text cells."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice
from typing import IO

import clevercsv
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from automl_ens.cli.tables.source import WORKBOOKS, Source

Row = tuple[int, list[str]]

_SEPARATORS = [",", ";", "\t", "|"]
_LINES_FOR_DIALECT = 50
_LONGEST_CELL = 2**31 - 1


class TextRows:
    """The rows of a CSV or TSV file, each with the number of its first line."""

    def __init__(self, file: IO[bytes], source: Source) -> None:
        self._source = source
        self._text = io.TextIOWrapper(file, source.encoding or "utf-8-sig", newline="")
        self._head = list(islice(self._text, _LINES_FOR_DIALECT))
        sample = "\n".join(line.rstrip("\r\n") for line in self._head if line.strip()).replace("\0", "")
        dialect = clevercsv.Detector().detect(sample, _SEPARATORS) if sample else None
        self.separator = (dialect and dialect.delimiter) or ","
        self._escape = "\\" if dialect and dialect.escapechar == "\\" else None

    def __iter__(self) -> Iterator[Row]:
        csv.field_size_limit(_LONGEST_CELL)
        lines = chain(self._head, self._text)
        reader = csv.reader(
            lines, delimiter=self.separator, escapechar=self._escape, skipinitialspace=True, strict=True
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise ValueError(
                f"{self._source}, line {line}: a quotation mark is unclosed or out of place ({error}). "
                'Inside a quoted cell, write it twice ("").'
            ) from error


def sheet_rows(file: IO[bytes], source: Source) -> Iterator[Row]:
    """The rows of the sheet that was named, or of the only visible sheet that holds anything."""
    named = source.part if source.path.suffix.lower() in WORKBOOKS else None
    try:
        book = CalamineWorkbook.from_filelike(file)
        shown = [
            sheet.name for sheet in book.sheets_metadata if named or sheet.visible == SheetVisibleEnum.Visible
        ]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in shown}
        sheet = sheets[source.choose("sheet", named, [name for name in shown if sheets[name].height])]
    except CalamineError as error:
        raise ValueError(f"Cannot read {source} as a workbook: {error}.") from error
    for number, cells in enumerate(sheet.to_python(), start=sheet.start[0] + 1 if sheet.start else 1):
        yield number, [_as_text(cell) for cell in cells]


def _as_text(cell: object) -> str:
    """Spreadsheets keep every number as a float, but show the id 7 as "7"."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
