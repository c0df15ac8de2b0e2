"""From texts to token ids, and through a text tower."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np

from crossrank.core import Floats, Ints, blocks, map_parallel, unit_rows
from crossrank.plugins.encoders.pretrained.checkpoint import Pretrained

# Far more than fills any model's tokens; the rest of a longer text is not even read.
_MAX_CHARACTERS = 20_000
_WHOLE = {"padding": None, "truncation": None}


@cache
def _tokenizer(model: Pretrained) -> Any:
    from tokenizers import Tokenizer  # Unused by photos.

    file = model.file("tokenizer.json")
    try:
        tokenizer = Tokenizer.from_str(json.dumps(json.loads(file.read_bytes()) | _WHOLE))
    except Exception as error:  # The library raises the base class.
        raise model.unusable(file, error) from None
    # Version 1 encodes only once compiled; transformers still holds its users to version 0.
    return getattr(tokenizer, "compile", lambda: tokenizer)()


def token_ids(model: Pretrained, texts: Sequence[str], length: int) -> list[tuple[int, ...]]:
    """Each text's tokens, cut to ``length`` with the end token kept."""
    whole = [list(_tokenizer(model).encode(text[:_MAX_CHARACTERS]).ids) for text in texts]
    return [(*ids[:-1][: length - 1], ids[-1]) for ids in whole]


def embed(ids: Sequence[tuple[int, ...]], tower: Callable[[Ints], Floats], tokens: int) -> Floats:
    """(texts, width) unit vectors, each distinct text computed once.

    ``tower`` gets about ``tokens`` tokens a call, from texts of one length, so it needs no mask.
    """
    batches = []
    for length, group in groupby(sorted(set(ids), key=len), key=len):
        equals = list(group)
        batches += [equals[rows] for rows in blocks(len(equals), tokens // length)]
    vectors: dict[tuple[int, ...], Floats] = {}
    results = map_parallel(lambda batch: tower(np.array(batch, np.int64)), batches)
    for batch, result in zip(batches, results, strict=True):
        vectors.update(zip(batch, result, strict=True))
    return unit_rows(np.stack([vectors[text] for text in ids]))
