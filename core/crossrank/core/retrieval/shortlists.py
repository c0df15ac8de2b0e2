"""Narrowing a large gallery to a few images a query, which are then scored as any others are.

A stored gallery is scored or projected once, and the result is kept in its folder under a name made
from the dataset's version and the model's digest, so it cannot go stale.
"""

import logging
import zlib
from collections.abc import Iterator
from functools import cache, partial

import attrs
import numpy as np

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.dataset import Dataset
from crossrank.core.data.images import Images
from crossrank.core.data.queries import Queries
from crossrank.core.numerics.logistic import logit
from crossrank.core.parallel import blocks, map_parallel, progress
from crossrank.core.retrieval.pairing import Pair, gives_probabilities, unverified
from crossrank.core.retrieval.ranking import top_ranked
from crossrank.core.retrieval.routes import Route, VectorRoute, WordRoute
from crossrank.core.retrieval.scoring import image_blocks, word_scores

log = logging.getLogger("crossrank")

# Log-odds are kept in 16 bits, to this many steps a unit. The margin covers that rounding.
_STEPS, _MARGIN = 1000, 20
# Vectors are kept on the fewest principal axes that find this share of a sample's ten nearest
# neighbours among their first forty.
_RECALL, _LEAST_AXES = 0.995, 64


def shortlists(route: Route, dataset: Dataset, rows: Ints, digest: str, top: int) -> Iterator[Ints]:
    """For each query, the positions in ``rows`` of images among which its best ``top`` are."""
    subset = rows if len(rows) < len(dataset) else slice(None)
    if isinstance(route, VectorRoute):
        index = _vector_index(route, dataset, digest)
        if index is None:
            return _sweep(route, dataset.images[rows], top)
        count = 10 * top + len(rows) // 4000
        return _by_vectors(route.vectors @ index[0], index[1], subset, count)
    ranker = route.ranker
    if gives_probabilities(ranker) and (odds := _word_index(route, dataset, digest)) is not None:
        return _by_words(route.queries, odds, subset, top + _MARGIN)
    if isinstance(ranker, Pair) and ranker.image_depth:
        route, top = attrs.evolve(route, ranker=unverified(ranker)), max(top, ranker.image_depth)
    return _sweep(route, dataset.images[rows], top)


def _sweep(route: Route, images: Images, top: int) -> Iterator[Ints]:
    """One pass over the gallery for many queries, keeping the best so far."""
    for part in blocks(len(route.texts), 2048):
        best: Ints = np.empty((part.stop - part.start, 0), int)
        scores: Floats = np.empty(best.shape)
        for rows in progress(image_blocks(len(images)), "Scoring"):
            found = route.judge(part, images[rows]).scores
            scores = np.hstack([scores, found])
            best = np.hstack([best, np.broadcast_to(np.arange(rows.start, rows.stop), found.shape)])
            kept = top_ranked(scores, top)
            scores, best = np.take_along_axis(scores, kept, 1), np.take_along_axis(best, kept, 1)
        yield from best


def _word_index(route: WordRoute, dataset: Dataset, digest: str) -> Floats | None:
    """(words, images): quantised log-odds."""
    words = route.queries.words.shape[1]

    def score(rows: slice) -> Floats:
        images = dataset.images[rows]
        found = [
            word_scores(route.ranker, images[b], words) for b in image_blocks(len(images), words)
        ]
        odds = logit(np.concatenate(found).clip(1e-14, 1 - 1e-14))
        return np.asarray(np.rint(odds * _STEPS), np.int16).T

    def fill(odds: Floats) -> None:
        log.info("Scoring the gallery once, for this and all later searches.")
        parts = image_blocks(len(dataset))
        for rows, block in zip(
            parts, progress(map_parallel(score, parts, 1), "Scoring", len(parts)), strict=True
        ):
            odds[:, rows] = block

    shape, stored = (words, len(dataset)), dataset.stored
    return stored.kept(f"words {digest}", shape, np.int16, fill) if stored else None


@cache
def _costs(any_word: bool) -> Floats:
    """By 16-bit code: -log P(yes), or log P(no) if any word will do. A query's is their sum."""
    odds = np.arange(1 << 16, dtype=np.uint16).view(np.int16) / _STEPS
    return np.asarray(-np.logaddexp(0, odds) if any_word else np.logaddexp(0, -odds), np.float32)


def _by_words(queries: Queries, odds: Floats, subset: Ints | slice, count: int) -> Iterator[Ints]:
    for words in np.split(queries.words.indices, queries.words.indptr[1:-1]):
        scores = odds[words[0]][subset]
        if len(words) > 1:
            table = -_costs(queries.any_word)
            scores = sum(
                table.take(odds[word][subset].view(np.uint16), mode="wrap") for word in words
            )
        yield top_ranked(scores[None], count)[0]


def _vector_index(
    route: VectorRoute, dataset: Dataset, digest: str
) -> tuple[Floats, Floats] | None:
    """The gallery's leading principal axes (dimensions, axes), and the gallery on them."""
    stored, width = dataset.stored, route.vectors.shape[1]
    if not (stored and route.name):
        return None
    key = route.name if route.name == "example" else f"{route.name} {digest}"

    def fill_axes(axes: Floats) -> None:
        found = _enough_axes(route.project(dataset.images[:: -(-len(dataset) // 20_000)].vectors))
        axes[:, : found.shape[1]] = found

    padded = stored.kept(f"axes {key}", (width, width), np.float32, fill_axes)
    if padded is None:
        return None
    axes = stored.remember(f"used {key}", lambda: np.ascontiguousarray(padded[:, padded.any(0)]))

    def fill(points: Floats) -> None:
        def project(rows: slice) -> None:
            points[rows] = route.project(dataset.images[rows].vectors) @ axes

        parts = image_blocks(len(dataset))
        list(progress(map_parallel(project, parts), "Indexing", len(parts)))

    points = stored.kept(
        f"{key} {zlib.crc32(axes.data)}", (len(dataset), axes.shape[1]), np.float32, fill
    )
    return None if points is None else (axes, points)


def _enough_axes(sample: Floats) -> Floats:
    centred = sample - sample.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    points, count = centred @ axes, _LEAST_AXES
    asked = points[:: -(-len(points) // 200)]
    nearest = top_ranked(asked @ points.T, 11)
    while count < len(axes):
        found = top_ranked(asked[:, :count] @ points[:, :count].T, 41)
        if (nearest[:, :, None] == found[:, None]).any(axis=2).mean() >= _RECALL:
            break
        count += count // 4
    return axes[:, :count]


def _by_vectors(asked: Floats, points: Floats, subset: Ints | slice, count: int) -> Iterator[Ints]:
    for part in blocks(len(asked), (1 << 26) // len(points)):
        scores = (asked[part].astype(np.float32) @ points.T)[:, subset]
        ranked = map_parallel(
            partial(top_ranked, top=count), np.array_split(scores, -(-len(scores) // 8))
        )
        yield from np.concatenate(list(ranked))
