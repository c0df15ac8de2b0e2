"""Photos already encoded: those of the earlier dataset, of a killed run, and of this run.

A photo is known by its *stamp*, which changes whenever its file does, and failing that by the
*digest* of its bytes, which a rename or a move leaves alone.
"""

import hashlib
import os
import stat
import time
import uuid
from contextlib import suppress
from pathlib import Path

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core import store
from crossrank.core.data.dataset import write_arrow
from crossrank.core.data.images import IMAGE_VIEWS
from crossrank.core.errors import CrossrankError

KEYS = ("stamp", "digest")
# How much work a kill may lose.
JOURNAL_SECONDS = 2.0
_JOURNAL_BYTES = 32 << 20


def stamp(path: str) -> str | None:
    """None where there is no file. The change time catches edits that keep the file's date."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path would take longer than the call.
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path}"


def digest(path: str) -> bytes:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError as error:
        raise CrossrankError(f"cannot be read ({error.strerror})") from None


def map_table(file: Path) -> pa.Table:
    with pa.memory_map(str(file)) as source:
        return pa.ipc.open_file(source).read_all()


@attrs.define
class Shelf:
    """One encoder's vectors, by digest. With a ``journal`` folder, only keys stay in memory."""

    journal: Path | None = None
    digests: dict[str, bytes] = attrs.Factory(dict)
    _places: dict[bytes, tuple[int, int]] = attrs.Factory(dict)
    _sources: list[Path | pa.Table] = attrs.Factory(list)
    _waiting: list[pa.Table] = attrs.Factory(list)
    _flushed: float = attrs.Factory(time.monotonic)

    def contents(self) -> frozenset[bytes]:
        """The digests of the photos that have vectors."""
        return frozenset(self._places)

    def add_parts(self, parts: list[Path], keys: pa.Table) -> None:
        """A stored dataset's parts, and the keys of all their rows in order."""
        start = 0
        for part in parts:
            rows = len(map_table(part))
            self._add(part, keys.slice(start, rows))
            start += rows

    def resume(self) -> None:
        """Take up what an interrupted run left in the journal."""
        for file in self.journal.glob("*.arrow") if self.journal else ():
            with suppress(OSError, pa.ArrowException):
                self._add(file, map_table(file))

    def put(self, encoded: pa.Table) -> None:
        """New rows, of keys and image views. They can be taken after ``flush``."""
        self._waiting.append(encoded)
        held = sum(table.nbytes for table in self._waiting)
        if held > _JOURNAL_BYTES or time.monotonic() - self._flushed >= JOURNAL_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        table = pa.concat_tables(self._waiting).combine_chunks()
        self._waiting, self._flushed = [], time.monotonic()
        if self.journal is None:
            self._add(table, table)
            return
        file = self.journal / f"{uuid.uuid4().hex}.arrow"
        with store.replacing(file) as scratch:
            write_arrow(table, scratch)
        self._add(file, table)

    def take(self, digests: list[bytes]) -> pa.Table:
        """The image views of these photos, in order. One source is mapped at a time."""
        sources, rows = np.array([self._places[digest] for digest in digests]).T
        pieces = []
        for number in np.unique(sources):
            source = self._sources[number]
            table = map_table(source) if isinstance(source, Path) else source
            views = table.select([view for view in IMAGE_VIEWS if view in table.column_names])
            pieces.append(views.take(rows[sources == number]).replace_schema_metadata())
        grouped = pa.concat_tables(pieces).combine_chunks()
        if (np.diff(sources) >= 0).all():
            return grouped
        pieces.clear()
        return grouped.take(np.argsort(np.argsort(sources, kind="stable")))

    def _add(self, source: Path | pa.Table, keys: pa.Table) -> None:
        stamps, digests = (keys[key].to_pylist() for key in KEYS)
        self.digests.update(zip(stamps, digests, strict=True))
        number = len(self._sources)
        self._sources.append(source)
        self._places.update({digest: (number, row) for row, digest in enumerate(digests)})
