"""Columns of vectors: of one width, finite, and float32."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crossrank.core.arrays import Ints
from crossrank.core.data.vectors import vector_column
from crossrank.core.importing.origin import Origin

# Squares of larger numbers overflow float32 when summed.
MAX_MAGNITUDE = 1e15
MAX_DIMENSIONS = 100_000


def vectors(column: pa.ChunkedArray, name: str, origin: Origin) -> pa.ChunkedArray | None:
    """Fixed-size lists of float32, or lists of them for ``regions``. None if all are empty."""
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        column = _parse(column.to_pylist(), name, origin)
    if column.null_count == len(column):
        return None
    chunks: list[pa.Array] = []
    start, width = 0, None
    for chunk in column.chunks:
        if not len(chunk):
            continue
        rows = np.arange(start, start + len(chunk))
        start += len(chunk)
        if name == "regions":
            sizes = _lengths(chunk, rows, name, origin)
            flat = _checked(chunk.flatten(), np.repeat(rows, sizes), width, name, origin)
            chunks.append(pa.ListArray.from_arrays(np.cumsum([0, *sizes], dtype=np.int32), flat))
        else:
            flat = _checked(chunk, rows, width, name, origin)
            chunks.append(flat)
        width = flat.type.list_size
    return pa.chunked_array(chunks)


def _lengths(lists: pa.Array, rows: Ints, name: str, origin: Origin) -> Ints:
    try:
        lengths: Ints = pc.list_value_length(lists).fill_null(0).to_numpy()
    except pa.ArrowException:
        wanted = "lists of vectors" if name == "regions" else "lists of numbers"
        raise origin.wrong_type(name, lists.type, wanted) from None
    for position in np.flatnonzero(lengths == 0):
        raise origin.error(
            rows[position], f"{name} is empty, but other rows have it. Fill it or remove the row."
        )
    return lengths


def _checked(lists: pa.Array, rows: Ints, width: int | None, name: str, origin: Origin) -> pa.Array:
    lengths = _lengths(lists, rows, name, origin)
    if width is None:
        widths, counts = np.unique(lengths, return_counts=True)
        width = int(widths[counts.argmax()] if counts.max() > 1 else lengths[0])
    if width > MAX_DIMENSIONS:
        raise origin.error(rows[0], f"{name} has {width:,} numbers; {MAX_DIMENSIONS:,} may be.")
    for position in np.flatnonzero(lengths != width):
        raise origin.error(
            rows[position], f"{name} has {lengths[position]} numbers, but other rows have {width}."
        )
    try:
        values = lists.flatten().cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException as error:
        raise origin.wrong_type(name, f"other values ({error})", "numbers alone") from None
    if not -MAX_MAGNITUDE <= values.min() <= values.max() <= MAX_MAGNITUDE:
        bad = int(np.argmin(np.abs(values) <= MAX_MAGNITUDE))
        found = "NaN or a gap" if np.isnan(values[bad]) else f"{values[bad]:g}"
        raise origin.error(
            rows[bad // width],
            f"{name} holds {found} at position {bad % width + 1}. "
            f"Vectors need finite numbers up to {MAX_MAGNITUDE:g}.",
        )
    return vector_column(values.reshape(-1, width))


def _parse(cells: list[str | None], name: str, origin: Origin) -> pa.ChunkedArray:
    """Vectors written as text: ``[1, 2]``, ``1 2``, ``1;2`` or ``1,2``, and regions as JSON."""
    parsed: list[object] = []
    for row, cell in enumerate(cells):
        text = (cell or "").strip()
        try:
            if not text:
                parsed.append(None)
            elif name == "regions":
                parsed.append([[float(x) for x in region] for region in json.loads(text)])
            else:
                numbers = re.split(r",\s+|[;\s]+", text.strip("[]() \t"))
                parsed.append(
                    [float(x) for x in (numbers[1:] and numbers) or numbers[0].split(",")]
                )
        except (ValueError, TypeError):
            example = "[[0.5, 1], [2, 3]]" if name == "regions" else "[0.5, 1, 2]"
            raise origin.error(
                row, f"cannot read {name} {text[:40]!r}. Write it as {example}, with points."
            ) from None
    return pa.chunked_array([pa.array(parsed)])
