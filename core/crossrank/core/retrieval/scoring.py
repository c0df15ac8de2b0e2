"""Calling a plugin's scoring in bounded blocks, and checking what comes back."""

from collections.abc import Callable

import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.data.images import Images
from crossrank.core.data.queries import Queries
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import RankerModel
from crossrank.core.parallel import blocks, map_parallel, progress

_BLOCK_IMAGES = 2048


def checked(scores: Floats, shape: tuple[int, int], maker: object) -> Floats:
    scores, name = np.asarray(scores), type(maker).__name__
    if scores.shape != shape:
        raise CrossrankError(f"{name} gave scores of shape {scores.shape}, not {shape}.")
    if not np.isfinite(scores).all():
        raise CrossrankError(f"{name} gave scores that are NaN or infinite.")
    return scores if scores.dtype.kind == "f" else scores.astype(np.float64)


def image_blocks(count: int, words: int = 0) -> list[slice]:
    """With ``words``, small enough that a block's scores stay in a core's cache."""
    return blocks(count, max(128, (1 << 18) // max(words, 512)) if words else _BLOCK_IMAGES)


def over_images(
    score: Callable[[Images], Floats], images: Images, axis: int = 0, words: int = 0
) -> Floats:
    """``score`` of each block of images, joined along ``axis``."""
    parts = image_blocks(len(images), words)
    scores = (map_parallel if words and len(parts) > 1 else map)(
        lambda rows: score(images[rows]), parts
    )
    return np.concatenate(list(progress(scores, "Scoring", len(parts))), axis=axis)


def word_scores(ranker: RankerModel, images: Images, words: int) -> Floats:
    """(images, words)."""
    return over_images(
        lambda block: checked(ranker.score_words(block), (len(block), words), ranker), images
    )


def image_scores(ranker: RankerModel, queries: Queries, images: Images) -> Floats:
    """(queries, images)."""

    def score(block: Images) -> Floats:
        return checked(ranker.score_images(queries, block), (len(queries), len(block)), ranker)

    return over_images(score, images, axis=1)
