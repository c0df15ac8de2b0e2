"""From a photo to a transformer's patches, and from its patch tokens to regions."""

from typing import Any

import numpy as np
from PIL import Image

from crossrank.core import Floats, unit_rows


def resize(photo: Image.Image, width: int, height: int) -> Image.Image:
    return photo.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=3)


def cut_patches(photo: Image.Image, side: int) -> Any:
    """(1, patches, side * side * 3) bytes, row by row."""
    pixels = np.asarray(photo).reshape(photo.height // side, side, photo.width // side, side * 3)
    return pixels.swapaxes(1, 2).reshape(1, -1, side * side * 3)


def pool_cells(tokens: Floats, rows: int) -> Floats:
    """(patches, width) in ``rows`` rows to unit means (6, width), three along the longer side."""
    grid = tokens.reshape(rows, -1, tokens.shape[1])
    down, across = (2, 3) if grid.shape[1] >= rows else (3, 2)
    cells = [
        cell.mean(axis=(0, 1))
        for band in np.array_split(grid, down)
        for cell in np.array_split(band, across, axis=1)
    ]
    return unit_rows(np.stack(cells))
