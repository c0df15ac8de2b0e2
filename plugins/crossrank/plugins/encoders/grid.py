"""Colour and texture in the cells of a grid: features for any photo, with nothing to download."""

from collections.abc import Sequence
from typing import Any, ClassVar

import attrs
import numpy as np
from PIL import Image

from crossrank.core import Floats, ImageEncoder

_CELL = 32
_LONG, _SHORT = 6, 4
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
_KNEE = 0.008856
_ENCODED = np.arange(256, dtype=np.float32) / 255
_LINEAR = np.where(_ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92)


@attrs.frozen
class Grid(ImageEncoder):
    """Colour and texture of 24 cells, from any photo, with no download.

    Each region has 18 numbers: the mean and log spread of L*a*b*, and the log size of the lightness
    gradient in four directions at three scales. The image vector summarises those by part of the
    frame, and adds colour gradients and a colour histogram.
    """

    resolution: ClassVar[int] = _CELL * _LONG

    def prepare(self, photo: Image.Image) -> Image.Image:
        sides = (_LONG, _SHORT) if photo.width >= photo.height else (_SHORT, _LONG)
        size = (sides[0] * _CELL, sides[1] * _CELL)
        return photo.resize(size, Image.Resampling.BICUBIC, reducing_gap=3)

    def encode_images(self, photos: Sequence[Image.Image]) -> dict[str, Any]:
        # Photos of one shape go together: on small arrays, threads only wait for each other.
        described: dict[int, tuple[Floats, Floats]] = {}
        for size in {photo.size for photo in photos}:
            chosen = [i for i, photo in enumerate(photos) if photo.size == size]
            vectors, regions = describe(np.stack([np.asarray(photos[i]) for i in chosen]))
            described.update(zip(chosen, zip(vectors, regions, strict=True), strict=True))
        ordered = [described[i] for i in range(len(photos))]
        return {
            "image_vector": np.stack([vector for vector, _ in ordered]),
            "regions": [regions for _, regions in ordered],
        }


def describe(pixels: Floats) -> tuple[Floats, Floats]:
    """(photos, height, width, 3) to image vectors (photos, 155) and regions (photos, 24, 18)."""
    lab = to_lab(pixels)
    half = _block_means(lab, 2)
    mean = _block_means(half, _CELL // 2)
    fine, middle = _gradients(lab[0], _CELL), _gradients(half, _CELL // 2)
    coarse = _gradients(_block_means(half[0], 2), _CELL // 4)
    spread = np.sqrt((_block_means(np.square(lab, out=lab), _CELL) - mean**2).clip(0))
    cells = np.concatenate([mean, np.log1p(spread), fine, middle[:, 0], coarse])
    summary = _summary(np.concatenate([cells, middle[:, 1:].mean(axis=0)]))
    regions = cells.reshape(len(cells), len(pixels), -1).transpose(1, 2, 0)
    return np.hstack([summary.T, _histograms(half)]), regions


def to_lab(pixels: Floats) -> Floats:
    """(..., 3) 8-bit sRGB to (3, ...) CIE L*a*b*."""
    xyz = _XYZ @ _LINEAR.take(pixels, mode="clip").reshape(-1, 3).T
    # The cube root, continued below the knee by its tangent there.
    roots = np.cbrt(xyz.clip(_KNEE, 2))
    xyz -= _KNEE
    roots += np.multiply(xyz.clip(-1, 0, out=xyz), 7.787, out=xyz)
    lab: Floats = np.matmul(_LAB, roots, out=xyz)
    lab[0] -= 16
    return lab.reshape(3, *pixels.shape[:-1])


def _gradients(planes: Floats, cell: int) -> Floats:
    """(4, ..., rows, columns): each cell's log gradient across, down and along both diagonals.

    Averaging square roots lets a cell's texture count for more than one strong edge through it.
    """
    flat, width = planes.reshape(-1), planes.shape[-1]
    steps = np.empty_like(planes)
    means = []
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        shift = down * width + across
        np.subtract(flat[shift:], flat[:-shift], out=steps.reshape(-1)[shift:])
        # Steps that would cross the border do not count.
        steps[..., :down, :] = 0
        if across:
            steps[..., min(across, 0)] = 0
        means.append(_block_means(np.sqrt(np.abs(steps, out=steps), out=steps), cell))
    return np.asarray(np.log1p(np.stack(means) ** 2))


def _summary(cells: Floats) -> Floats:
    """(d, photos, rows, columns) to (4 d, photos): means of top, bottom and centre, and spread."""
    band = cells.shape[2] // 3
    parts = [cells[:, :, :band], cells[:, :, -band:], cells[:, :, 1:-1, 1:-1]]
    return np.concatenate([*(part.mean(axis=(2, 3)) for part in parts), cells.std(axis=(2, 3))])


def _histograms(lab: Floats) -> Floats:
    """(photos, 75): the square roots of the shares of 3 x 5 x 5 colours, cut finer near grey."""
    light = np.floor(lab[0] * 0.03).clip(0, 2)
    a, b = np.floor(np.arcsinh(lab[1:] / 6) * 0.9 + 2.5).clip(0, 4)
    colours = (25 * light + 5 * a + b).astype(np.intp).reshape(len(light), -1)
    counts = np.stack([np.bincount(photo, minlength=75) for photo in colours])
    return np.asarray(np.sqrt(counts / colours.shape[1]), np.float32)


def _block_means(planes: Floats, size: int) -> Floats:
    """The mean of each size-by-size block of the last two axes."""
    *leading, height, width = planes.shape
    average = np.full(size, 1 / size, np.float32)
    rows = average @ planes.reshape(-1, size, width)
    return np.asarray(rows.reshape(-1, size) @ average).reshape(*leading, height // size, -1)
