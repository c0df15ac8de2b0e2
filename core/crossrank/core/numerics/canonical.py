"""Canonical directions of two views."""

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.numerics.reduction import principal_axes
from crossrank.core.state import State


@attrs.frozen(eq=False)
class Canonical(State):
    """x -> (x - mean) @ directions."""

    mean: Floats
    directions: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return np.asarray((vectors - self.mean) @ self.directions)

    def unit(self, vectors: Floats) -> Floats:
        """At unit length, so that a dot product is a cosine."""
        mapped = self(vectors)
        return np.asarray(mapped / np.linalg.norm(mapped, axis=1, keepdims=True).clip(1e-30))


def fit_canonical(
    first: Floats, second: Floats, components: int, shrinkage: float, power: float
) -> tuple[Canonical, Canonical]:
    """Whiten each view, and take the SVD of their cross-covariance."""
    means = [view.mean(axis=0, dtype=np.float64) for view in (first, second)]
    x, y = first - means[0], second - means[1]
    whiten = []
    for view in (x, y):
        variances, axes = principal_axes(view)
        whiten.append(
            axes / np.sqrt(((1 - shrinkage) * variances + shrinkage * variances.mean()).clip(1e-60))
        )
    left, correlations, right = np.linalg.svd(
        whiten[0].T @ (x.T @ y) @ whiten[1] / len(x), full_matrices=False
    )
    weights = correlations[:components] ** power
    a, b = (
        Canonical(mean.astype(np.float32), (w @ axes[:, :components] * weights).astype(np.float32))
        for mean, w, axes in zip(means, whiten, (left, right.T), strict=True)
    )
    return a, b
