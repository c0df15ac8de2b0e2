"""Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import attrs
import pyarrow as pa

from crossrank.core import CrossrankError, Reader, first_few, setting
from crossrank.plugins.readers.tables.cells import HEADER_WITHIN_ROWS, known_headers, table_of

_MAX_UNPACKED_BYTES, _MAX_COLUMNS = 1 << 30, 1000


@attrs.frozen
class Xlsx(Reader):
    """A sheet of an Excel workbook. Every cell is read as text."""

    sheet: str | None = setting(None, "The sheet's name; auto is the one with known headers.")

    suffixes = (".xlsx", ".xlsm")

    def read(self, source: Path) -> pa.Table:
        sheets = _sheets(source)
        merits = {
            name: [known_headers(row) for row in rows[:HEADER_WITHIN_ROWS]] or [0]
            for name, rows in sheets.items()
        }
        chosen = [
            name for name in sheets if (name == self.sheet if self.sheet else max(merits[name]))
        ]
        if not self.sheet:
            chosen = chosen or list(sheets)[:1]
        if len(chosen) != 1:
            raise CrossrankError(
                f"{source} has the sheets {first_few(map(repr, sheets), 12)}. Choose one with "
                "--reader xlsx:sheet=NAME."
            )
        start = merits[chosen[0]].index(max(merits[chosen[0]]))
        return table_of(
            enumerate(sheets[chosen[0]][start:], start + 1), source, "Give each column a header."
        )


def _sheets(source: Path) -> dict[str, list[list[str]]]:
    import openpyxl  # Slow to import, and every import asks every reader.

    try:
        with zipfile.ZipFile(source) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise ValueError("it unpacks to more than the limit of 1 GB")
        with source.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return {sheet.title: _rows(sheet) for sheet in book.worksheets}
    except Exception as error:  # openpyxl raises many kinds on damaged files.
        raise CrossrankError(f"{source} cannot be read as a workbook: {error}.") from None


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # Some writers state them wrongly.
    return [list(map(_text, row[:_MAX_COLUMNS])) for row in sheet.iter_rows()]


def _text(cell: Any) -> str:
    """As the sheet shows it, so that 007 and 2019 stay as they were typed."""
    value = cell.value
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        digits = len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0
        return str(int(value)).zfill(digits)
    return "" if value is None else str(value)
