"""Rows of text cells under a header, which may have a title above it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from crossrank.core import CrossrankError, column_name

HEADER_WITHIN_ROWS = 50


def known_headers(cells: Sequence[str]) -> int:
    return len({column_name(cell) for cell in cells if len(cell) < 200} - {None})


def table_of(rows: Iterable[tuple[int, list[str]]], source: Path, advice: str) -> pa.Table:
    """From numbered rows, the header first. Empty rows and repeated headers are left out."""
    header: list[str] = []
    kept, numbers = [], []
    for number, row in rows:
        if not header:
            header = row
            while header and not header[-1].strip():
                header = header[:-1]
        elif "".join(row).strip() and row[: len(header)] != header:
            if "".join(row[len(header) :]).strip():
                raise CrossrankError(
                    f"{source}, row {number}: {len(row)} cells under {len(header)} headers. "
                    f"{advice}"
                )
            kept.append(row + [""] * (len(header) - len(row)))
            numbers.append(number)
    columns = [pa.array([row[i] for row in kept], pa.string()) for i in range(len(header))]
    return pa.table([*columns, pa.array(numbers, pa.int64())], [*header, "source_row"])
