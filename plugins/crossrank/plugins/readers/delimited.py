"""CSV and its kin, as spreadsheets save them and people type them."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import attrs
import pyarrow as pa

from crossrank.core import CrossrankError, Reader, column_name, read_text, setting

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_MAX_CELL_CHARACTERS = 1 << 24


@attrs.frozen
class Csv(Reader):
    """A table separated by commas, semicolons, tabs or bars. Every cell is read as text."""

    encoding: str | None = setting(None, "The file's encoding, such as cp1250.")

    suffixes = (".csv", ".tsv", ".txt")

    def read(self, source: Path) -> pa.Table:
        lines = io.StringIO(read_text(source, self.encoding))
        csv.field_size_limit(_MAX_CELL_CHARACTERS)
        skipped, delimiter = _find_header(list(islice(lines, _HEADER_WITHIN_LINES)))
        lines.seek(0)
        reader = csv.reader(
            islice(lines, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        header: list[str] = []
        rows, numbers = [], []
        number = skipped + 1
        try:
            for row in reader:
                if not header:
                    header = row
                    while header and not header[-1].strip():
                        header = header[:-1]
                elif "".join(row).strip() and row[: len(header)] != header:
                    if "".join(row[len(header) :]).strip():
                        raise csv.Error(
                            f"{len(row)} cells under {len(header)} headers. Put quotes around a "
                            f"cell that holds {delimiter!r}"
                        )
                    rows.append(row + [""] * (len(header) - len(row)))
                    numbers.append(number)
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            cause = re.sub("unexpected end of data", "a quote is never closed", str(error))
            raise CrossrankError(f"{source}, row {number}: {cause}.") from None
        columns = [pa.array([row[i] for row in rows], pa.string()) for i in range(len(header))]
        return pa.table([*columns, pa.array(numbers, pa.int64())], [*header, "source_row"])


def _find_header(lines: list[str]) -> tuple[int, str]:
    """The lines above the header, and the delimiter: those that give the most known names."""

    def merit(candidate: tuple[int, str]) -> tuple[int, bool, int]:
        number, delimiter = candidate
        cells = lines[number].split(delimiter)
        names = {column_name(cell) for cell in cells if len(cell) < 40} - {None}
        return len(names), len(cells) > 1, -number

    candidates = [(n, d) for n, line in enumerate(lines) if line.strip() for d in _DELIMITERS]
    return max(candidates, key=merit, default=(0, ","))
