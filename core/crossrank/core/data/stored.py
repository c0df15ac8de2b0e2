"""A dataset's folder: where other processes find its rows, and where derived arrays are kept."""

import logging
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, TypeVar

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core import store
from crossrank.core.arrays import Floats
from crossrank.core.errors import CrossrankError

log = logging.getLogger("crossrank")

T = TypeVar("T")
_KEPT, _KEPT_FILES = ".kept", 8


@attrs.frozen(eq=False)
class Stored:
    """The mapped ``table`` of one ``version`` of a folder. It pickles as a reference."""

    path: Path
    version: str
    manifest: dict[str, Any]
    table: pa.Table
    _memory: dict[Hashable, Any] = attrs.field(init=False, factory=dict)

    @classmethod
    def open(cls, path: Path) -> "Stored":
        return store.reading(path, "dataset", lambda manifest: cls._of(path, manifest))

    @classmethod
    def _of(cls, path: Path, manifest: dict[str, Any]) -> "Stored":
        names = [file["name"] for file in manifest["files"]]
        parts = [pa.ipc.open_file(pa.memory_map(str(path / name))).read_all() for name in names]
        # Every write gives the parts new names.
        version = blake2b("".join(names).encode(), digest_size=8).hexdigest()
        return cls(path.resolve(), version, manifest, pa.concat_tables(parts))

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.path, self.version)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        found: T = self._memory[key]
        return found

    def kept(
        self, key: str, shape: tuple[int, ...], kind: type, fill: Callable[[Floats], None]
    ) -> Floats | None:
        """The array that ``fill`` writes, made once and then mapped. ``key`` must name all that it
        depends on besides the rows. None if the folder cannot take it."""
        name = f"{self.version}-{blake2b(key.encode(), digest_size=16).hexdigest()}.npy"
        return self.remember(
            name, lambda: self._mapped(self.path / _KEPT / name, shape, kind, fill)
        )

    def _mapped(
        self, file: Path, shape: tuple[int, ...], kind: type, fill: Callable[[Floats], None]
    ) -> Floats | None:
        if (found := _map(file, shape)) is not None:
            return found
        from filelock import FileLock  # Slow to import.

        scratch = file.with_name("unfinished")
        try:
            file.parent.mkdir(exist_ok=True)
            with FileLock(file.with_name("lock")):
                if _map(file, shape) is None:
                    self._make_room(file.parent)
                    array = np.lib.format.open_memmap(scratch, "w+", kind, shape)
                    store.reserve(scratch)
                    fill(array)
                    array.flush()
                    del array
                    scratch.replace(file)
        except OSError as error:
            log.warning(
                "Cannot keep an index in %s (%s), so each search scans.", self.path, error.strerror
            )
            with suppress(OSError):
                scratch.unlink()
        return _map(file, shape)

    def _make_room(self, folder: Path) -> None:
        files = sorted(folder.glob("*.npy"), key=lambda file: -file.stat().st_mtime)
        for position, file in enumerate(files):
            if position >= _KEPT_FILES or not file.name.startswith(self.version):
                file.unlink()


def _map(file: Path, shape: tuple[int, ...]) -> Floats | None:
    try:
        array = np.asarray(np.load(file, mmap_mode="r"))
    except (OSError, ValueError, EOFError):
        return None
    return array if array.shape == shape else None


@lru_cache(4)
def _reopen(path: Path, version: str) -> Stored:
    stored = Stored.open(path)
    if stored.version != version:
        raise CrossrankError(f"{path} changed, or is another folder on a worker's machine.")
    return stored
