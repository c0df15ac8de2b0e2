"""Running encoders over a dataset's photos and captions, a part at a time."""

import logging
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from crossrank.core.data.bags import Bags
from crossrank.core.data.dataset import Dataset, View
from crossrank.core.data.images import IMAGE_VIEWS
from crossrank.core.data.vectors import region_column, vector_column
from crossrank.core.errors import CrossrankError
from crossrank.core.importing.origin import Origin
from crossrank.core.importing.photos import open_photo
from crossrank.core.interfaces import Encoder, ImageEncoder, TextEncoder
from crossrank.core.parallel import blocks, map_parallel, progress

log = logging.getLogger("crossrank")

PART_ROWS = 8192
_BATCH = 16
_LISTED = 20


def encode_photos(
    dataset: Dataset, origin: Origin, encoder: ImageEncoder, spec: str
) -> Iterator[Dataset]:
    """The dataset in parts, with new image views. Unreadable photos are listed and left out."""
    if not dataset.has("path"):
        raise CrossrankError(f"{dataset.name} has no 'path' column, so no photos to encode.")
    paths = [path or "" for path in dataset.table["path"].to_pylist()]
    missing = [row for row, path in enumerate(paths) if not os.access(path, os.F_OK)]
    if len(missing) > len(paths) / 2:
        raise origin.error(
            missing[0],
            f"no file at {paths[missing[0]]!r} ({len(missing):,} of {len(paths):,} are missing). "
            "Paths are read relative to the table's folder.",
        )
    bare = dataset.table.drop_columns([view for view in IMAGE_VIEWS if dataset.has(view)])
    views = {name: view for name, view in dataset.views.items() if name not in IMAGE_VIEWS}
    failures: dict[int, str] = {}

    def encode(batch: slice) -> pa.Table | None:
        photos = {}
        for row in range(batch.start, batch.stop):
            try:
                photos[row] = encoder.prepare(open_photo(paths[row], encoder.resolution))
            except CrossrankError as error:
                failures[row] = f"{paths[row]}: {error}"
        if not photos:
            return None
        encoded = encoder.encode_images(list(photos.values()))
        return pa.table({"row": np.array(list(photos)), **_columns(encoded, spec)})

    def part(batches: list[pa.Table]) -> Dataset:
        encoded = pa.concat_tables(batches).combine_chunks()
        rows = Dataset(bare.take(encoded["row"]), views, dataset.name)
        for name in encoded.column_names[1:]:
            rows = _with_view(rows, name, encoded[name], encoder, spec)
        return rows

    batches = blocks(len(paths), _BATCH)
    waiting: list[pa.Table] = []
    for encoded in progress(map_parallel(encode, batches), "Encoding photos", len(batches)):
        waiting += [] if encoded is None else [encoded]
        if len(waiting) * _BATCH >= PART_ROWS:
            yield part(waiting)
            waiting = []
    _report(failures, len(paths), origin)
    if waiting:
        yield part(waiting)


def encode_captions(dataset: Dataset, encoder: TextEncoder, spec: str) -> Dataset:
    """The dataset with a ``text_vector``: the mean over each row's captions."""
    if not dataset.has("captions"):
        raise CrossrankError(f"{dataset.name} has no captions for the text encoder.")
    captions = dataset.table["captions"].to_pylist()
    if None in captions:
        raise CrossrankError(
            f"{dataset.name}: {dataset.ids[captions.index(None)].as_py()!r} has no caption to "
            "encode. Give it one or remove the row."
        )
    means = []
    for rows in progress(blocks(len(captions), 256), "Encoding captions"):
        vectors = encoder.encode_texts([text for row in captions[rows] for text in row])
        means.append(Bags(vectors, np.cumsum([0, *map(len, captions[rows])])).mean(vectors))
    column = _columns({"text_vector": np.concatenate(means)}, spec)["text_vector"]
    return _with_view(dataset, "text_vector", column, encoder, spec)


def _columns(encoded: dict[str, Any], spec: str) -> dict[str, pa.Array]:
    columns = {}
    for name, features in encoded.items():
        bags = Bags.of(features) if name == "regions" else Bags.singletons(features)
        if not np.isfinite(bags.values).all():
            raise CrossrankError(f"The encoder {spec} gave NaN or infinity in {name}.")
        columns[name] = region_column(bags) if name == "regions" else vector_column(features)
    return columns


def _with_view(
    dataset: Dataset, name: str, column: pa.Array, encoder: Encoder, spec: str
) -> Dataset:
    width = (column.type.value_type if name == "regions" else column.type).list_size
    table = dataset.table.drop_columns([name] if dataset.has(name) else [])
    views = dataset.views | {name: View(width, spec, encoder.fingerprint())}
    return Dataset(table.append_column(name, column), views, dataset.name)


def _report(failures: dict[int, str], count: int, origin: Origin) -> None:
    rows = sorted(failures)
    if len(rows) > count / 2:
        raise CrossrankError(
            f"{origin.source}: {len(rows):,} of {count:,} photos cannot be read, such as "
            f"{failures[rows[0]]}."
        )
    for row in rows[:_LISTED]:
        log.warning("Skipped %s.", failures[row])
    if rows:
        log.warning("Skipped %d of %d photos in all.", len(rows), count)
