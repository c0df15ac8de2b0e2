"""all-MiniLM-L6-v2 (Sentence Transformers): a vector for a sentence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np

from crossrank.core import Floats, Ints, TextEncoder
from crossrank.plugins.encoders.pretrained.checkpoint import Layout, Pretrained, Release
from crossrank.plugins.encoders.pretrained.sessions import run
from crossrank.plugins.encoders.pretrained.tokens import embed, token_ids

if TYPE_CHECKING:
    from crossrank.plugins.encoders.pretrained.graph import Graph

_TOKENS = 256
_LAYOUT = Layout(
    "encoder.layer",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention.output.dense",
    ("attention.output.LayerNorm", "output.LayerNorm"),
    fc1="intermediate.dense",
    fc2="output.dense",
    norm_first=False,
)


@attrs.frozen
class MiniLM(Pretrained, TextEncoder):
    """MiniLM sentence vectors, for English captions: the mean token, at unit length."""

    release: ClassVar[Release] = Release(
        "sentence-transformers/all-MiniLM-L6-v2",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "53aa51172d14",
        91,
    )

    def encode_texts(self, texts: Sequence[str]) -> Floats:
        def mean_token(ids: Ints) -> Floats:
            tokens = run(self, text, ids=ids, positions=np.arange(ids.shape[1]))[0]
            return np.asarray(tokens.mean(axis=1))

        return embed(token_ids(self, texts, _TOKENS), mean_token, _TOKENS)


def text(graph: Graph) -> list[str]:
    # Sentences are too short to fill a call alone, and only in float is a batch harmless.
    graph.quantised = False
    words, positions, types = (
        graph.tensor(f"embeddings.{name}_embeddings.weight")
        for name in ("word", "position", "token_type")
    )
    tokens = graph.op(
        "Add",
        graph.op("Gather", words, graph.input("ids", np.int64)),
        graph.op("Gather", positions + types[0], graph.input("positions", np.int64)),
    )
    return [graph.blocks(graph.norm(tokens, "embeddings.LayerNorm"), _LAYOUT)]
