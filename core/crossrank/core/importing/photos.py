"""A photo file as upright 8-bit RGB."""

from PIL import Image, ImageOps, UnidentifiedImageError

from crossrank.core.errors import CrossrankError


def open_photo(path: str, resolution: int) -> Image.Image:
    """Decode a photo; a JPEG at the smallest scale whose sides still reach ``resolution``."""
    try:
        with Image.open(path) as photo:
            photo.draft("RGB", (resolution, resolution))
            ImageOps.exif_transpose(photo, in_place=True)
            return _rgb(photo)
    except FileNotFoundError:
        raise CrossrankError("no such file") from None
    except UnidentifiedImageError:
        raise CrossrankError("not a photo in a known format") from None
    except Exception as error:  # Pillow's decoders raise many kinds on damaged files.
        raise CrossrankError(f"cannot be decoded ({error})") from None


def _rgb(photo: Image.Image) -> Image.Image:
    if photo.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit grey to white.
        return photo.convert("I").point(lambda value: value / 257).convert("RGB")
    if photo.has_transparency_data:
        paper = Image.new("RGBA", photo.size, "white")
        return Image.alpha_composite(paper, photo.convert("RGBA")).convert("RGB")
    return photo if photo.mode == "RGB" else photo.convert("RGB")
