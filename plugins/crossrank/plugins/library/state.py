"""The folder that holds a library's state, and the settings that it remembers."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from logging import getLogger
from pathlib import Path
from typing import Any

import attrs
from attrs.validators import deep_iterable, instance_of, optional
from platformdirs import user_data_path

from crossrank.core import CrossrankError, replacing

log = getLogger("crossrank")

FORMAT = 1
INSIDE = ".crossrank"
_MANIFEST = "library.json"


@attrs.frozen
class Options:
    """What ``tag`` was last told. ``labels`` is relative to the photo folder if it lies in it."""

    encoder: str | None = attrs.field(default=None, validator=optional(instance_of(str)))
    precision: float = attrs.field(default=0.8, validator=instance_of(int | float))
    labels: str | None = attrs.field(default=None, validator=optional(instance_of(str)))
    ignore: list[str] = attrs.field(
        factory=list, validator=deep_iterable(instance_of(str), instance_of(list))
    )

    def __attrs_post_init__(self) -> None:
        if not 0 < self.precision < 1:
            raise CrossrankError(
                f"precision must lie between 0 and 1, as 0.8 does, not {self.precision}."
            )


@attrs.frozen
class StateFolder:
    path: Path
    photos: Path

    @classmethod
    def locate(cls, photos: Path, given: Path | None) -> "StateFolder":
        """Inside the photo folder, so that it moves with it; or else in the user's data folder."""
        if given is not None:
            return cls(given.resolve(), photos)
        name = blake2b(os.fsencode(photos), digest_size=8).hexdigest()
        inside, outside = photos / INSIDE, user_data_path("crossrank") / "libraries" / name
        if not outside.exists():
            if os.access(inside if inside.exists() else photos, os.W_OK):
                return cls(inside, photos)
            _adopt(outside, photos)
        return cls(outside, photos)

    def options(self) -> Options:
        """The remembered options. A folder that is not ours, or that is too new, is refused."""
        manifest = self.path / _MANIFEST
        if not manifest.exists():
            ours = {"lock", f".{_MANIFEST}"}
            if self.path.exists() and (
                not self.path.is_dir()
                or any(not {entry.name, entry.stem} & ours for entry in self.path.iterdir())
            ):
                raise CrossrankError(
                    f"{self.path} has no {_MANIFEST}, so it is not a crossrank library state, and "
                    "was left alone. Give --state a new or empty folder."
                )
            return Options()
        try:
            stored = json.loads(manifest.read_bytes())
            if stored:
                check_format(self.path, stored["format"])
            return Options(**stored.get("options", {}))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise CrossrankError(
                f"{manifest} is damaged. It holds only the options of 'crossrank tag': replace "
                "its text with {} and give them again. Your decisions are kept."
            ) from None

    def remember(self, options: Options, sample: list[str]) -> None:
        """``sample`` has a few photos' paths, by which a read-only folder is known once moved."""
        manifest = {
            "crossrank": "library",
            "format": FORMAT,
            "options": attrs.asdict(options),
            "folder": os.path.relpath(self.photos, self.path) if self._inside else str(self.photos),
            "sample": {path: (self.photos / path).stat().st_size for path in sample},
        }
        with replacing(self.path / _MANIFEST) as scratch:
            scratch.write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")

    @property
    def _inside(self) -> bool:
        return self.path.is_relative_to(self.photos)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One process at a time changes the index or the sidecars; the others wait."""
        from filelock import FileLock, Timeout  # Slow to import, and unused if nothing changed.

        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / "lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info("Waiting for another crossrank process that is changing %s.", self.path)
            lock.acquire()
        try:
            if not (self.path / _MANIFEST).exists():
                self.remember(Options(), [])
            for leftover in self.path.glob(".index.npz.*"):
                leftover.unlink()
            yield
        finally:
            lock.release()


def check_format(path: Path, found: int) -> None:
    if found > FORMAT:
        raise CrossrankError(
            f"{path} has format {found}; this crossrank reads up to {FORMAT}. Upgrade crossrank."
        )


def _adopt(outside: Path, photos: Path) -> None:
    """Start a read-only folder's state from the one that it had before it moved, or holds."""
    for manifest in sorted(outside.parent.glob(f"*/{_MANIFEST}")):
        try:
            stored: dict[str, Any] = json.loads(manifest.read_bytes())
            sizes = {path: (photos / path).stat().st_size for path in stored["sample"]}
            moved = sizes and sizes == stored["sample"] and not Path(stored["folder"]).exists()
        except (OSError, ValueError, KeyError, TypeError):
            continue
        if moved:
            manifest.parent.rename(outside)
            return
    if (photos / INSIDE).is_dir():
        staged = outside.with_suffix(".copying")
        shutil.rmtree(staged, ignore_errors=True)
        for file in (photos / INSIDE).rglob("*"):
            if file.is_file():  # Not copytree, which would copy the read-only modes too.
                target = staged / file.relative_to(photos / INSIDE)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
        if staged.exists():
            staged.rename(outside)
