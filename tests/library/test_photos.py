import io
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from crossrank.core import CrossrankError, open_photo
from crossrank.registry import import_dataset
from tests.library.support import xmp


def halves(mode="RGB"):
    """Dark on the left, and mid-grey on the right."""
    pixels = np.zeros((48, 64), np.uint8)
    pixels[:, 32:] = 128
    if mode == "I;16":
        return Image.fromarray(pixels.astype(np.uint16) * 257)
    return Image.fromarray(pixels / np.float32(255) if mode == "F" else pixels).convert(mode)


def sides(photo):
    pixels = np.asarray(photo, float)
    return [pixels[:, :16].mean(), pixels[:, -16:].mean()]


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[("a.jpg", mode) for mode in ("RGB", "L", "CMYK")],
        *[("a.png", mode) for mode in ("RGBA", "LA", "I;16")],
        *[("a.tif", mode) for mode in ("CMYK", "I;16", "F")],
        *[(name, "RGB") for name in ("a.webp", "a.heic", "a.bmp")],
        ("a.gif", "L"),
    ],
)
def test_every_format_and_mode_gives_the_same_picture(tmp_path, name, mode):
    halves(mode).save(tmp_path / name)
    photo = open_photo(str(tmp_path / name), 64)
    assert (photo.mode, photo.size) == ("RGB", (64, 48))
    assert sides(photo) == pytest.approx([0, 128], abs=4)


def test_transparency_is_white(tmp_path):
    Image.new("RGBA", (8, 8), (255, 0, 0, 0)).save(tmp_path / "a.png")
    assert open_photo(str(tmp_path / "a.png"), 8).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif", "a.heic"])
def test_photos_are_turned_upright_once(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    halves().rotate(90, expand=True).save(tmp_path / name, exif=exif.tobytes())
    assert sides(open_photo(str(tmp_path / name), 64)) == pytest.approx([0, 128], abs=4)


def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    Image.new("1", (8, 8)).save(file := io.BytesIO(), "PNG")
    for side in (18_000, 100_000):
        header = b"IHDR" + struct.pack(">II", side, side) + file.getvalue()[24:29]
        data = file.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header))
        (tmp_path / "a.png").write_bytes(data + file.getvalue()[33:])
        with pytest.raises(CrossrankError, match="over the limit of 300 megapixels"):
            open_photo(str(tmp_path / "a.png"), 64)


def dng(preview, packet, orientation=1):
    """A DNG file: a JPEG preview in its first directory, and black sensor data in a second."""
    preview.save(jpeg := io.BytesIO(), "JPEG")
    blobs = [jpeg.getvalue(), packet, bytes(2 * 96 * 96), struct.pack("<3H", 8, 8, 8)]
    at = (1024 + np.cumsum([0, *map(len, blobs)])).tolist()

    def directory(fields):
        rows = [struct.pack("<HHII", tag, *fields[tag]) for tag in sorted(fields)]
        return (struct.pack("<H", len(rows)) + b"".join(rows)).ljust(500, b"\0")

    def short(fields):
        return {tag: (3, 1, value) for tag, value in fields.items()}

    first = short(
        {256: preview.width, 257: preview.height, 259: 7, 262: 6, 274: orientation, 277: 3}
    )
    first |= {254: (4, 1, 1), 258: (3, 3, at[3]), 273: (4, 1, at[0]), 279: (4, 1, len(blobs[0]))}
    first |= {271: (2, 4, 0x636241), 272: (2, 2, 0x58), 330: (4, 1, 508)}
    first |= {700: (1, len(packet), at[1]), 50706: (1, 4, 0x401)}
    second = short({256: 96, 257: 96, 258: 16, 259: 1, 262: 32803, 277: 1, 278: 96})
    second |= {254: (4, 1, 0), 273: (4, 1, at[2]), 279: (4, 1, len(blobs[2]))}
    second |= {33421: (3, 2, 0x20002), 33422: (1, 4, 0x02010100)}
    head = b"II*\0" + struct.pack("<I", 8) + directory(first) + directory(second)
    return head.ljust(1024, b"\0") + b"".join(blobs)


def test_raw_is_read_through_its_preview_and_a_pair_is_one_photo(tmp_path):
    (tmp_path / "alone.dng").write_bytes(dng(halves().rotate(90, expand=True), xmp(["raw"]), 6))
    (tmp_path / "pair.DNG").write_bytes(dng(halves(), xmp(["from raw"])))
    halves().save(tmp_path / "pair.JPG", xmp=xmp(["from jpeg"]))
    (tmp_path / "pair.xmp").write_bytes(xmp(["from sidecar"]))
    assert sides(open_photo(str(tmp_path / "alone.dng"), 64)) == pytest.approx([0, 128], abs=4)
    assert import_dataset(tmp_path, encoder="grid").table.select(["id", "tags"]).to_pylist() == [
        {"id": "alone.dng", "tags": ["raw"]},
        {"id": "pair.JPG", "tags": ["from jpeg", "from raw", "from sidecar"]},
    ]


def test_raw_without_its_extra_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    (tmp_path / "a.dng").write_bytes(dng(halves(), xmp([])))
    with pytest.raises(CrossrankError, match=r'pip install "\.\[raw\]"'):
        open_photo(str(tmp_path / "a.dng"), 64)
