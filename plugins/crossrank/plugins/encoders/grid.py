"""Colour and texture in the cells of a grid: features for any photo, with nothing to download."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from PIL import Image

from crossrank.core import Floats, ImageEncoder

_CELL = 32
_LONG, _SHORT = 6, 4
_SCALES = 3
# Linear sRGB to XYZ over the D65 white, and the cube roots of those to L*a*b* plus (16, 0, 0).
_XYZ = np.array(
    [
        [0.433953, 0.376219, 0.189828],
        [0.212671, 0.715160, 0.072169],
        [0.017758, 0.109477, 0.872765],
    ],
    np.float32,
)
_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]], np.float32)
_ENCODED = np.arange(256, dtype=np.float32) / 255
_LINEAR = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)


@attrs.frozen
class Grid(ImageEncoder):
    """Colour and texture of 24 cells, from any photo, with no download.

    Each region has 18 numbers: the mean and log spread of L*a*b*, and the log gradient energy in
    four directions at three scales. The image vector summarises them by part of the frame.
    """

    resolution: ClassVar[int] = _CELL * _LONG

    def prepare(self, photo: Image.Image) -> Image.Image:
        sides = (_LONG, _SHORT) if photo.width >= photo.height else (_SHORT, _LONG)
        size = (sides[0] * _CELL, sides[1] * _CELL)
        return photo.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)

    def encode_images(self, photos: Sequence[Image.Image]) -> dict[str, Any]:
        cells = [describe_cells(np.asarray(photo)) for photo in photos]
        return {
            "image_vector": np.stack([summarise(grid) for grid in cells]),
            "regions": [grid.reshape(-1, grid.shape[-1]) for grid in cells],
        }


def to_lab(pixels: Floats) -> Floats:
    """(height, width, 3) 8-bit sRGB to (3, height, width) CIE L*a*b*."""
    xyz = _XYZ @ _LINEAR.take(pixels).reshape(-1, 3).T
    roots = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    lab: Floats = _LAB @ roots
    lab[0] -= 16
    return lab.reshape(3, *pixels.shape[:2])


def describe_cells(pixels: Floats) -> Floats:
    """(height, width, 3) pixels to (rows, columns, 18)."""
    lab = to_lab(pixels)
    mean = _block_means(lab, _CELL)
    spread = np.sqrt((_block_means(lab * lab, _CELL) - mean**2).clip(0))
    planes = [mean, np.log1p(spread)]
    light = lab[0]
    for scale in range(_SCALES):
        planes.append(np.log1p(np.sqrt(_block_means(_gradient_energy(light), _CELL >> scale))))
        light = _block_means(light, 2)
    return np.concatenate(planes).transpose(1, 2, 0)


def summarise(cells: Floats) -> Floats:
    """(rows, columns, d) to the means of the top, the bottom and the centre, and the spread."""
    band = len(cells) // 3
    parts = [cells[:band], cells[-band:], cells[1:-1, 1:-1]]
    return np.concatenate([*(part.mean(axis=(0, 1)) for part in parts), cells.std(axis=(0, 1))])


def _gradient_energy(light: Floats) -> Floats:
    """(4, height, width): squared differences across, down and along both diagonals."""
    differences = np.zeros((4, *light.shape), np.float32)
    np.subtract(light[:, 1:], light[:, :-1], out=differences[0, :, 1:])
    np.subtract(light[1:], light[:-1], out=differences[1, 1:])
    np.subtract(light[1:, 1:], light[:-1, :-1], out=differences[2, 1:, 1:])
    np.subtract(light[1:, :-1], light[:-1, 1:], out=differences[3, 1:, 1:])
    return np.asarray(np.square(differences, out=differences))


def _block_means(planes: Floats, size: int) -> Floats:
    """The mean of each size-by-size block of the last two axes."""
    *leading, height, width = planes.shape
    average = np.full(size, 1 / size, np.float32)
    rows = average @ planes.reshape(-1, size, width)
    return np.asarray(rows.reshape(-1, size) @ average).reshape(*leading, height // size, -1)
