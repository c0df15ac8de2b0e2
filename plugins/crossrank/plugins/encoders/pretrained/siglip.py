"""SigLIP (Zhai et al., 2023): photos and texts in one space."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
from PIL import Image

from crossrank.core import Floats, ImageEncoder, TextEncoder, unit_rows
from crossrank.plugins.encoders.pretrained.checkpoint import Layout, Pretrained, Release
from crossrank.plugins.encoders.pretrained.patches import cut_patches, pool_cells, resize
from crossrank.plugins.encoders.pretrained.sessions import run
from crossrank.plugins.encoders.pretrained.tokens import embed, token_ids

if TYPE_CHECKING:
    from crossrank.plugins.encoders.pretrained.graph import Graph

_SIDE, _GRID = 16, 14
# Texts were padded to this length in training, with the end token, and no mask.
_TOKENS, _PAD = 64, 1
# The checkpoint's config.json leaves out what equals these.
_DEFAULTS = {
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu_pytorch_tanh",
}
# A few huge activations enter these layers, and would take up the whole 8-bit range.
_EXACT_VISION = {(0, "fc1"), (0, "fc2"), (5, "fc2")}
_EXACT_TEXT = {(0, "fc2")}


@attrs.frozen
class Siglip(Pretrained, ImageEncoder, TextEncoder):
    """SigLIP-base features of photos and of texts, in one space.

    A photo's image vector and a text's vector have unit length, and their dot product says how well
    they match. The photo is squeezed to 224 by 224 pixels, as in training.
    """

    release: ClassVar[Release] = Release(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "2c63cb7d1f2e",
        813,
    )
    resolution: ClassVar[int] = _SIDE * _GRID

    def vector_width(self) -> int:
        return int((_DEFAULTS | self.config()["vision_config"])["hidden_size"])

    def prepare(self, photo: Image.Image) -> Image.Image:
        return resize(photo, self.resolution, self.resolution)

    def encode_images(self, photos: Sequence[Image.Image]) -> dict[str, Any]:
        # One photo or text a call: 8-bit activations share a scale across a batch.
        outputs = [run(self, vision, patches=cut_patches(photo, _SIDE)) for photo in photos]
        return {
            "image_vector": unit_rows(np.stack([pooled.ravel() for pooled, _ in outputs])),
            "regions": [pool_cells(tokens[0], _GRID) for _, tokens in outputs],
        }

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        padded = [ids + (_PAD,) * (_TOKENS - len(ids)) for ids in token_ids(self, texts, _TOKENS)]
        return embed(padded, lambda ids: run(self, text, ids=ids)[0], _TOKENS)


def vision(graph: Graph) -> list[str]:
    graph.config = _DEFAULTS | graph.config["vision_config"]
    patches = graph.patches("vision_model.embeddings.patch_embedding", [0.5] * 3, [0.5] * 3)
    positions = graph.tensor("vision_model.embeddings.position_embedding.weight")
    tokens = graph.blocks(graph.op("Add", patches, positions), _layout("vision"), _EXACT_VISION)
    tokens = graph.norm(tokens, "vision_model.post_layernorm")
    return [_attention_pool(graph, tokens, "vision_model.head"), tokens]


def text(graph: Graph) -> list[str]:
    graph.config = _DEFAULTS | graph.config["text_config"]
    words = graph.tensor("text_model.embeddings.token_embedding.weight")
    positions = graph.tensor("text_model.embeddings.position_embedding.weight")
    tokens = graph.op("Add", graph.op("Gather", words, graph.input("ids", np.int64)), positions)
    last = graph.op("Gather", graph.blocks(tokens, _layout("text"), _EXACT_TEXT), -1, axis=1)
    last = graph.norm(last, "text_model.final_layer_norm")
    return [graph.affine(last, *graph.dense("text_model.head"), exact=True)]


def _layout(tower: str) -> Layout:
    return Layout(
        f"{tower}_model.encoder.layers",
        ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
        "self_attn.out_proj",
        ("layer_norm1", "layer_norm2"),
    )


def _attention_pool(graph: Graph, tokens: str, head: str) -> str:
    """One learned probe attends to all the patches."""
    weight, bias = (graph.tensor(f"{head}.attention.in_proj_{part}") for part in ("weight", "bias"))
    width = weight.shape[1]
    query = graph.tensor(f"{head}.probe") @ weight[:width].T + bias[:width]
    keys, values = graph.split(graph.affine(tokens, weight[width:], bias[width:], exact=True), 2)

    def linear(x: str, name: str) -> str:
        return graph.affine(x, *graph.dense(f"{head}.{name}"), exact=True)

    pooled = linear(graph.attend(query, keys, values), "attention.out_proj")
    hidden = graph.gelu(linear(graph.norm(pooled, f"{head}.layernorm"), "mlp.fc1"))
    return graph.op("Add", pooled, linear(hidden, "mlp.fc2"))
