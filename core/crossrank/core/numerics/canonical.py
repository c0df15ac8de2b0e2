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


def fit_canonical(
    first: Floats, second: Floats, components: int, shrinkage: float, power: float
) -> tuple[Canonical, Canonical]:
    """Whiten each view, take the SVD of their cross-covariance, and weight by correlation^power.

    Each covariance gains a ridge of shrinkage * (dimensions / rows) * its median eigenvalue: more
    where it is poorly estimated, and no more for a few columns on a larger scale.
    """
    means = [view.mean(axis=0, dtype=np.float64) for view in (first, second)]
    x, y = first - means[0], second - means[1]
    wx, wy = _whitening(x, shrinkage), _whitening(y, shrinkage)
    left, correlations, right = np.linalg.svd(wx.T @ (x.T @ y) @ wy / len(x), full_matrices=False)
    weights = correlations[:components] ** power
    a, b = (
        Canonical(mean.astype(np.float32), (w @ axes[:, :components] * weights).astype(np.float32))
        for mean, w, axes in zip(means, (wx, wy), (left, right.T), strict=True)
    )
    return a, b


def _whitening(centred: Floats, shrinkage: float) -> Floats:
    variances, axes = principal_axes(centred)
    ridge = shrinkage * len(variances) / len(centred) * np.median(variances)
    return np.asarray(axes / np.sqrt((variances + ridge).clip(1e-60)))
