"""Photos as small JPEGs with no metadata. The grid's are kept on disk."""

import io
from contextlib import suppress
from hashlib import sha256

from crossrank.core import CrossrankError, open_photo, replacing
from crossrank.plugins.library.files.walk import stamp
from crossrank.plugins.library.library import Library

GRID, LARGE = 400, 1600


def version(library: Library, path: str) -> str:
    """Changes when the photo's file does."""
    try:
        seen = stamp((library.folder / path).stat())
    except OSError as error:
        raise CrossrankError(f"{path}: {error.strerror}.") from None
    return sha256(f"{path}\0{seen}".encode()).hexdigest()[:32]


def thumbnail(library: Library, path: str, side: int) -> bytes:
    # Hidden, so that a state folder among the photos is not indexed as more of them.
    kept = library.state.path / ".thumbnails" / f"{version(library, path)}.jpg"
    if side == GRID and kept.exists():
        return kept.read_bytes()
    try:
        photo = open_photo(str(library.folder / path), side * 2 // 3)
    except CrossrankError as error:
        raise CrossrankError(f"{path}: {error}.") from None
    photo.thumbnail((side, side))
    photo.info.clear()
    photo.save(data := io.BytesIO(), "JPEG", quality=85)
    if side == GRID:
        with suppress(OSError), replacing(kept) as scratch:  # A full disk costs only time.
            scratch.write_bytes(data.getvalue())
    return data.getvalue()
