"""Bringing a stored dataset up to date with its photos, at the cost of what changed."""

import hashlib
from pathlib import Path

import attrs
import pyarrow as pa

from crossrank.core import store
from crossrank.core.data.dataset import Dataset, View, stage_parts, write_arrow
from crossrank.core.data.images import IMAGE_VIEWS
from crossrank.core.errors import CrossrankError
from crossrank.core.importing.encoding import Photos, made_by
from crossrank.core.importing.shelf import Shelf, map_table


def stored_dataset(path: Path) -> Dataset | None:
    """The dataset at ``path``, unless there is none or it is damaged."""
    try:
        return Dataset.open(path)
    except (CrossrankError, OSError):
        return None


def encode_in_memory(photos: Photos) -> Dataset:
    shelf = Shelf()
    photos.encode(shelf)
    parts = list(photos.parts(shelf))
    return attrs.evolve(parts[0], table=pa.concat_tables(part.table for part in parts))


def encode_into(photos: Photos, path: Path, earlier: Dataset | None) -> Dataset:
    """Store the encoded photos at ``path``, which ``earlier`` was opened from."""
    if earlier and _is_current(earlier, _stored_keys(photos, path)[1], photos):
        photos.report()
        return earlier
    with store.writing(path, "dataset") as staging:
        maker = hashlib.sha256(f"{photos.spec} {photos.encoder.fingerprint()}".encode())
        shelf = Shelf(staging.journal / maker.hexdigest()[:16])
        parts, keys = _stored_keys(photos, path)
        if earlier and keys:
            shelf.add_parts(parts, keys)
        shelf.resume()
        photos.encode(shelf)
        stage_parts(photos.parts(shelf), staging)
        write_arrow(photos.keys(), staging.new_index())
    return Dataset.open(path)


def _stored_keys(photos: Photos, path: Path) -> tuple[list[Path], pa.Table | None]:
    """The parts at ``path`` and the keys of their rows, if the same encoder made them."""
    found = store.read_index(path)
    if found is None:
        return [], None
    manifest, index = found
    views = [View(**manifest["views"][name]) for name in IMAGE_VIEWS if name in manifest["views"]]
    if not made_by(views[0], photos.encoder, photos.spec):
        return [], None
    return [path / file["name"] for file in manifest["files"]], map_table(index)


def _is_current(earlier: Dataset, keys: pa.Table | None, photos: Photos) -> bool:
    """Whether importing again would store the same rows. No stored photo's file is opened."""
    if keys is None:
        return False
    stored = keys["stamp"].to_pylist()
    known = set(stored)
    rows = [row for row, stamp in enumerate(photos.stamps) if stamp in known]
    views = {name: view for name, view in earlier.views.items() if name not in IMAGE_VIEWS}
    table = earlier.table.drop_columns([view for view in IMAGE_VIEWS if earlier.has(view)])
    others = (row for row, stamp in enumerate(photos.stamps) if stamp not in known)
    return (
        [photos.stamps[row] for row in rows] == stored
        and views == photos.rows.views
        and table.equals(photos.rows.table.take(rows))
        and not any(map(photos.readable, others))
    )
