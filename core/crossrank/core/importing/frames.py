"""A pyarrow, pandas or polars table as the plain Arrow table that a reader would give."""

from typing import Any

import numpy as np
import pyarrow as pa

from crossrank.core.errors import CrossrankError
from crossrank.core.importing.headers import column_name


def frame_table(frame: Any) -> pa.Table:
    """Anything that ``pyarrow.table`` takes. A pandas index counts if it has a column's name."""
    if type(frame).__module__.startswith("pandas"):
        frame = frame.reset_index(drop=not any(frame.index.names))
        frame = {str(name): cells for name, cells in frame.items()}
    if isinstance(frame, dict):
        frame = {name: _column(name, cells) for name, cells in frame.items()}
    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise CrossrankError(f"Cannot read a {type(frame).__name__} as a table: {error}") from None
    for decoded in (False, True):  # Arrow cannot decode a dictionary of string views in one step.
        fields = [field.with_type(_plain(field.type, decoded)) for field in table.schema]
        table = table.cast(pa.schema(fields, table.schema.metadata))
    return table


def _column(name: str, cells: Any) -> Any:
    """Arrow takes no matrix, be it the whole column or a row's regions."""
    if column_name(name) is None:
        return pa.nulls(len(cells))
    if getattr(cells, "ndim", 1) > 1 or (len(cells) and _is_matrix(next(iter(cells)))):
        cells = [list(cell) if _is_matrix(cell) else cell for cell in cells]
    try:
        return cells if isinstance(cells, pa.ChunkedArray) else pa.array(cells, from_pandas=True)
    except (pa.ArrowException, TypeError) as error:
        raise CrossrankError(f"The column {name!r} mixes kinds of value: {error}") from None


def _is_matrix(cell: object) -> bool:
    return isinstance(cell, np.ndarray) and cell.ndim == 2


def _plain(kind: pa.DataType, decoded: bool) -> pa.DataType:
    """Without the string views that data frames use and, if ``decoded``, their dictionaries."""
    if pa.types.is_dictionary(kind):
        values = _plain(kind.value_type, decoded)
        return values if decoded else pa.dictionary(kind.index_type, values)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        values = _plain(kind.value_type, decoded)
        return kind if values == kind.value_type else pa.large_list(values)
    return pa.large_string() if pa.types.is_string_view(kind) else kind
