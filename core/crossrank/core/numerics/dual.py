"""Ridge regression from a kernel matrix: exact, and the cheaper form where rows are few.

With G = (K + penalty I)^-1 and alpha = G y, leaving group g out gives the residuals
G_gg^-1 alpha_g. Complete rows give all columns one G; a column's reviewed cells extend it by a
Schur complement, so unknown cells are left out exactly.
"""

import numpy as np

from crossrank.core.arrays import Floats, Ints
from crossrank.core.numerics.group_blocks import GroupBlocks
from crossrank.core.numerics.reduction import inverse_root
from crossrank.core.numerics.targets import Targets

# Tried when the penalty is left open, as multiples of the kernel's mean diagonal.
_PENALTIES = np.logspace(-2.25, 1, 14)
_TRIAL_ROWS, _TRIAL_COLUMNS = 1000, 256


def regress_dual(
    kernel: Floats, targets: Targets, penalty: float, groups: Ints | None = None
) -> tuple[Floats, Floats]:
    """alpha (rows, columns), and each row's prediction had its group been left out.

    ``kernel`` (rows, rows) is overwritten. With no ``groups``, each row is its own.
    """
    truth = targets.dense().astype(kernel.dtype)
    others = np.flatnonzero(~targets.complete)
    kernel[np.diag_indices_from(kernel)] += penalty
    beside = kernel[:, others]
    # An identity block stands in for the incomplete rows, so that no row changes its number.
    kernel[others], kernel[:, others], kernel[others, others] = 0, 0, 1
    root = inverse_root(kernel)
    alpha = root @ (root.T @ (truth * targets.complete[:, None]))
    shared = GroupBlocks.zero(np.arange(len(truth)) if groups is None else groups).plus_outer(root)
    explained = root @ (root.T @ (beside * targets.complete[:, None]))
    held_out = np.empty_like(truth)
    for columns, extra in targets.patterns():
        blocks, at = shared, np.searchsorted(others, extra)
        if len(extra):
            added = -explained[:, at]
            added[extra, np.arange(len(extra))] = 1
            added = added @ inverse_root((beside[:, at].T @ added).astype(np.float64))
            alpha[:, columns] += added @ (added.T @ truth[:, columns])
            reviewed = np.isin(np.arange(len(truth)), extra)
            blocks = shared.plus_outer(added).plus_diagonal(-1.0 * reviewed)
        outputs = truth[:, columns] - blocks.solve(alpha[:, columns])
        unknown = ~np.isin(others, extra)
        outputs[others[unknown]] = (beside.T @ alpha[:, columns])[unknown]
        held_out[:, columns] = outputs
    return alpha, held_out


def trial_rows(targets: Targets, seed: int) -> Ints:
    """The complete rows on which settings are tried. The best penalty is a ratio of noise to
    signal, so it changes slowly with the number of rows."""
    complete = np.flatnonzero(targets.complete)
    return np.sort(np.random.default_rng(seed).permutation(complete)[:_TRIAL_ROWS])


def best_penalty(
    kernel: Floats, targets: Targets, groups: Ints, penalty: float | None = None
) -> tuple[float, float]:
    """The penalty with the least held-out squared error on complete rows, and that error.

    ``kernel`` has no constant yet. A given ``penalty`` is the only one tried.
    """
    unit = max(float(kernel.trace()) / len(kernel), 1e-12)
    truth = targets.dense()
    truth = truth[:, np.argsort(-truth.var(axis=0), kind="stable")[:_TRIAL_COLUMNS]]
    values, axes = np.linalg.eigh((kernel + unit).astype(np.float32))
    rotated, empty = axes.T @ truth, GroupBlocks.zero(groups)
    tried = unit * _PENALTIES if penalty is None else [penalty]
    errors = []
    for candidate in tried:
        inverse = 1 / (values.clip(0) + np.float32(candidate))
        blocks = empty.plus_outer(axes * np.sqrt(inverse))
        errors.append(float(np.square(blocks.solve(axes @ (rotated * inverse[:, None]))).sum()))
    return float(tried[int(np.argmin(errors))]), min(errors)
