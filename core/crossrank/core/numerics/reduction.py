"""Standardising vectors, and narrowing wide ones."""

import attrs
import numpy as np

from crossrank.core.arrays import Floats, Sparse
from crossrank.core.parallel import blocks, map_parallel, one_blas_thread
from crossrank.core.state import State

# Far outside the training data a standardised value means nothing, and its square may overflow.
_MAX_DEVIATIONS = 1e4
_AXES_SAMPLE = 20_000
_DENSE_SVD = 500


@attrs.frozen(eq=False)
class Reduction(State):
    """x -> (x - mean) * scale, then onto ``axes`` (inputs, outputs) if there are any."""

    mean: Floats
    scale: Floats
    axes: Floats | None = None

    @classmethod
    def fit(cls, points: Floats, dimensions: int | None = None) -> "Reduction":
        """Unit variance for each column, and zero for a constant one.

        Points wider than ``dimensions`` go onto their leading principal axes, scaled together to a
        mean variance of one.
        """
        parts = blocks(len(points), (1 << 18) // points.shape[1])
        mean = sum(map_parallel(lambda r: points[r].sum(axis=0, dtype=float), parts)) / len(points)
        squares = sum(map_parallel(lambda r: ((points[r] - mean) ** 2).sum(axis=0), parts))
        spread = np.sqrt(squares / len(points))
        varies = spread > np.maximum(1e-6 * np.abs(mean), 1e-20)
        scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
        standard = cls(np.asarray(mean, np.float32), scale.astype(np.float32))
        if dimensions is None or points.shape[1] <= dimensions:
            return standard
        sample = standard(points[:: -(-len(points) // _AXES_SAMPLE)])
        variances, axes = principal_axes(sample, dimensions)
        axes = axes / np.sqrt(max(variances.mean(), 1e-12))
        return attrs.evolve(standard, axes=axes.astype(np.float32))

    def __call__(self, points: Floats) -> Floats:
        standard: Floats = ((points - self.mean) * self.scale).astype(np.float32, copy=False)
        standard.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS, out=standard)
        return standard if self.axes is None else standard @ self.axes


def unit_rows(vectors: Floats) -> Floats:
    """Each row at unit length, so that a dot product is a cosine. Zero stays zero."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30))


def principal_axes(centred: Floats, count: int | None = None) -> tuple[Floats, Floats]:
    """Up to ``count`` variances, largest first, and their unit axes (inputs, count).

    Axes without variance are left out, but one always remains.
    """
    rows, width = centred.shape
    points = centred.astype(np.float64)
    variances, axes = np.linalg.eigh(points.T @ points if width <= rows else points @ points.T)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1][:count]
    if not len(kept):
        return np.zeros(1), np.eye(width, 1)
    variances, axes = variances[kept], axes[:, kept]
    return variances / rows, axes if width <= rows else points.T @ axes / np.sqrt(variances)


def inverse_root(matrix: Floats) -> Floats:
    """A triangular R with R R' the inverse of a positive definite matrix, which is overwritten."""
    from scipy import linalg  # Slow to import; only fitting needs it.

    lower = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    invert = linalg.get_lapack_funcs("trtri", (lower,))
    return np.asarray(invert(lower, lower=True, overwrite_c=True)[0].T)


def leading_singular(matrix: Floats | Sparse, count: int) -> tuple[Floats, Floats, Floats]:
    """U, s and V for up to ``count`` of the largest singular values, largest first."""
    if matrix.shape[0] < matrix.shape[1]:
        right, values, left = leading_singular(matrix.T, count)
        return left, values, right
    if matrix.shape[1] > max(_DENSE_SVD, 3 * count):
        from scipy.sparse.linalg import svds  # Slow to import; only fitting needs it.

        start = np.random.default_rng(0).normal(size=matrix.shape[1])
        with one_blas_thread():
            right = svds(matrix, count, v0=start, tol=1e-4)[2].T
    else:
        gram = matrix.T @ matrix
        right = np.linalg.eigh(gram if isinstance(gram, np.ndarray) else gram.toarray())[1]
        right = right[:, -count:]
    left = matrix @ right
    values = np.linalg.norm(left, axis=0)
    order = np.argsort(-values, kind="stable")
    return (left / values.clip(1e-30))[:, order], values[order], right[:, order]
