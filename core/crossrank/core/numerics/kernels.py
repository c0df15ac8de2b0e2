"""Vectors on the unit sphere, and the Gaussian kernel between them."""

import math
from collections.abc import Callable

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


def _chi_squared_rows(histograms: Floats) -> Floats:
    """Three features a bin, whose dot product is near the chi-squared kernel (Vedaldi and
    Zisserman's homogeneous kernel map)."""
    roots, period = root_rows(histograms), 0.6
    phases, gain = 2 * period * np.log(roots.clip(1e-6)), (2 / math.cosh(math.pi * period)) ** 0.5
    return np.hstack([roots, gain * roots * np.cos(phases), gain * roots * np.sin(phases)])


_LIFTS: dict[str, Callable[[Floats], Floats]] = {
    "none": np.asarray,
    "root": root_rows,
    "chi-squared": _chi_squared_rows,
}


@attrs.frozen(eq=False)
class Sphere(State):
    """Centred vectors of unit length: histograms are lifted first, and others standardised."""

    lift: str
    reduction: Reduction

    @classmethod
    def fit(cls, vectors: Floats, chi_squared: bool = False) -> "Sphere":
        """``chi_squared`` applies to dense histograms; on sparse ones the root is as good."""
        sample = vectors[:: -(-len(vectors) // _SAMPLE)]
        if not is_histogram(sample):
            return cls("none", Reduction.fit(sample))
        dense = np.count_nonzero(sample) > sample.size / 2
        lift = "chi-squared" if chi_squared and dense else "root"
        mean = _LIFTS[lift](sample).mean(axis=0)
        return cls(lift, Reduction(mean, np.ones_like(mean)))

    @property
    def histograms(self) -> bool:
        return self.lift != "none"

    def __call__(self, vectors: Floats) -> Floats:
        return unit_rows(self.reduction(_LIFTS[self.lift](vectors)))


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
