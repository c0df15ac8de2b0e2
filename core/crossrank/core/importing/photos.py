"""A photo file as upright 8-bit RGB."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from crossrank.core.errors import CrossrankError
from crossrank.core.importing.suffixes import RAW_SUFFIXES

# Pillow's own limit would refuse a 200-megapixel phone photo.
MAX_PIXELS = Image.MAX_IMAGE_PIXELS = 300_000_000
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
register_heif_opener()

# Named, since Pillow would also hand PostScript in a file called .jpg to Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "BMP", "GIF", "JPEG2000", "PPM")
_ORIENTATION_OF_FLIP = {3: 3, 5: 8, 6: 6}


def open_photo(path: str, resolution: int) -> Image.Image:
    """Decode a photo; a JPEG at the smallest scale whose sides still reach ``resolution``."""
    with photo_file(path) as photo:
        photo.draft("RGB", (resolution, resolution))
        ImageOps.exif_transpose(photo, in_place=True)
        return _rgb(photo)


@contextmanager
def photo_file(path: str) -> Iterator[Image.Image]:
    """The file, not yet decoded or turned upright. A RAW file gives its embedded preview.

    Any failure within the block becomes a ``CrossrankError`` with the cause but not the path.
    """
    try:
        raw = path.lower().endswith(RAW_SUFFIXES)
        with _preview(path) if raw else Image.open(path, formats=_FORMATS) as photo:
            if photo.width * photo.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield photo
    except CrossrankError:
        raise
    except FileNotFoundError:
        raise CrossrankError("no such file") from None
    except UnidentifiedImageError:
        raise CrossrankError("not a photo in a known format") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise CrossrankError(f"over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Exception as error:  # Decoders raise many kinds on damaged files.
        raise CrossrankError(f"cannot be decoded ({error})") from None


def _preview(path: str) -> Image.Image:
    try:
        from rawpy import imread  # type: ignore[attr-defined,unused-ignore]
    except ImportError:
        raise CrossrankError(
            'RAW files need an extra: run pip install ".[raw]" in the crossrank checkout'
        ) from None
    with open(path, "rb") as file, imread(file) as raw:  # noqa: PTH123
        data, flip = raw.extract_thumb().data, raw.sizes.flip
    preview = (
        Image.open(io.BytesIO(data), formats=["JPEG"])
        if isinstance(data, bytes)
        else Image.fromarray(data)
    )
    preview.getexif().setdefault(ExifTags.Base.Orientation, _ORIENTATION_OF_FLIP.get(flip, 1))
    return preview


def _rgb(photo: Image.Image) -> Image.Image:
    # Pillow's own conversion clips 16-bit grey to white, and floats from 0 to 1 to black.
    if photo.mode.startswith("I"):
        return photo.convert("I").point(lambda value: value / 257).convert("RGB")
    if photo.mode == "F":
        return photo.point(lambda value: value * 255).convert("RGB")
    if photo.has_transparency_data:
        paper = Image.new("RGBA", photo.size, "white")
        return Image.alpha_composite(paper, photo.convert("RGBA")).convert("RGB")
    return photo if photo.mode == "RGB" else photo.convert("RGB")
