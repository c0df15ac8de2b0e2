"""k-means, to start EM and to quantise regions."""

import numpy as np

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.labels import indicator
from crossrank.core.parallel import blocks, map_parallel

_POINTS_A_CENTRE = 256


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    """(points,): the index of each point's nearest centre."""
    half_norms = (centres**2).sum(axis=1) / 2

    def nearest(rows: slice) -> Ints:
        return np.asarray((points[rows] @ centres.T - half_norms).argmax(axis=1))

    return np.concatenate(list(map_parallel(nearest, blocks(len(points), 2048))))


def kmeans(points: Floats, count: int, rng: np.random.Generator, iterations: int = 10) -> Floats:
    """(count, dimensions) by Lloyd's steps on a sample. Centres repeat if points are too few."""
    sample = points[rng.permutation(len(points))[: count * _POINTS_A_CENTRE]]
    centres = sample[np.arange(count) % len(sample)]
    for _ in range(iterations):
        nearest = nearest_centres(sample, centres)
        members = indicator(nearest, np.arange(len(sample)), (count, len(sample)))
        sizes = members.sum(axis=1)[:, None]
        centres = np.where(sizes > 0, members @ sample / sizes.clip(1), centres)
    return centres
