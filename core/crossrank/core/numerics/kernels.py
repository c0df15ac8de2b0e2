"""Vectors on the unit sphere, and the Gaussian kernel between them."""

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.numerics.reduction import Reduction, unit_rows
from crossrank.core.parallel import blocks, map_parallel
from crossrank.core.state import State

_SAMPLE = 20_000


def is_histogram(vectors: Floats) -> bool:
    """Whether rows are counts or shares: never negative, and mostly zero or of one total."""
    totals = vectors.sum(axis=1)
    alike = np.ptp(totals) <= 0.01 * totals.mean() and vectors.shape[1] > 1
    return bool(vectors.min() >= 0 and (alike or np.count_nonzero(vectors) < vectors.size / 2))


def root_rows(histograms: Floats) -> Floats:
    """The square roots of each row's shares, whose dot product is the Hellinger kernel."""
    return unit_rows(np.sqrt(histograms.clip(0)))


@attrs.frozen(eq=False)
class Sphere(State):
    """Centred vectors of unit length: histograms are square-rooted first, others standardised."""

    histograms: bool
    reduction: Reduction

    @classmethod
    def fit(cls, vectors: Floats) -> "Sphere":
        sample = vectors[:: -(-len(vectors) // _SAMPLE)]
        if not is_histogram(sample):
            return cls(False, Reduction.fit(sample))
        mean = root_rows(sample).mean(axis=0)
        return cls(True, Reduction(mean, np.ones_like(mean)))

    def __call__(self, vectors: Floats) -> Floats:
        return unit_rows(self.reduction(root_rows(vectors) if self.histograms else vectors))


def gaussian(cosines: Floats, gamma: float) -> Floats:
    """exp(-gamma |x - y|^2 / 2) for unit vectors, from their cosines and in their place."""
    cosines -= 1
    cosines *= gamma
    return np.asarray(np.exp(cosines.clip(-40, 0, out=cosines), out=cosines))


@attrs.frozen(eq=False)
class Kernel(State):
    """The Gaussian kernel between any vectors and ``anchors``, which are on the sphere.

    With fewer anchors than training rows it gives Nystroem's low-rank approximation.
    """

    sphere: Sphere
    anchors: Floats
    gamma: float

    def __call__(self, vectors: Floats) -> Floats:
        """(rows, anchors)."""
        return self.on_sphere(self.sphere(vectors))

    def on_sphere(self, points: Floats) -> Floats:
        values = np.empty((len(points), len(self.anchors)), np.float32)

        def fill(rows: slice) -> None:
            gaussian(np.matmul(points[rows], self.anchors.T, out=values[rows]), self.gamma)

        list(map_parallel(fill, blocks(len(points), 256)))
        return values
