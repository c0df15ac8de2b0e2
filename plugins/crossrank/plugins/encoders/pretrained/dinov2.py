"""DINOv2 (Oquab et al., 2023): image features learned without any words."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
from PIL import Image

from crossrank.core import Floats, ImageEncoder, unit_rows
from crossrank.plugins.encoders.pretrained.checkpoint import Layout, Pretrained, Release
from crossrank.plugins.encoders.pretrained.patches import cut_patches, pool_cells, resize
from crossrank.plugins.encoders.pretrained.sessions import run

if TYPE_CHECKING:
    from crossrank.plugins.encoders.pretrained.graph import Graph

_SIDE, _PATCHES, _WIDEST = 14, 216, 4
# The checkpoint's position embeddings are for a square of this many patches a side.
_TRAINED_GRID = 37
# The first block is the most sensitive to rounding.
_EXACT = {(0, "qkv"), (0, "fc1")}
_LAYOUT = Layout(
    "encoder.layer",
    ("attention.attention.query", "attention.attention.key", "attention.attention.value"),
    "attention.output.dense",
    ("norm1", "norm2"),
    scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
)


@attrs.frozen
class Dinov2(Pretrained, ImageEncoder):
    """DINOv2-small features of the whole photo and of six cells.

    The photo keeps its shape and is never cropped: at 3:2 it becomes 252 by 168 pixels. The image
    vector is the class token joined to the mean patch token, each at unit length.
    """

    release: ClassVar[Release] = Release(
        "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", "ae1e99fcefd5", 88
    )
    resolution: ClassVar[int] = 224

    def vector_width(self) -> int:
        return 2 * int(self.config()["hidden_size"])

    def prepare(self, photo: Image.Image) -> Image.Image:
        aspect = min(max(photo.width / photo.height, 1 / _WIDEST), _WIDEST)
        columns, rows = (round((_PATCHES * ratio) ** 0.5) for ratio in (aspect, 1 / aspect))
        return resize(photo, columns * _SIDE, rows * _SIDE)

    def encode_images(self, photos: Sequence[Image.Image]) -> dict[str, Any]:
        vectors, regions = [], []
        # One photo a call: 8-bit activations share a scale, so a batch would shift its members.
        for photo in photos:
            rows, columns = photo.height // _SIDE, photo.width // _SIDE
            patches = cut_patches(photo, _SIDE)
            outputs = run(self, vision, patches=patches, down=_cubic(rows), across=_cubic(columns))
            tokens = outputs[0][0]
            vectors.append(unit_rows(np.stack([tokens[0], tokens[1:].mean(axis=0)])).ravel())
            regions.append(pool_cells(tokens[1:], rows))
        return {"image_vector": np.stack(vectors), "regions": regions}


def vision(graph: Graph) -> list[str]:
    patches = graph.patches(
        "embeddings.patch_embeddings.projection", (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    )
    trained = graph.tensor("embeddings.position_embeddings")[0]
    width = trained.shape[1]
    square = trained[1:].reshape(_TRAINED_GRID, _TRAINED_GRID * width)
    bands = graph.op("MatMul", graph.input("down", np.float32), square)
    bands = graph.op("Reshape", bands, [-1, _TRAINED_GRID, width])
    positions = graph.op("MatMul", graph.input("across", np.float32), bands)
    patches = graph.op("Add", patches, graph.op("Reshape", positions, [1, -1, width]))
    tokens = graph.op("Concat", graph.tensor("embeddings.cls_token") + trained[0], patches, axis=1)
    return [graph.norm(graph.blocks(tokens, _LAYOUT, _EXACT), "layernorm")]


@cache
def _cubic(count: int) -> Floats:
    """(count, trained grid): bicubic resampling as the model was trained with (Keys, a = -0.75)."""
    centres = (np.arange(count)[:, None] + 0.5) * _TRAINED_GRID / count - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = np.abs(taps - centres)
    weights = np.where(d <= 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2)
    sources = np.eye(_TRAINED_GRID)[taps.clip(0, _TRAINED_GRID - 1)]
    return np.asarray((weights[..., None] * sources).sum(axis=1), np.float32)
