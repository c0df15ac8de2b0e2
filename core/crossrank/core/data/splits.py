"""The one splitter. It holds out whole groups, and near-duplicates are a group unasked."""

import numpy as np
from scipy import sparse

from crossrank.core.arrays import Floats, Ints
from crossrank.core.errors import CrossrankError
from crossrank.core.numerics.reduction import Reduction, unit_rows
from crossrank.core.parallel import blocks, map_parallel
from crossrank.core.retrieval.ranking import top_ranked

# Rows are near-duplicates above the first cosine. A burst is a small part of a collection: where
# such links join more, the rows merely lie in a dense place, as all do in few dimensions, and the
# next cosine applies there.
_COSINES = (0.95, 0.995, 0.9999)
_BURST_SHARE, _BURST_ROWS = 0.05, 8
_LINKS_A_ROW = 16
# A crop or another exposure can fall well below that cosine, yet stands apart from all else: its
# distance is under this share of the distance to the last of those links.
_GAP, _GAP_COSINE = 0.5, 0.78


def find_groups(vectors: Floats, given: Ints | None = None) -> Ints:
    """(rows,): join the rows that share a ``given`` group and those that are near-duplicates."""
    count = len(vectors)
    links, cosines = _near_pairs(vectors)
    for closer in (*_COSINES[1:], np.inf):
        groups = _components(links, count)
        crowded = np.bincount(groups)[groups] > max(_BURST_ROWS, _BURST_SHARE * count)
        kept = ~crowded[links[0]] | (cosines > closer)
        links, cosines = links[:, kept], cosines[kept]
    if given is not None:
        rows = np.flatnonzero(given >= 0)
        _, leaders, members = np.unique(given[rows], return_index=True, return_inverse=True)
        links = np.hstack([links, [rows, rows[leaders[members]]]])
    return _components(links, count)


def _components(links: Ints, count: int) -> Ints:
    from scipy.sparse.csgraph import connected_components  # Slow to import; only fitting needs it.

    graph = sparse.coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _near_pairs(vectors: Floats) -> tuple[Ints, Floats]:
    """(2, pairs) rows whose standardised vectors are near, and their cosines."""
    unit = unit_rows(Reduction.fit(vectors)(vectors))

    def neighbours(rows: slice) -> tuple[Ints, Floats]:
        cosines = unit[rows] @ unit.T
        nearest = top_ranked(cosines, _LINKS_A_ROW)
        near = np.take_along_axis(cosines, nearest, axis=1)
        apart = (
            (1 - near < _GAP * (1 - near[:, -1:]))
            & (near > _GAP_COSINE)
            & (len(unit) > 2 * _LINKS_A_ROW)
        )
        first, rank = np.nonzero(apart | (near > _COSINES[0]))
        return np.stack([first + rows.start, nearest[first, rank]]), near[first, rank]

    found = list(map_parallel(neighbours, blocks(len(unit), max(64, (1 << 21) // len(unit)))))
    return np.hstack([links for links, _ in found]), np.concatenate([c for _, c in found])


def assign_folds(groups: Ints, folds: int, seed: int) -> Ints:
    """(rows,): each row's fold. Folds hold whole groups, and are as even as those allow."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise CrossrankError(
            "No rows can be held out: all are in one group or are near-duplicates. "
            "Add other photos or split the group."
        )
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    loads = [0] * folds
    chosen = np.empty(len(sizes), np.int64)
    for group in shuffled[np.argsort(-sizes[shuffled], kind="stable")].tolist():
        chosen[group] = fold = loads.index(min(loads))
        loads[fold] += int(sizes[group])
    return chosen[members]
