"""Ridge regression of many columns on shared features, with held-out outputs in closed form.

Complete rows give all columns one Gram matrix, summed block by block and factorised once. A
column's reviewed cells on other rows are a low-rank update to it, so unknown cells are left out
exactly. The intercept is one more feature, as large as a typical centred row.
"""

from collections.abc import Callable, Iterable, Sequence

import attrs
import numpy as np

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.training import Training
from crossrank.core.numerics.dual import best_penalty, regress_dual, trial_rows
from crossrank.core.numerics.group_blocks import GroupBlocks
from crossrank.core.numerics.reduction import inverse_root
from crossrank.core.numerics.targets import Targets
from crossrank.core.parallel import blocks, map_parallel, map_parts, progress

Features = Callable[[Ints], Floats]
_BLOCK_ROWS, _PART_ROWS = 4096, 65_536
# Members past this many repeat rows that are already there, and are not used at all.
_MATES = 12_000


@attrs.frozen(eq=False)
class Regression:
    """``features @ weights + bias`` predicts each column. ``held_out`` is that prediction for
    each of the training set's ``held_rows``, had its whole group been left out."""

    weights: Floats
    bias: Floats
    held_out: Floats
    penalty: float


def regress(
    features: Features,
    targets: Targets,
    train: Training,
    penalty: float | None = None,
    metric: Floats | None = None,
) -> Regression:
    """Minimise |features W - targets|^2 + penalty W' metric W over each column's known rows.

    ``features`` gives (rows, width) for any rows of ``train``. A penalty of None is chosen by
    held-out error; 0 gives the pseudo-inverse solution. The default metric is the identity.
    """
    reviewed = np.flatnonzero(np.diff(targets.reviewed.indptr))
    # The other members of the held rows' groups are kept too, as they must be left out.
    held = train.held_rows
    mates = np.setdiff1d(np.flatnonzero(np.isin(train.groups, train.groups[held])), held)
    kept = np.union1d(np.union1d(held, mates[:_MATES]), reviewed)
    values = features(kept)
    mean = values.mean(axis=0, dtype=np.float64)
    unit = max(float(np.square(values - mean.astype(np.float32)).sum()) / len(kept), 1e-12)

    def design(values: Floats, kind: type) -> Floats:
        rows: Floats = np.empty((len(values), len(mean) + 1), kind)
        np.subtract(values, mean.astype(kind), out=rows[:, :-1])
        rows[:, -1] = np.sqrt(unit)
        return rows

    # A penalty that is chosen here is large enough for single precision.
    kind = np.float32 if penalty is None and metric is None else np.float64
    rows, own, groups = design(values, kind), targets[kept], train.groups[kept]
    del values
    if penalty is None:
        trial = trial_rows(own, train.seed)
        sample, penalty = rows[trial, :-1].astype(np.float32), unit / 10
        if len(np.unique(groups[trial])) > 2:
            penalty, _ = best_penalty(sample @ sample.T, own[trial], groups[trial])
            # More rows can use finer detail of the features, so the best penalty falls somewhat.
            penalty *= max((len(trial) / targets.complete.sum()) ** 0.6, 0.3)
    penalty = max(penalty, 1e-9 * unit)
    rest = np.setdiff1d(np.flatnonzero(targets.complete), np.union1d(kept, mates))
    if metric is None and not len(rest) and len(rows) < rows.shape[1]:
        rows = rows.astype(np.float64)
        alpha, held_out = regress_dual(rows @ rows.T, own, penalty, groups)
        weights = rows.T @ alpha
    else:
        system, cross = _statistics(lambda r: design(features(r), np.float32), targets, rest, rows)
        complete = rows if own.complete.all() else rows[own.complete]
        system += complete.T @ complete
        system[np.diag_indices_from(system)] += penalty if metric is None else 1e-4 * penalty
        if metric is not None:
            system[:-1, :-1] += penalty * metric
        root = inverse_root(system)
        del complete
        white = _times_triangle(rows, root)
        weights, held_out = _solve(white, root.T @ cross, own, groups)
        weights = root @ weights
    bias = np.sqrt(unit) * weights[-1] - mean @ weights[:-1]
    held_out = held_out[np.searchsorted(kept, train.held_rows)]
    weights, bias, held_out = (a.astype(np.float32) for a in (weights[:-1], bias, held_out))
    return Regression(weights, bias, held_out, penalty)


def _times_triangle(rows: Floats, upper: Floats) -> Floats:
    """``rows @ upper`` in the place of ``rows``, at half the work of a full product."""
    from scipy.linalg import get_blas_funcs  # Slow to import; only fitting needs it.

    multiply = get_blas_funcs("trmm", (rows,))
    return np.asarray(multiply(1.0, upper.T, rows.T, lower=True, overwrite_b=True).T)


def _statistics(
    design: Features, targets: Targets, rest: Ints, like: Floats
) -> tuple[Floats, Floats]:
    """X'X and X'Y over the ``rest`` of the rows, of which one block at a time is in memory."""

    def block_sums(chosen: Ints) -> tuple[Floats, Floats]:
        rows = design(chosen)
        return rows.T @ rows, (targets.values[chosen].T @ rows).T

    shapes = [(like.shape[1],) * 2, (like.shape[1], targets.values.shape[1])]

    def total(terms: Iterable[Sequence[Floats]]) -> Sequence[Floats]:
        sums = [np.zeros(shape) for shape in shapes]
        for pair in terms:
            for found, term in zip(sums, pair, strict=True):
                found += term
        return sums

    def part_sums(part: Ints) -> Sequence[Floats]:
        return total(map_parallel(block_sums, (part[b] for b in blocks(len(part), _BLOCK_ROWS)), 1))

    parts = [rest[part] for part in blocks(len(rest), _PART_ROWS)]
    gram, cross = total(progress(map_parts(part_sums, parts), "Summing", len(parts)))
    # The blocks' float32 rounding must not make the system indefinite.
    gram[np.diag_indices_from(gram)] += 1e-7 * gram.trace()
    return gram, cross


def _solve(white: Floats, cross: Floats, targets: Targets, groups: Ints) -> tuple[Floats, Floats]:
    """Weights and held-out outputs, in coordinates where the complete rows' system is I.

    Leaving group g out turns its residuals e_g into (I - H_gg)^-1 e_g, with H the hat matrix.
    """
    weights = cross + (targets.values.T @ white).T
    truth = targets.dense()
    shared = GroupBlocks.zero(groups).plus_outer(white, -1)
    held_out = np.empty(truth.shape)
    for columns, extra in targets.patterns():
        # With Z the extra rows, (I + Z'Z)^-1 = I - D D'.
        _, singular, directions = np.linalg.svd(white[extra], full_matrices=False)
        downdate = directions.T * (singular / np.sqrt(1 + singular**2))
        weights[:, columns] -= downdate @ (downdate.T @ weights[:, columns])
        outputs = white @ weights[:, columns].astype(white.dtype)
        known = targets.complete.copy()
        known[extra] = True
        system = (
            shared.plus_outer(white @ downdate.astype(white.dtype))
            .masked(known)
            .plus_diagonal(np.ones(len(known)))
        )
        held_out[:, columns] = truth[:, columns] - system.solve(truth[:, columns] - outputs)
    return weights, held_out
