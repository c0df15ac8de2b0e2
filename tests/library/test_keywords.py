import io
import os
import struct

import pytest
from PIL import Image

from crossrank.plugins.library.files.keywords import read_record
from crossrank.plugins.library.files.record import Record
from crossrank.plugins.library.files.walk import list_photos
from crossrank.plugins.library.files.xmp import MAX_SIDECAR_BYTES
from crossrank.plugins.library.labels import shoots
from crossrank.registry import import_dataset
from tests.library.support import exiftool, xmp

TYPED = ["two words", "snake_case", "007", "NA", "東京", "Výlet", "a;b, c", "<b>&"]


def jpeg(path, packet=b"", iptc=(), windows=None):
    exif = Image.Exif()
    if windows:
        exif[0x9C9E] = windows.encode("utf-16-le") + b"\0\0"
    Image.new("RGB", (16, 16)).save(file := io.BytesIO(), "JPEG", xmp=packet, exif=exif)
    fields = b"".join(b"\x1c\x02\x19" + struct.pack(">H", len(word)) + word for word in iptc)
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(fields)) + fields
    segment = b"\xff\xed" + struct.pack(">H", len(block) + 2) + block if iptc else b""
    path.write_bytes(file.getvalue()[:2] + segment + file.getvalue()[2:])


def record(folder):
    (photo,) = list_photos(folder).photos
    return read_record(folder, photo)


def test_import_takes_the_union_of_every_source_as_typed(tmp_path):
    jpeg(tmp_path / "a.jpg", xmp(TYPED), [b"iptc", b"007"], "windows;two words")
    (tmp_path / "a.jpg.xmp").write_bytes(xmp(["long", "TWO WORDS"]))
    (tmp_path / "a.XMP").write_bytes(xmp(["short"]).decode().encode("utf-16"))
    jpeg(tmp_path / "bare.jpg")
    tagged, bare = import_dataset(tmp_path, encoder="grid").table["tags"].to_pylist()
    assert sorted(tagged) == sorted([*TYPED, "iptc", "windows", "long", "short"])
    assert bare is None


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
def test_what_exiftool_embeds_is_read(tmp_path, suffix, needs_exiftool):
    Image.new("RGB", (16, 16)).save(photo := tmp_path / f"a.{suffix}")
    iptc = ["-IPTC:Keywords=old"] if suffix in ("jpg", "tif") else []
    tags = ["-XMP:Subject=Výlet", "-XPKeywords=win", "-DateTimeOriginal=1970:01:02 00:00:00"]
    exiftool("-overwrite_original", *tags, *iptc, photo)
    found = record(tmp_path)
    assert set(found.keywords) == {"Výlet", "win", *(["old"] if iptc else [])}
    assert found.taken == 86400


@pytest.mark.parametrize(
    ("word", "twin"),
    [
        ("Výlet", "Výlet".encode()),
        ("Výlet", "Výlet".encode().decode("latin-1").encode()),
        ("Łódź", "Łódź".encode("cp1250")),
        ("Köln", "Köln".encode("mac-roman")),
        ("Москва", b"??????"),
        ("long " * 15 + "end", (b"long " * 15)[:64]),
        ("é" * 40, ("é" * 40).encode()[:63]),
    ],
)
def test_xmp_beats_a_garbled_iptc_twin(tmp_path, word, twin):
    jpeg(tmp_path / "a.jpg", xmp([word]), [twin, "東京".encode()])
    assert record(tmp_path).keywords == [word, "東京"]


def test_iptc_alone_is_utf8_or_else_windows_latin(tmp_path):
    jpeg(tmp_path / "a.jpg", iptc=["Spaß".encode("cp1252"), "Výlet".encode(), b"why?"])
    assert record(tmp_path).keywords == ["Spaß", "Výlet", "why?"]


def test_hierarchies_give_their_last_steps_and_darktable_gives_nothing(tmp_path):
    jpeg(tmp_path / "a.jpg", windows="AC/DC,raw")
    packet = xmp(
        ["AC/DC", "darktable", "format", "cr2", "raw", "darktable|exported"],
        ["Animals|Cats|tiger", "darktable|format|cr2", "darktable|format|raw", "Food|raw"],
        ["Bands/AC/DC", "Places/Rome"],
    )
    (tmp_path / "a.jpg.xmp").write_bytes(packet)
    found = record(tmp_path)
    assert set(found.keywords) == {"AC/DC", "raw", "tiger", "Rome"}
    assert ["Bands", "AC/DC"] in found.branches


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (xmp(["a"])[:200], "damaged"),
        (b"", "damaged"),
        (b"<html/>", "not XMP"),
        (b" " * (MAX_SIDECAR_BYTES + 1), "limit of 16 MB"),
    ],
    ids=["cut", "empty", "html", "huge"],
)
def test_a_bad_sidecar_is_named_and_the_photo_still_counts(tmp_path, data, cause):
    jpeg(tmp_path / "a.jpg", xmp(["inside"]))
    (tmp_path / "a.xmp").write_bytes(data)
    found = record(tmp_path)
    assert found.keywords == ["inside"]
    assert "a.xmp" in found.problems[0] and cause in found.problems[0]


def test_entities_are_never_expanded(tmp_path):
    jpeg(tmp_path / "a.jpg")
    (tmp_path / "private.txt").write_text("private")
    declared = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    packet = xmp(["WORD"]).replace(b"<x:xmpmeta", declared.encode() + b"<x:xmpmeta")
    (tmp_path / "a.xmp").write_bytes(packet.replace(b"WORD", b"&e;"))
    found = record(tmp_path)
    assert not found.keywords and "document type" in found.problems[0]


def test_sidecars_belong_to_the_right_photos(tmp_path):
    names = "a.jpg a.xmp  b.jpg b.png b.xmp  c.jpg c.cr2 c.tif c.xmp c.cr2.xmp  d.jpg d.mov d.xmp"
    for name in names.split():
        (tmp_path / name).touch()
    assert {p.path: (p.sidecars, p.own_sidecar) for p in list_photos(tmp_path).photos} == {
        "a.jpg": (("a.xmp",), "a.xmp"),
        "b.jpg": (("b.xmp",), "b.jpg.xmp"),
        "b.png": (("b.xmp",), "b.png.xmp"),
        "c.jpg": (("c.cr2.xmp", "c.xmp"), "c.jpg.xmp"),
        "c.tif": ((), "c.tif.xmp"),
        "d.jpg": (("d.xmp",), "d.jpg.xmp"),
    }


def test_hidden_and_thumbnail_folders_links_and_pipes_are_skipped(tmp_path):
    for name in ("2024", ".git", "@eaDir", "Thumbnails", "My Previews.lrdata"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.jpg").touch()
    (tmp_path / "2024/loop").symlink_to(tmp_path)
    (tmp_path / "dead.jpg").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.jpg")
    listing = list_photos(tmp_path)
    assert [photo.path for photo in listing.photos] == ["2024/a.jpg"]
    assert listing.problems == ["dead.jpg: No such file or directory"]


def test_shoots_are_by_folder_and_time_where_there_are_enough():
    times = [day * 86400 + minute * 60 for day in range(5) for minute in (0, 90)]
    paths = [f"{folder}/{time}.jpg" for folder in "ab" for time in times] + ["a/undated.jpg"]
    records = [Record(taken=time) for time in times * 2] + [Record()]
    groups = shoots(paths, records, [True] * 21)
    assert groups == [paths[row - row % 2] for row in range(20)] + [None]
    assert shoots(paths, records, [True] * 10 + [False] * 11) == [None] * 21
