import os
import shutil
import subprocess
import sys
from typing import ClassVar

import attrs
import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

from crossrank.core import CrossrankError, ImageEncoder, TextEncoder, setting
from crossrank.core.importing import encoding, shelf
from crossrank.core.importing.joined import JoinedEncoder
from crossrank.registry import import_dataset, load_dataset


@attrs.frozen
class Shade(ImageEncoder, TextEncoder):
    """A flat photo's shade, which it also notes in ``seen``."""

    gain: int = setting(1, "Multiplies the shade.")
    seen: ClassVar[list] = []
    version: ClassVar[str] = "1"

    def fingerprint(self):
        return self.version

    def encode_images(self, photos):
        shades = [photo.getpixel((0, 0))[0] for photo in photos]
        self.seen.extend(shades)
        return {
            "image_vector": np.array([[self.gain * shade, 1.0] for shade in shades]),
            "regions": [np.full((1 + shade % 3, 4), float(shade)) for shade in shades],
        }

    def encode_texts(self, texts):
        self.seen.extend(texts)
        return np.array([[len(text), 1.0] for text in texts])


def paint(path, shade):
    path.parent.mkdir(exist_ok=True)
    Image.new("RGB", (8, 8), (shade, 0, 0)).save(path)


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "PART_ROWS", 7)
    for shade in range(20):
        paint(tmp_path / f"photos/{shade:02}.bmp", shade)
    return tmp_path / "photos"


@pytest.fixture
def update(photos):
    """Import into one folder, check against an import from nothing, and say what was encoded."""

    def run(source=photos, encoder=None, **options):
        options["encoder"] = encoder or Shade()
        Shade.seen.clear()
        stored = import_dataset(source, photos.parent / "d", **options)
        seen = sorted(Shade.seen)
        fresh = import_dataset(source, **options)
        for dataset in (stored, load_dataset(photos.parent / "d")):
            assert (dataset.table, dataset.views) == (fresh.table, fresh.views)
        assert not {"stamp", "digest"} & set(stored.table.column_names)
        assert not list(photos.parent.glob(".*"))
        return seen

    return run


def test_with_nothing_changed_no_photo_is_read_and_nothing_is_written(photos, update, monkeypatch):
    (photos / "broken.jpg").write_text("not a photo")
    assert update() == list(range(20))
    folder = photos.parent / "d"
    before = {file: file.stat().st_mtime_ns for file in [photos.parent, *folder.iterdir()]}
    opened, open_photo = [], encoding.open_photo
    monkeypatch.setattr(encoding, "digest", opened.append)
    monkeypatch.setattr(encoding, "open_photo", lambda p, r: opened.append(p) or open_photo(p, r))
    assert len(import_dataset(photos, folder, encoder=Shade())) == 20
    assert opened == [str(photos / "broken.jpg")]
    assert {file: file.stat().st_mtime_ns for file in before} == before


def test_any_changes_cost_only_the_new_pixels(photos, update):
    update()
    rng, shades = np.random.default_rng(0), iter(range(20, 256))
    for _ in range(12):
        files, new = sorted(photos.rglob("*.bmp")), []
        for file in rng.choice(files, rng.integers(0, 5), replace=False):
            other = photos / f"{rng.integers(3)}/{rng.integers(10**9)}.bmp"
            other.parent.mkdir(exist_ok=True)
            match rng.choice(["add", "edit", "move", "copy", "touch", "delete"]):
                case "add" | "edit" as change:
                    new.append(next(shades))
                    paint(other if change == "add" else file, new[-1])
                case "move":
                    file.rename(other)
                case "copy":
                    shutil.copy(file, other)
                case "touch":
                    file.touch()
                case "delete":
                    file.unlink()
        assert update() == new


def test_a_moved_folder_and_swapped_names_are_followed(photos, update):
    update()
    for old, new in [("01", "x"), ("02", "01"), ("x", "02")]:
        (photos / f"{old}.bmp").rename(photos / f"{new}.bmp")
    assert update() == []
    assert update(photos.rename(photos.with_name("moved"))) == []


@pytest.mark.skipif(sys.platform == "win32", reason="Python gives no change time there.")
def test_an_edit_that_keeps_size_and_date_is_noticed(photos, update):
    update()
    status = (photos / "03.bmp").stat()
    paint(photos / "03.bmp", 99)
    os.utime(photos / "03.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert update() == [99]


def test_a_mended_photo_joins_and_a_broken_one_leaves(photos, update):
    (photos / "late.bmp").write_text("still copying")
    update()
    paint(photos / "late.bmp", 77)
    assert update() == [77]
    (photos / "00.bmp").write_text("damaged")
    assert update() == []


def test_another_setting_or_fingerprint_encodes_everything(update, monkeypatch):
    update()
    assert len(update(encoder=Shade(gain=2))) == 20
    monkeypatch.setattr(Shade, "version", "2")
    assert len(update(encoder=Shade(gain=2))) == 20


def test_new_words_are_stored_and_only_new_captions_encoded(photos, update):
    def table(tag, caption):
        paths = [str(photos / "00.bmp"), str(photos / "01.bmp")]
        return pa.table({"path": paths, "tags": [tag, "sea"], "caption": [caption, "a sea"]})

    assert update(table("sky", "a sky")) == [0, 1]
    assert update(table("sun", "a sky")) == []
    assert update(table("sun", "a sky"), text_encoder=Shade()) == ["a sea", "a sky"]
    assert update(table("sun", "a sky"), text_encoder=Shade()) == []
    assert update(table("sun", "the sun"), text_encoder=Shade()) == ["the sun"]
    assert update(table("sun", "the sun")) == []


@pytest.mark.parametrize("file", ["index-*", "part-*"])
def test_damaged_vectors_are_never_kept(photos, update, file):
    update()
    damaged = next((photos.parent / "d").glob(file))
    data = bytearray(damaged.read_bytes())
    data[len(data) // 2] ^= 1
    damaged.write_bytes(data)
    assert len(update()) == 20


_KILLED = """
import os, sys
from crossrank.core.importing import shelf
from crossrank.registry import import_dataset
from tests.core.test_incremental import Shade

def put_then_die(self, encoded, put=shelf.Shelf.put):
    put(self, encoded)
    print(len(encoded), flush=True)
    os._exit(9)

shelf.JOURNAL_SECONDS, shelf.Shelf.put = 0, put_then_die
import_dataset(*sys.argv[1:], encoder=Shade())
"""


def test_a_killed_run_keeps_the_old_dataset_and_its_own_work(photos, update, pytestconfig):
    update()
    for shade in range(20, 40):
        paint(photos / f"{shade}.bmp", shade)
    command = [sys.executable, "-c", _KILLED, photos, photos.parent / "d"]
    killed = subprocess.run(command, capture_output=True, cwd=pytestconfig.rootpath, check=False)
    assert killed.returncode == 9, killed.stderr
    assert len(load_dataset(photos.parent / "d")) == 20
    assert update() == list(range(20 + int(killed.stdout), 40))


def test_an_interrupted_run_is_not_resumed_by_another_encoder(photos, update, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(shelf.Shelf, "take", lambda *_: 1 / 0)
        update(encoder=Shade(gain=2))
    assert list(photos.parent.glob(".d.*/journal/*/*.arrow"))
    assert len(update()) == 20


def test_a_mostly_missing_source_leaves_the_dataset_alone(photos, update):
    table = pa.table({"path": [str(path) for path in photos.iterdir()]})
    update(table)
    shutil.rmtree(photos)
    with pytest.raises(CrossrankError, match="20 of 20 are missing"):
        update(table)
    assert len(load_dataset(photos.parent / "d")) == 20


@attrs.frozen
class Halves(ImageEncoder):
    resolution: ClassVar[int] = 300

    def prepare(self, photo):
        return photo.resize((2, 1))

    def encode_images(self, photos):
        return {"regions": [np.asarray(photo, float)[0] for photo in photos]}


def test_joined_parts_weigh_the_same_and_name_their_text_columns():
    joined = JoinedEncoder((Halves(), Shade(gain=3)))
    encoded = joined.encode_images([joined.prepare(Image.new("RGB", (9, 9), (4, 3, 0)))])
    expected = [0.8, 0.6, 0, 0, 0, 0, *np.array([12, 1]) / np.hypot(12, 1)]
    np.testing.assert_allclose(encoded["image_vector"], [expected], atol=1e-6)
    np.testing.assert_array_equal(encoded["regions"], [[[4, 3, 0], [4, 3, 0]]])
    assert joined.text_part() == (Shade(gain=3), slice(6, 8))
    assert (joined.resolution, joined.vector_width()) == (300, 8)
    assert JoinedEncoder((Halves(), Halves())).text_part() is None
