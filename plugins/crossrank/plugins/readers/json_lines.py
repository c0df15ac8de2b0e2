"""JSON Lines: one object a line."""

import json
from pathlib import Path
from typing import Any

import attrs
import pyarrow as pa

from crossrank.core import CrossrankError, Reader, blocks, column_name, read_lines

_VECTORS = ("image_vector", "text_vector", "regions")


@attrs.frozen
class JsonLines(Reader):
    """One JSON object a line."""

    suffixes = (".jsonl", ".ndjson")

    def read(self, source: Path) -> pa.Table:
        lines = [
            (n, line) for n, line in enumerate(read_lines(source).split("\n"), 1) if line.strip()
        ]
        parts = [_table(lines[part], source) for part in blocks(len(lines), 4096)]
        return pa.concat_tables(parts or [pa.table({})], promote_options="permissive")


def _table(lines: list[tuple[int, str]], source: Path) -> pa.Table:
    records = []
    for number, line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise CrossrankError(f"{source}, row {number}: not JSON ({error}).") from None
        if not isinstance(record, dict):
            raise CrossrankError(f"{source}, row {number}: each line must be one JSON object.")
        records.append(record)
    numbers = [number for number, _ in lines]
    columns = {}
    for key in dict.fromkeys(key for record in records for key in record):
        name = column_name(key)
        cells = [record.get(key) if name else None for record in records]
        columns[key] = _column(cells if name in _VECTORS else _as_text(cells), key, numbers, source)
    return pa.table(columns | {"source_row": numbers})


def _as_text(value: Any) -> Any:
    """Ids and tags that were written as numbers become text, beside those that were not."""
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return json.dumps(value) if isinstance(value, int | float) else value


def _column(cells: list[Any], key: str, numbers: list[int], source: Path) -> pa.Array:
    if any(isinstance(cell, list) for cell in cells):
        cells = [None if cell == "" else cell for cell in cells]
    try:
        return pa.array(cells)
    except (pa.ArrowException, OverflowError, UnicodeError):
        first = next(cell for cell in cells if cell)
        for number, cell in zip(numbers, cells, strict=True):
            try:
                pa.array([first, cell])
            except (pa.ArrowException, OverflowError, UnicodeError):
                raise CrossrankError(
                    f"{source}, row {number}: {key} is {json.dumps(cell)[:40]}, which mixes kinds "
                    "of value, or is of another kind than in the rows above."
                ) from None
        raise
