"""A reader's table made into a dataset: names, types, ids and repeated rows settled."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from crossrank.core.data.dataset import VIEWS, Dataset, View
from crossrank.core.data.exporting import METADATA_KEY
from crossrank.core.errors import CrossrankError
from crossrank.core.importing import text_cells, vector_cells
from crossrank.core.importing.headers import COLUMNS, ROW, contract_columns
from crossrank.core.importing.origin import Origin

_LISTS = ("tags", "rejected_tags", "captions")
_TYPES = {"tags_complete": pa.bool_()} | dict.fromkeys(_LISTS, pa.list_(pa.string()))


def check_rows(
    table: pa.Table, source: str, folder: Path, tag_separator: str | None = None
) -> tuple[Dataset, Origin]:
    """The dataset in ``table``, not yet encoded. Paths are read relative to ``folder``."""
    if not table.num_rows:
        raise CrossrankError(f"{source} has no rows.")
    numbered = ROW in table.column_names
    origin = Origin(source, table[ROW].to_numpy() if numbered else np.arange(1, len(table) + 1))
    cells: dict[str, list[Any]] = {}
    vectors: dict[str, pa.ChunkedArray] = {}
    for name, column in contract_columns(table, source).items():
        if name in VIEWS:
            if (checked := vector_cells.vectors(column, name, origin)) is not None:
                vectors[name] = checked
        else:
            cells[name] = _cells(column, name, origin, tag_separator)
    _settle_ids(cells, folder, origin, has_features=bool(vectors.keys() - {"text_vector"}))

    kept = _merge_repeats(cells, vectors, origin)
    origin = Origin(source, origin.numbers[kept])
    if len(kept) < len(table):
        cells = {name: [column[row] for row in kept] for name, column in cells.items()}
        vectors = {name: column.take(kept) for name, column in vectors.items()}
    _settle_tags(cells, origin)

    columns = vectors | {
        name: pa.array(column, _TYPES.get(name, pa.string()))
        for name, column in cells.items()
        if any(cell is not None for cell in column)
    }
    checked_table = pa.table({name: columns[name] for name in COLUMNS if name in columns})
    return Dataset(checked_table, _views(vectors, table.schema.metadata or {}), source), origin


def _cells(column: pa.ChunkedArray, name: str, origin: Origin, separator: str | None) -> list[Any]:
    match name:
        case "tags" | "rejected_tags":
            return text_cells.tags(column, name, origin, separator)
        case "captions":
            return text_cells.captions(column, origin)
        case "split":
            return text_cells.choices(column, name, origin, text_cells.SPLIT_NAMES)
        case "tags_complete":
            return text_cells.choices(column, name, origin, text_cells.TRUTH_NAMES)
    return text_cells.texts(column, name, origin)


def _settle_ids(
    cells: dict[str, list[Any]], folder: Path, origin: Origin, has_features: bool
) -> None:
    """Make paths absolute, and give each row without an id its path or its position."""
    count = len(origin.numbers)
    written = [path and path.replace("\\", "/") for path in cells.get("path", [None] * count)]
    if not has_features and None in written:
        raise origin.error(written.index(None), "it has no path to a photo.")
    ids = [own or path for own, path in zip(cells.get("id", written), written, strict=True)]
    if not any(ids):
        ids = [str(row) for row in range(count)]
    if None in ids:
        raise origin.error(ids.index(None), "it has no id, but other rows do.")
    base = str(folder.resolve())
    cells["id"] = ids
    cells["path"] = [path and os.path.normpath(f"{Path(base, path)}") for path in written]


def _merge_repeats(
    cells: dict[str, list[Any]], vectors: dict[str, pa.ChunkedArray], origin: Origin
) -> list[int]:
    """Fold rows into the first with their id, and return the rows that remain."""
    firsts: dict[str, int] = {}
    for row, name in enumerate(cells["id"]):
        first = firsts.setdefault(name, row)
        if first == row:
            continue
        clashes = [view for view, column in vectors.items() if column[first] != column[row]]
        for key, column in cells.items():
            if column[first] is None:
                column[first] = column[row]
            elif key in _LISTS:
                column[first].extend(column[row] or [])
            elif column[row] not in (None, column[first]):
                clashes.append(key)
        if clashes:
            raise origin.error(
                row,
                f"{name!r} is also row {origin.numbers[first]}, with another {clashes[0]}. "
                "Rows with one id are merged, so they must agree.",
            )
    return list(firsts.values())


def _settle_tags(cells: dict[str, list[Any]], origin: Origin) -> None:
    blank = [None] * len(origin.numbers)
    tags = cells.setdefault("tags", list(blank))
    rejected = cells.setdefault("rejected_tags", list(blank))
    text_cells.respell(tags, rejected)
    for row, complete in enumerate(cells.get("tags_complete", blank)):
        # An empty cell means "not tagged yet", unless the row says that it is complete.
        if complete and tags[row] is None:
            tags[row] = []
        if rejected[row] and (both := set(rejected[row]).intersection(tags[row] or ())):
            raise origin.error(row, f"{min(both)!r} is in both tags and rejected_tags.")


def _views(vectors: dict[str, pa.ChunkedArray], metadata: dict[bytes, bytes]) -> dict[str, View]:
    """An export names the encoders of its vectors; any other table's are the user's own."""
    exported = json.loads(metadata.get(METADATA_KEY, "{}"))
    views = {}
    for name, column in vectors.items():
        width = (column.type.value_type if name == "regions" else column.type).list_size
        same = exported.get(name, {}).get("dimensions") == width
        views[name] = View(**exported[name]) if same else View(width)
    return views
