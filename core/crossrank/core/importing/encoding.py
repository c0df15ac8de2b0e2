"""Running encoders over a dataset's photos and captions, but not over what is already encoded."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core.data.bags import Bags
from crossrank.core.data.dataset import PART_ROWS, Dataset, View
from crossrank.core.data.images import IMAGE_VIEWS
from crossrank.core.data.vectors import region_column, vector_column
from crossrank.core.errors import CrossrankError
from crossrank.core.importing.origin import Origin
from crossrank.core.importing.photos import open_photo
from crossrank.core.importing.shelf import Shelf, digest, stamp
from crossrank.core.interfaces import Encoder, ImageEncoder, TextEncoder
from crossrank.core.parallel import blocks, map_parallel, map_parts, progress, thread_count

log = logging.getLogger("crossrank")

_BATCH = 16
_LISTED = 20
_Encoded: TypeAlias = "tuple[dict[int, bytes], dict[int, str], pa.Table | None]"


@attrs.define(eq=False)
class Photos:
    """A dataset's photos on their way through an encoder. Unreadable ones are left out."""

    rows: Dataset
    origin: Origin
    encoder: ImageEncoder
    spec: str
    paths: list[str]
    stamps: list[str | None]
    digests: dict[int, bytes] = attrs.Factory(dict)
    failures: dict[int, str] = attrs.Factory(dict)

    @classmethod
    def of(cls, dataset: Dataset, origin: Origin, encoder: ImageEncoder, spec: str) -> "Photos":
        if not dataset.has("path"):
            raise CrossrankError(f"{dataset.name} has no 'path' column, so no photos to encode.")
        paths = [path or "" for path in dataset.table["path"].to_pylist()]
        stamps = [stamp(path) for path in paths]
        if (missing := stamps.count(None)) > len(paths) / 2:
            first = stamps.index(None)
            raise origin.error(
                first,
                f"no file at {paths[first]!r} ({missing:,} of {len(paths):,} are missing). "
                "Paths are read relative to the table's folder.",
            )
        bare = dataset.table.drop_columns([view for view in IMAGE_VIEWS if dataset.has(view)])
        views = {name: view for name, view in dataset.views.items() if name not in IMAGE_VIEWS}
        return cls(Dataset(bare, views, dataset.name), origin, encoder, spec, paths, stamps)

    def readable(self, row: int) -> bool:
        try:
            open_photo(self.paths[row], self.encoder.resolution)
        except CrossrankError as error:
            self.failures[row] = str(error)
        return row not in self.failures

    def encode(self, shelf: Shelf) -> None:
        """Put on the shelf every photo that is not there yet."""
        self.failures.clear()
        self.digests = {
            row: shelf.digests[key] for row, key in enumerate(self.stamps) if key in shelf.digests
        }
        unknown = [row for row in range(len(self.paths)) if row not in self.digests]
        size = min(_BATCH, len(unknown) // (2 * thread_count()))
        first, rest = unknown[:1], unknown[1:]
        batches = [rest[batch] for batch in blocks(len(rest), size)]
        # The first photo may start a download. On this thread it fails once, and Ctrl-C stops it.
        work = partial(_encode_files, self.encoder, self.spec, shelf.contents())
        files = (
            [(row, self.paths[row], self.stamps[row]) for row in rows] for rows in [first, *batches]
        )
        found: Iterator[_Encoded] = chain(
            map(work, [next(files)]), map_parts(work, files, map_parallel)
        )
        count = 0
        try:
            results = progress(found, "Encoding photos", 1 + len(batches))
            for digests, failures, encoded in results:
                self.digests |= digests
                self.failures |= failures
                if encoded is not None:
                    shelf.put(encoded)
                    count += len(encoded)
        finally:
            shelf.flush()
        self.report()
        if kept := len(self.digests) - count:
            log.info("Encoded %d of %d photos, and kept the rest.", count, count + kept)

    def parts(self, shelf: Shelf) -> Iterator[Dataset]:
        """The encoded dataset, a part at a time."""
        readable = sorted(self.digests)
        for block in blocks(len(readable), PART_ROWS):
            yield self._part(readable[block], shelf)

    def keys(self) -> pa.Table:
        """The stamp and digest of each row of ``parts``."""
        rows = sorted(self.digests)
        return pa.table(
            {"stamp": [self.stamps[r] for r in rows], "digest": [self.digests[r] for r in rows]}
        )

    def report(self) -> None:
        rows, count = sorted(self.failures), len(self.paths)
        listed = [f"{self.paths[row]}: {self.failures[row]}" for row in rows[:_LISTED]]
        if len(rows) > count / 2:
            raise CrossrankError(
                f"{self.origin.source}: {len(rows):,} of {count:,} photos cannot be read, such as "
                f"{listed[0]}."
            )
        for failure in listed:
            log.warning("Skipped %s.", failure)
        if rows:
            log.warning("Skipped %d of %d photos in all.", len(rows), count)

    def _part(self, rows: list[int], shelf: Shelf) -> Dataset:
        part = attrs.evolve(self.rows, table=self.rows.table.take(rows))
        encoded = shelf.take([self.digests[row] for row in rows])
        for name in encoded.column_names:
            part = _with_view(part, name, encoded[name], self.encoder, self.spec)
        return part


def _encode_files(
    encoder: ImageEncoder,
    spec: str,
    known: frozenset[bytes],
    files: list[tuple[int, str, str | None]],
) -> _Encoded:
    """From (row, path, stamp): each row's digest or failure, and the vectors not ``known`` yet."""
    digests, failures, photos, stamps = {}, {}, {}, []
    for row, path, key in files:
        try:
            if key is None:
                raise CrossrankError("no such file")
            if (content := digest(path)) not in known:
                photos[row] = encoder.prepare(open_photo(path, encoder.resolution))
                stamps.append(key)
            digests[row] = content
        except CrossrankError as error:
            failures[row] = str(error)
    if not photos:
        return digests, failures, None
    columns = _columns(encoder.encode_images(list(photos.values())), spec)
    keys = {"stamp": stamps, "digest": [digests[row] for row in photos]}
    return digests, failures, pa.table(keys | columns)


def made_by(view: View | None, encoder: Encoder, spec: str) -> bool:
    return view is not None and (view.encoder, view.fingerprint) == (spec, encoder.fingerprint())


def encode_captions(
    dataset: Dataset, encoder: TextEncoder, spec: str, earlier: Dataset | None = None
) -> Dataset:
    """The dataset with a ``text_vector``: the mean over each row's captions.

    Rows whose captions are those of a row in ``earlier`` take its vector.
    """
    if not dataset.has("captions"):
        raise CrossrankError(f"{dataset.name} has no captions for the text encoder.")
    captions = [tuple(row or ()) for row in dataset.table["captions"].to_pylist()]
    if () in captions:
        raise CrossrankError(
            f"{dataset.name}: {dataset.ids[captions.index(())].as_py()!r} has no caption to "
            "encode. Give it one or remove the row."
        )
    known: list[tuple[str, ...]] = []
    chunks = []
    if (
        earlier
        and earlier.has("captions")
        and made_by(earlier.views.get("text_vector"), encoder, spec)
    ):
        known = [tuple(row or ()) for row in earlier.table["captions"].to_pylist()]
        chunks = earlier.table["text_vector"].chunks
    # Sorted, equal sentences meet in a block, where an encoder need compute them only once.
    new = sorted(set(captions).difference(known))
    for rows in progress(blocks(len(new), 256), "Encoding captions"):
        vectors = encoder.encode_texts([text for row in new[rows] for text in row])
        means = Bags(vectors, np.cumsum([0, *map(len, new[rows])])).mean(vectors)
        chunks.append(_columns({"text_vector": means}, spec)["text_vector"])
    positions = {row: position for position, row in enumerate(known + new)}
    column = pa.chunked_array(chunks).take([positions[row] for row in captions])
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
