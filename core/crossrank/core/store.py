"""The folders that hold datasets and models: a manifest and the files that it lists.

Files are written to a staging folder beside the target. A new target appears by one rename; an
existing one changes by one replacement of its manifest. Either the old or the new state opens.
"""

import json
import os
import re
import shutil
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import attrs

from crossrank.core.errors import CrossrankError

T = TypeVar("T")

FORMAT = 1
MANIFEST = "manifest.json"
_OUR_FILE = re.compile(r"(part|arrays|index)-[0-9a-f]{32}\.(arrow|npz)")
# Larger stores are checked by size alone when opened, since they are mapped and not read.
_CHECKSUM_BYTES = 256 << 20


def stored_kind(path: Path) -> str | None:
    """``dataset`` or ``model``; None if the path is not ours."""
    try:
        return str(json.loads((path / MANIFEST).read_bytes())["crossrank"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def read_manifest(path: Path, kind: str) -> dict[str, Any]:
    """The manifest of a ``kind`` folder, once the files that it lists are found whole."""
    found = stored_kind(path)
    if found != kind:
        making = "crossrank import" if kind == "dataset" else "crossrank fit"
        what = (
            f"is a {found}, not a {kind}" if found
            else "does not exist" if not path.exists()
            else f"has a damaged or foreign {MANIFEST}" if (path / MANIFEST).exists()
            else f"is not a {kind}"
        )  # fmt: skip
        raise CrossrankError(f"{path} {what}. A {kind} is the folder that '{making}' writes.")
    manifest: dict[str, Any] = json.loads((path / MANIFEST).read_bytes())
    if isinstance(manifest.get("format"), int) and manifest["format"] > FORMAT:
        raise CrossrankError(
            f"{path} has format {manifest['format']}; this crossrank reads up to {FORMAT}. "
            "Upgrade crossrank."
        )
    if manifest.pop("crc32", None) != _manifest_checksum(manifest):
        raise CrossrankError(f"{path} is damaged: its {MANIFEST} was altered.")
    files = manifest["files"]
    small = sum(file["bytes"] for file in files) <= _CHECKSUM_BYTES
    for file in files:
        stored = path / file["name"]
        if not (
            _OUR_FILE.fullmatch(file["name"])
            and stored.is_file()
            and stored.stat().st_size == file["bytes"]
            and (not small or _checksum(stored) == file["crc32"])
        ):
            raise CrossrankError(
                f"{path} is damaged: {file['name']} is missing, truncated or altered."
            )
    return manifest


def read_index(path: Path) -> tuple[dict[str, Any], Path] | None:
    """A store's manifest and index file. An index only saves work, so a damaged one is none."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        manifest = json.loads((path / MANIFEST).read_bytes())
        name = manifest["index"]["name"]
        if _OUR_FILE.fullmatch(name) and _listing(path / name) == manifest["index"]:
            return manifest, path / name
    return None


def reading(path: Path, kind: str, load: Callable[[dict[str, Any]], T]) -> T:
    """``load`` of the checked manifest; tried again if a writer replaced it meanwhile."""
    while True:
        before = _manifest_bytes(path)
        try:
            return load(read_manifest(path, kind))
        except (CrossrankError, OSError):
            if _manifest_bytes(path) == before:
                raise


def _manifest_bytes(path: Path) -> bytes | None:
    try:
        return (path / MANIFEST).read_bytes()
    except OSError:
        return None


def check_target(path: Path, kind: str) -> None:
    """Refuse a path that holds anything but an earlier ``kind`` or nothing."""
    vacant = not path.exists() or (path.is_dir() and not any(path.iterdir()))
    if not vacant and stored_kind(path) != kind:
        raise CrossrankError(
            f"{path} exists and is not a crossrank {kind}, so it was left alone. "
            "Choose another output path."
        )


@attrs.define
class Staging:
    """Where a store's files are written until all are whole.

    Files in the ``journal`` folder outlast a failed or killed write, for the next one to use.
    """

    folder: Path
    journal: Path
    manifest: dict[str, Any] = attrs.Factory(dict)
    files: list[Path] = attrs.Factory(list)
    index: Path | None = None

    def new_index(self) -> Path:
        """A file for the writer's own bookkeeping, which readers never need."""
        self.index = self.folder / f"index-{uuid.uuid4().hex}.arrow"
        return self.index

    def new_file(self, stem: str, suffix: str) -> Path:
        self.files.append(self.folder / f"{stem}-{uuid.uuid4().hex}{suffix}")
        return self.files[-1]


@contextmanager
def writing(path: Path, kind: str) -> Iterator[Staging]:
    """Stage a store, and put it at ``path`` if the block ends without an error."""
    from filelock import FileLock, Timeout  # Slow to import, and unused by readers.

    check_target(path, kind)
    target = path.resolve()
    work = target.with_name(f".{target.name}.crossrank-staging")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        work.mkdir(exist_ok=True)
        lock = FileLock(work / "lock").acquire(blocking=False)
    except (Timeout, FileNotFoundError, FileExistsError):  # Or it has just cleared up.
        raise CrossrankError(f"Another process is writing {path}. Wait for it to end.") from None
    with lock:
        staging = Staging(work / "new", work / "journal")
        try:
            shutil.rmtree(staging.folder, ignore_errors=True)
            staging.folder.mkdir()
            yield staging
            check_target(path, kind)
            _commit(staging, target, kind)
            shutil.rmtree(staging.journal, ignore_errors=True)
        finally:
            # Once the lock is unlinked another writer may start, so that comes last.
            shutil.rmtree(staging.folder, ignore_errors=True)
            with suppress(OSError):
                (work / "lock").unlink()
                work.rmdir()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the place of ``path`` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield scratch
        _flush(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _commit(staging: Staging, target: Path, kind: str) -> None:
    files = [_listing(file) for file in staging.files]
    manifest = {"crossrank": kind, "format": FORMAT, **staging.manifest, "files": files}
    if staging.index:
        manifest["index"] = _listing(staging.index)
    manifest["crc32"] = _manifest_checksum(manifest)
    (staging.folder / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    written = [*staging.files, *filter(None, [staging.index]), staging.folder / MANIFEST]
    for file in written:
        _flush(file)
    if not target.exists():
        staging.folder.rename(target)
        return
    for file in written:
        file.replace(target / file.name)
    current = {file.name for file in written}
    for file in target.iterdir():
        if _OUR_FILE.fullmatch(file.name) and file.name not in current:
            # Windows keeps a file that is still mapped; the next write removes it.
            with suppress(PermissionError):
                file.unlink()


def _listing(file: Path) -> dict[str, Any]:
    return {"name": file.name, "bytes": file.stat().st_size, "crc32": _checksum(file)}


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def _manifest_checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


def reserve(path: Path) -> None:
    """Claim a mapped file's disk space now: running out later would kill the process."""
    if sys.platform == "linux":
        with path.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
