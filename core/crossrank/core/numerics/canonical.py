"""Canonical directions of two views."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.numerics.reduction import leading_singular
from crossrank.core.parallel import blocks, progress
from crossrank.core.state import State


@attrs.frozen(eq=False)
class Canonical(State):
    """x -> (x - mean) @ directions."""

    mean: Floats
    directions: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return np.asarray((vectors - self.mean) @ self.directions)


@attrs.frozen(eq=False)
class Moments:
    """Two views' ``means`` and ``covariances``, and the covariance ``between`` them."""

    means: Sequence[Floats]
    covariances: Sequence[Floats]
    between: Floats

    @classmethod
    def of(cls, views: Callable[[slice], Sequence[Floats]], rows: int) -> "Moments":
        """Summed by block, about the first block's means so that offsets cost no precision."""
        shifts: list[Floats] = []
        sums: list[Any] = [0.0] * 5
        for part in progress(blocks(rows, 4096), "Summing"):
            block = views(part)
            shifts = shifts or [view.mean(axis=0, dtype=np.float64) for view in block]
            x, y = (view.astype(np.float64) for view in block)
            x -= shifts[0]
            y -= shifts[1]
            for i, term in enumerate([x.sum(axis=0), y.sum(axis=0), x.T @ x, y.T @ y, x.T @ y]):
                sums[i] += term / rows
        a, b, aa, bb, ab = sums
        covariances = [aa - np.outer(a, a), bb - np.outer(b, b)]
        return cls([shifts[0] + a, shifts[1] + b], covariances, ab - np.outer(a, b))

    def canonical(
        self, whitenings: Sequence[Floats], components: int, power: float
    ) -> tuple[Canonical, Canonical]:
        """The SVD of the whitened cross-covariance, each pair weighted by correlation^power."""
        first, second = whitenings
        left, correlations, right = leading_singular(first.T @ self.between @ second, components)
        # Beyond the rank of a view, directions are rounding noise.
        weights = np.where(correlations > 1e-6, correlations**power, 0)
        a, b = (
            Canonical(mean.astype(np.float32), (whitening @ axes * weights).astype(np.float32))
            for mean, whitening, axes in zip(self.means, whitenings, (left, right), strict=True)
        )
        return a, b
