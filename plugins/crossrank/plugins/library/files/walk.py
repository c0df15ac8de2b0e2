"""Which files in a folder are photos, and which sidecars belong to each. No file is opened."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import attrs

from crossrank.core import PHOTO_SUFFIXES, RAW_SUFFIXES, CrossrankError

_THUMBNAIL_FOLDER = re.compile(
    r"@eadir|@__thumb|@recycle|#recycle|#snapshot|\$recycle\.bin|__macosx|_?thumbs|_?thumbnails"
    r"|system volume information|.*\.(lrdata|cosessiondb)|captureone",
    re.IGNORECASE,
)
_SCRATCH = re.compile(r"\..+\.xmp\.[0-9a-f]{32}", re.IGNORECASE)
_PAIRS_WITH_RAW = PHOTO_SUFFIXES[:5]
_PHOTOS = frozenset(PHOTO_SUFFIXES + RAW_SUFFIXES)
# Other programs' notes on a photo, which have no sidecar of their own.
_NOTES = frozenset([".aae", ".acr", ".json", ".on1", ".txt"])


class PhotoFiles(NamedTuple):
    """One photo's files, relative to the folder. A stamp changes whenever its files do."""

    path: str
    stamp: str
    twins: tuple[str, ...]  # The RAW files of a RAW+JPEG pair.
    sidecars: tuple[str, ...]
    own_sidecar: str  # The one that may be written; it need not exist.
    others_stamp: str


@attrs.define
class Listing:
    photos: list[PhotoFiles] = attrs.Factory(list)
    problems: list[str] = attrs.Factory(list)
    # Scratch files that a killed writer left beside a sidecar.
    leftovers: list[str] = attrs.Factory(list)


def stamp(status: os.stat_result) -> str:
    # Metadata editors often restore the modification time, but cannot restore the change time.
    return f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"


def list_photos(folder: Path) -> Listing:
    """Every photo in and below a folder, by path. Hidden and thumbnail folders are skipped."""
    listing, waiting = Listing(), [""]
    while waiting:
        prefix = waiting.pop()
        try:
            with os.scandir(folder / prefix) as found:
                entries = list(found)
        except OSError as error:
            listing.problems.append(f"{prefix or folder}: {error.strerror}")
            continue
        stamps = {}
        for entry in entries:
            name = entry.name
            if name[0] == ".":
                listing.leftovers += [prefix + name] if _SCRATCH.fullmatch(name) else []
            # Bytes of a name that are not UTF-8 arrive as surrogates, which Arrow cannot hold.
            elif not name.isascii() and name.encode(errors="replace").decode() != name:
                listing.problems.append(f"{prefix + name!a}: its name is not valid UTF-8")
            elif entry.is_dir(follow_symlinks=False):
                waiting += [] if _THUMBNAIL_FOLDER.fullmatch(name) else [f"{prefix}{name}/"]
            else:
                try:
                    status = entry.stat()
                    if entry.is_file():
                        stamps[prefix + name] = stamp(status)
                except OSError as error:
                    listing.problems.append(f"{prefix + name}: {error.strerror}")
        listing.photos += _photos(stamps)
    if not listing.photos:
        cause = f" ({listing.problems[0]})" if listing.problems else ""
        raise CrossrankError(
            f"{folder} holds no photos{cause}. Photos are JPEG, HEIC, TIFF, PNG, WebP, BMP, GIF "
            "and RAW files outside hidden and thumbnail folders."
        )
    listing.photos.sort()
    listing.problems.sort()
    return listing


def _photos(stamps: dict[str, str]) -> Iterator[PhotoFiles]:
    """One folder's photos. ``a.jpg.xmp`` is one file's sidecar; ``a.xmp`` may be several's."""
    stems: dict[str, list[str]] = defaultdict(list)
    sidecars: dict[str, str] = {}
    for path in stamps:
        stem, dot, suffix = path.rpartition(".")
        suffix = dot + suffix.lower()
        if suffix == ".xmp":
            sidecars[stem] = path
        elif dot and suffix not in _NOTES:
            stems[stem].append(path)
    found: tuple[str, ...]
    for stem, paths in stems.items():
        if len(paths) == 1 and stem not in sidecars:  # Nearly every photo, so it has a short way.
            (path,) = paths
            if path[len(stem) :].lower() in _PHOTOS:
                own = sidecars.get(path)
                found, others = ((own,), f"{own}:{stamps[own]}") if own else ((), "")
                yield PhotoFiles(path, stamps[path], (), found, own or f"{path}.xmp", others)
            continue
        photos = sorted(path for path in paths if path[len(stem) :].lower() in _PHOTOS)
        raws = [path for path in photos if path.lower().endswith(RAW_SUFFIXES)]
        pair = raws and [p for s in _PAIRS_WITH_RAW for p in photos if p.lower().endswith(s)][:1]
        shot = pair + raws
        short = None if stem in stamps else sidecars.get(stem)
        for path, *twins in [[p] for p in photos if p not in shot] + ([shot] if shot else []):
            found = tuple(sidecars[name] for name in (path, *twins) if name in sidecars)
            if short and (not raws or path in shot):
                found += (short,)
            own = sidecars.get(path) or (short if short and len(paths) == 1 else f"{path}.xmp")
            others = " ".join([f"{name}:{stamps[name]}" for name in (*twins, *found)])
            yield PhotoFiles(path, stamps[path], tuple(twins), found, own, others)
