"""Gaussians as an exponential family, so that each half of an EM step is one matrix product.

A point x expands to t(x): its products x_i x_j (only the squares if diagonal), x itself, and 1.
Then log N(x) = natural parameters . t(x), and the sum of t(x) is the sufficient statistic.
Arrays here have a column for each point, so that sums over components run along rows.
"""

from functools import cached_property

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.state import State

# exp of this is far too small to matter, yet its products stay clear of denormals, which are slow.
_NEGLIGIBLE = -40.0


def expand(points: Floats, diagonal: bool) -> Floats:
    """(points, d) to t(x), as (features, points) in float32."""
    count, width = points.shape
    products = width if diagonal else width * (width + 1) // 2
    expanded = np.empty((products + width + 1, count), np.float32)
    x = expanded[products:-1]
    x[:] = points.T
    expanded[-1] = 1
    if diagonal:
        np.square(x, out=expanded[:products])
        return expanded
    start = 0
    for i in range(width):
        np.multiply(x[i], x[i:], out=expanded[start : start + width - i])
        start += width - i
    return expanded


def relative_exp(logs: Floats) -> Floats:
    """Turn (components, points) logs into ratios to each point's largest, in place.

    Returns the logs of those largest.
    """
    largest: Floats = logs.max(axis=0)
    logs -= largest
    np.exp(logs.clip(_NEGLIGIBLE, 0, out=logs), out=logs)
    return largest


@attrs.frozen(eq=False)
class Gaussians(State):
    """``means`` (components, d); ``covariances`` (components, d, d), or (components, d)."""

    means: Floats
    covariances: Floats

    @classmethod
    def around(cls, means: Floats, diagonal: bool) -> "Gaussians":
        """Unit covariances, to start from."""
        count, width = means.shape
        unit = np.ones((count, width)) if diagonal else np.tile(np.eye(width), (count, 1, 1))
        return cls(means.astype(np.float64), unit)

    @classmethod
    def from_statistics(cls, sums: Floats, width: int, diagonal: bool, floor: float) -> "Gaussians":
        """The M step, from the weighted sums of t(x), (components, features).

        Raising the small eigenvalues to ``floor`` is the exact maximum under that constraint, so
        the likelihood still never falls.
        """
        moments = sums / sums[:, -1:].clip(1e-300)
        products, means = moments[:, : -width - 1], moments[:, -width - 1 : -1]
        if diagonal:
            return cls(means, (products - means**2).clip(floor))
        i, j = np.triu_indices(width)
        covariances = np.empty((len(sums), width, width))
        covariances[:, i, j] = covariances[:, j, i] = products - means[:, i] * means[:, j]
        try:
            np.linalg.cholesky(covariances - floor * np.eye(width))
        except np.linalg.LinAlgError:
            values, axes = np.linalg.eigh(covariances)
            covariances = (axes * values.clip(floor)[:, None]) @ axes.transpose(0, 2, 1)
        return cls(means, covariances)

    @property
    def diagonal(self) -> bool:
        return self.covariances.ndim == 2

    @cached_property
    def natural(self) -> Floats:
        """(components, features): ``natural @ expand(x)`` is log N(x | mean, covariance)."""
        width = self.means.shape[1]
        if self.diagonal:
            quadratic, linear = -0.5 / self.covariances, self.means / self.covariances
            log_determinants = np.log(self.covariances).sum(axis=1)
        else:
            precisions = np.linalg.inv(self.covariances)
            i, j = np.triu_indices(width)
            quadratic = precisions[:, i, j] * np.where(i == j, -0.5, -1.0)
            linear = (precisions @ self.means[:, :, None])[:, :, 0]
            log_determinants = np.linalg.slogdet(self.covariances)[1]
        constant = (linear * self.means).sum(axis=1) + log_determinants + width * np.log(2 * np.pi)
        return np.column_stack([quadratic, linear, -0.5 * constant]).astype(np.float32)

    def log_densities(self, points: Floats) -> Floats:
        """(components, points)."""
        return np.asarray(self.natural @ expand(points, self.diagonal))

    def relative_densities(self, points: Floats) -> tuple[Floats, Floats]:
        """(components, points) densities over each point's largest, and the log of that."""
        densities = self.log_densities(points)
        return densities, relative_exp(densities)
