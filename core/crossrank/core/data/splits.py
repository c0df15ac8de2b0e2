"""The one splitter. It holds out whole groups, and near-duplicates are a group unasked."""

import numpy as np
from scipy import sparse

from crossrank.core.arrays import Floats, Ints
from crossrank.core.errors import CrossrankError
from crossrank.core.parallel import blocks, map_parallel

NEAR_COSINE = 0.95
# A burst is small. Rows with more neighbours than this merely lie in a dense place, as every
# row does in few dimensions, and chaining them would leave nothing to hold out.
_NEIGHBOURS = 32


def find_groups(vectors: Floats, given: Ints | None = None) -> Ints:
    """(rows,): join the rows that share a ``given`` group and those that are near-duplicates."""
    from scipy.sparse.csgraph import connected_components  # Slow to import; only fitting needs it.

    count = len(vectors)
    first, second = _near_duplicates(vectors)
    if given is not None:
        rows = np.flatnonzero(given >= 0)
        _, leaders, members = np.unique(given[rows], return_index=True, return_inverse=True)
        first, second = np.append(first, rows), np.append(second, rows[leaders[members]])
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    groups: Ints = connected_components(links, directed=False)[1]
    return groups


def _near_duplicates(vectors: Floats) -> tuple[Ints, Ints]:
    """Pairs whose standardised vectors have a cosine above ``NEAR_COSINE``."""
    unit = (vectors - vectors.mean(axis=0)) / vectors.std(axis=0).clip(1e-12)
    unit = (unit / np.linalg.norm(unit, axis=1, keepdims=True).clip(1e-12)).astype(np.float32)

    def neighbours(rows: slice) -> Ints:
        near = unit[rows] @ unit.T > NEAR_COSINE
        near[np.count_nonzero(near, axis=1) > _NEIGHBOURS] = False
        return np.flatnonzero(near) + rows.start * len(unit)

    found = map_parallel(neighbours, blocks(len(unit), max(64, (1 << 21) // len(unit))))
    return np.divmod(np.concatenate(list(found)), len(unit))


def assign_folds(groups: Ints, folds: int, seed: int) -> Ints:
    """(rows,): each row's fold. Folds hold whole groups, and are as even as those allow."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise CrossrankError(
            "No rows can be held out: all are in one group, or near-duplicates of each other. "
            "Add other photos or split the group."
        )
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    loads = [0] * folds
    chosen = np.empty(len(sizes), np.int64)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist():
        chosen[group] = fold = loads.index(min(loads))
        loads[fold] += int(sizes[group])
    return chosen[members]
