"""Between Arrow's vector columns and numpy, without a copy where the rows are contiguous."""

import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.bags import Bags


def vector_column(vectors: Floats) -> pa.Array:
    flat = np.ascontiguousarray(vectors, dtype=np.float32).reshape(-1)
    return pa.FixedSizeListArray.from_arrays(pa.array(flat), vectors.shape[1])


def region_column(bags: Bags) -> pa.Array:
    return pa.ListArray.from_arrays(bags.offsets.astype(np.int32), vector_column(bags.values))


def column_vectors(column: pa.Array) -> Floats:
    """(rows, dimensions)."""
    vectors: Floats = column.flatten().to_numpy().reshape(-1, column.type.list_size)
    return vectors


def column_regions(column: pa.Array) -> Bags:
    offsets = column.offsets.to_numpy().astype(np.int64)
    return Bags(column_vectors(column.flatten()), offsets - offsets[0])


def gather(column: pa.ChunkedArray, rows: Ints) -> pa.Array:
    """The rows of a column as one array. Only the parts that hold them are touched."""
    if not len(rows):
        return pa.array([], column.type)
    order = np.argsort(rows, kind="stable")
    chunks, ordered = column.chunks, rows[order]
    starts = np.cumsum([0, *map(len, chunks)])
    bounds = np.searchsorted(ordered, starts)
    pieces = []
    for i in np.flatnonzero(np.diff(bounds)):
        local = ordered[bounds[i] : bounds[i + 1]] - starts[i]
        contiguous = (np.diff(local) == 1).all()
        pieces.append(
            chunks[i].slice(local[0], len(local)) if contiguous else chunks[i].take(local)
        )
    joined = pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)
    return joined if (np.diff(order) == 1).all() else joined.take(np.argsort(order))
