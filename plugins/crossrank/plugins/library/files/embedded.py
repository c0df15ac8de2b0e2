"""The keywords and capture time inside a photo file."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import attrs
from PIL import ExifTags, Image, IptcImagePlugin

from crossrank.core import RAW_SUFFIXES, photo_file

_IPTC_KEYWORDS = (2, 25)
_TIFF_HEADERS = (b"II*\0", b"MM\0*")


@attrs.frozen
class Embedded:
    xmp: bytes = b""
    iptc: list[bytes] = attrs.Factory(list)
    windows: str = ""
    taken: float | None = None


def read_embedded(path: Path) -> Embedded:
    """Most RAW formats are TIFF files, whose first directory is read with no RAW decoder."""
    if path.suffix.lower() in RAW_SUFFIXES:
        with path.open("rb") as file, suppress(Exception):  # The preview is left to try.
            if file.read(4) in _TIFF_HEADERS:
                exif = Image.Exif()
                file.seek(0)
                exif.load_from_fp(file)
                return Embedded(_bytes(exif.get(ExifTags.Base.XMLPacket)), [], *_from_exif(exif))
    with photo_file(str(path)) as photo:
        if photo.format == "PNG":
            photo.load()  # Its text may follow its pixels.
        windows, taken, keywords = "", None, []
        # Pillow raises many kinds on a damaged block, which costs only what that block held.
        with suppress(Exception):
            windows, taken = _from_exif(photo.getexif())
        with suppress(Exception):
            found = (IptcImagePlugin.getiptcinfo(photo) or {}).get(_IPTC_KEYWORDS)  # type: ignore[arg-type]
            keywords = list(filter(None, found if isinstance(found, list) else [found]))
        return Embedded(_bytes(photo.info.get("xmp")), keywords, windows, taken)


def _from_exif(exif: Image.Exif) -> tuple[str, float | None]:
    windows = _bytes(exif.get(ExifTags.Base.XPKeywords)).decode("utf-16-le", "ignore")
    written = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        year, month, day, hour, minute = map(int, re.findall(r"\d+", str(written))[:5])
        return windows, datetime(year, month, day, hour, minute, tzinfo=UTC).timestamp()
    except (ValueError, OverflowError):
        return windows, None


def _bytes(value: bytes | str | tuple[int, ...] | None) -> bytes:
    return value.encode() if isinstance(value, str) else bytes(value or b"")
