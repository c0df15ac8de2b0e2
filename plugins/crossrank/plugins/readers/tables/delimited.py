"""CSV and its kin, as spreadsheets save them and people type them."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import attrs
import pyarrow as pa

from crossrank.core import CrossrankError, Reader, read_lines, setting
from crossrank.plugins.readers.tables.cells import HEADER_WITHIN_ROWS, known_headers, table_of

_DELIMITERS = ",;\t|"
_MAX_CELL_CHARACTERS = 1 << 24


@attrs.frozen
class Csv(Reader):
    """A table separated by commas, semicolons, tabs or bars. Every cell is read as text."""

    encoding: str | None = setting(None, "The file's encoding, such as cp1250.")

    suffixes = (".csv", ".tsv", ".txt")

    def read(self, source: Path) -> pa.Table:
        lines = io.StringIO(read_lines(source, self.encoding))
        csv.field_size_limit(_MAX_CELL_CHARACTERS)
        skipped, delimiter = _find_header(list(islice(lines, HEADER_WITHIN_ROWS)))
        lines.seek(0)
        reader = csv.reader(
            islice(lines, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True
        )

        def rows() -> Iterator[tuple[int, list[str]]]:
            number = skipped + 1
            try:
                for row in reader:
                    yield number, row
                    number = skipped + reader.line_num + 1
            except csv.Error as error:
                cause = str(error).replace("unexpected end of data", "a quote is never closed")
                raise CrossrankError(f"{source}, row {number}: {cause}.") from None

        return table_of(rows(), source, f"Put quotes around a cell that holds {delimiter!r}.")


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The lines above the header, and the delimiter: those that give the most known names."""

    def merit(candidate: tuple[int, str]) -> tuple[int, bool, int]:
        number, delimiter = candidate
        cells = lines[number].split(delimiter)
        return known_headers(cells), len(cells) > 1, -number

    candidates = [(n, d) for n, line in enumerate(lines) if line.strip() for d in _DELIMITERS]
    return max(candidates, key=merit, default=(0, ","))
