"""Ridge regression of every word on shared features, with held-out outputs in closed form.

Complete rows give all words one Gram matrix, which is factorised once. A word's reviewed cells on
other rows are a low-rank update to it, so unknown cells are left out exactly.
"""

from collections.abc import Iterator

import attrs
import numpy as np

from crossrank.core.arrays import Bools, Floats, Ints
from crossrank.core.data.labels import Labels

# Tried when the penalty is left open, as multiples of the Gram matrix's mean eigenvalue.
_PENALTIES = np.logspace(-3, 2.5, 12)
_SAMPLE_CELLS = 1 << 18


@attrs.frozen(eq=False)
class WordRegression:
    """``features @ weights + bias`` predicts each word. ``held_out`` (rows, words) is that
    prediction for each training row, had its whole group been left out."""

    weights: Floats
    bias: Floats
    held_out: Floats
    penalty: float


def reviewed_rows(labels: Labels) -> Iterator[tuple[Ints, Ints]]:
    """(words, rows): the words that are known on exactly these incomplete rows."""
    cells = labels.reviewed.tocsc()
    patterns: dict[tuple[int, ...], list[int]] = {}
    for word, rows in enumerate(np.split(cells.indices, cells.indptr[1:-1])):
        patterns.setdefault(tuple(rows.tolist()), []).append(word)
    for pattern, words in patterns.items():
        yield np.array(words), np.array(pattern, np.int64)


def regress_words(
    features: Floats, labels: Labels, groups: Ints, penalty: float | None = None
) -> WordRegression:
    """Minimise |features W + b - yes|^2 + penalty |W|^2 over each word's known rows.

    A penalty of None is chosen by held-out error; 0 gives the pseudo-inverse solution.
    """
    complete = labels.complete
    mean = (features[complete] if complete.any() else features).mean(axis=0, dtype=np.float64)
    centred = features - mean
    values, axes = _spectrum(centred, complete)
    # Centring makes the intercept one more eigenvector, and it takes no penalty.
    rotated = np.column_stack([centred @ axes, np.ones(len(features))])
    values = np.append(values, max(complete.sum(), 1e-3))
    penalised = np.append(np.ones(axes.shape[1]), 0)
    unit = max(float(np.vdot(centred, centred)) / features.shape[1], 1e-12)
    del centred
    if penalty is None:
        penalty = unit * _best_penalty(rotated, values, unit * penalised, labels, groups)
    scale = 1 / np.sqrt(values + max(penalty, 1e-9 * unit) * penalised)
    weights, held_out = _solve(np.multiply(rotated, scale, out=rotated), labels, groups)
    weights *= scale[:, None]
    unrotated = axes @ weights[:-1]
    return WordRegression(
        unrotated.astype(np.float32),
        (weights[-1] - mean @ unrotated).astype(np.float32),
        held_out.astype(np.float32),
        penalty,
    )


def _spectrum(centred: Floats, complete: Bools) -> tuple[Floats, Floats]:
    """The eigenvalues and axes of the complete rows' Gram matrix, within the span of all rows."""
    wide = len(centred) < centred.shape[1]
    span = np.linalg.qr(centred.T)[0] if wide else None
    base = centred if complete.all() else centred[complete]
    base = base if span is None else base @ span
    values, axes = np.linalg.eigh(base.T @ base)
    return values.clip(0), axes if span is None else span @ axes


def _best_penalty(
    rotated: Floats, values: Floats, penalised: Floats, labels: Labels, groups: Ints
) -> float:
    """The multiple of ``penalised`` with the least held-out squared error on complete rows."""
    rows = np.flatnonzero(labels.complete)
    if len(np.unique(groups[rows])) < 3:
        return 1.0
    cross = (labels.yes[rows].T @ rotated[rows]).T.astype(np.float32)
    # Every stride-th group is enough to tell the penalties apart.
    stride = -(-len(rows) * max(labels.words, 128) // _SAMPLE_CELLS)
    rows = rows[np.unique(groups[rows], return_inverse=True)[1] % stride == 0]
    sample, truth = rotated[rows].astype(np.float32), labels.yes[rows].toarray()
    errors = []
    for multiple in _PENALTIES:
        inverse = (1 / (values + multiple * penalised)).astype(np.float32)
        residuals = truth - sample @ (cross * inverse[:, None])
        held = _leave_groups_out(sample * np.sqrt(inverse), residuals, groups[rows])
        errors.append(np.square(held).sum())
    return float(_PENALTIES[np.argmin(errors)])


def _solve(white: Floats, labels: Labels, groups: Ints) -> tuple[Floats, Floats]:
    """Weights and held-out outputs, in coordinates where the complete rows' system is I."""
    weights = (labels.yes.T @ white).T
    held_out = np.empty((len(white), labels.words))
    for words, extra in reviewed_rows(labels):
        # With Z the extra rows, (I + Z'Z)^-1 = I - D D'.
        _, singular, directions = np.linalg.svd(white[extra], full_matrices=False)
        downdate = directions.T * (singular / np.sqrt(1 + singular**2))
        weights[:, words] -= downdate @ (downdate.T @ weights[:, words])
        outputs = white @ weights[:, words]
        known = np.union1d(np.flatnonzero(labels.complete), extra)
        truth = labels.yes[known][:, words].toarray()
        rows = white if len(known) == len(white) else white[known]
        residuals = _leave_groups_out(rows, truth - outputs[known], groups[known], rows @ downdate)
        outputs[known] = truth - residuals
        held_out[:, words] = outputs
    return weights, held_out


def _leave_groups_out(
    plus: Floats, residuals: Floats, groups: Ints, minus: Floats | None = None
) -> Floats:
    """(I - H_gg)^-1 e_g for each group g, where the hat matrix H = plus plus' - minus minus'."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    held = np.empty_like(residuals)
    for size in np.unique(sizes):
        members = order[starts[sizes == size, None] + np.arange(size)]
        system = (1 + 1e-12) * np.eye(size) - _hat_blocks(plus[members])
        if minus is not None:
            system += _hat_blocks(minus[members])
        errors = residuals[members]
        held[members] = (
            errors / system.clip(1e-12) if size == 1 else np.linalg.solve(system, errors)
        )
    return held


def _hat_blocks(rows: Floats) -> Floats:
    return np.asarray(rows @ rows.transpose(0, 2, 1))
