import numpy as np
import pytest
from PIL import Image

from crossrank.plugins.encoders.grid import Grid, describe, to_lab
from crossrank.registry import import_dataset

PIXELS = np.random.default_rng(0).integers(256, size=(128, 192, 3), dtype=np.uint8)


def test_lab_of_known_colours():
    colours = np.array([[255, 255, 255], [0, 0, 0], [255, 0, 0], [0, 0, 255], [5, 5, 5]], np.uint8)
    expected = [[100, 0, 0], [0, 0, 0], [53.24, 80.09, 67.2], [32.3, 79.19, -107.86], [1.37, 0, 0]]
    np.testing.assert_allclose(to_lab(colours).T, expected, atol=0.05)


def test_an_inner_cell_against_plain_sums():
    lab = to_lab(PIXELS).astype(float)
    cell, light = lab[:, 32:64, 64:96], lab[0]
    expected = [*cell.mean(axis=(1, 2)), *np.log1p(cell.std(axis=(1, 2)))]
    for size in (32, 16, 8):
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            steps = [
                abs(light[y, x] - light[y - down, x - across]) ** 0.5
                for y in range(size, 2 * size)
                for x in range(2 * size, 3 * size)
            ]
            expected.append(np.log1p(np.mean(steps) ** 2))
        light = light.reshape(len(light) // 2, 2, -1, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(describe(PIXELS[None])[1][0, 8], expected, atol=1e-3)


def test_a_photo_does_not_depend_on_its_batch():
    photos = [Image.fromarray(p) for p in (PIXELS, PIXELS.transpose(1, 0, 2), PIXELS[::-1] // 2)]
    together = Grid().encode_images(photos)
    for position, photo in enumerate(photos):
        for view, alone in Grid().encode_images([photo]).items():
            np.testing.assert_allclose(together[view][position], alone[0], atol=1e-4)


@pytest.mark.parametrize(
    ("orientation", "stored"),
    [
        (2, Image.Transpose.FLIP_LEFT_RIGHT),
        (3, Image.Transpose.ROTATE_180),
        (4, Image.Transpose.FLIP_TOP_BOTTOM),
        (5, Image.Transpose.TRANSPOSE),
        (6, Image.Transpose.ROTATE_90),
        (7, Image.Transpose.TRANSVERSE),
        (8, Image.Transpose.ROTATE_270),
    ],
)
def test_exif_rotation_is_honoured(tmp_path, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    Image.fromarray(PIXELS).transpose(stored).save(tmp_path / "b.png", exif=exif)
    upright, turned = import_dataset(tmp_path, encoder="grid").images.regions.values.reshape(2, -1)
    np.testing.assert_allclose(turned, upright, atol=1e-4)


def test_any_mode_and_size_of_one_grey_is_alike(tmp_path):
    Image.new("RGB", (900, 600), (127,) * 3).save(tmp_path / "rgb.jpg")
    Image.new("L", (1, 1), 127).save(tmp_path / "one pixel.png")
    Image.new("I;16", (40, 3000), 127 * 257).save(tmp_path / "sixteen.png")
    Image.new("RGBA", (50, 50), (0, 0, 0, 128)).save(tmp_path / "see-through.png")
    Image.new("CMYK", (50, 50), (0, 0, 0, 128)).save(tmp_path / "print.TIF")
    regions = import_dataset(tmp_path, encoder="grid").images.regions
    assert regions.values.shape == (5 * 24, 18)
    np.testing.assert_allclose(regions.values[:, 0], 53.2, atol=0.5)
