"""The one splitter. It holds out whole groups, and near-duplicates are a group unasked."""

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.images import Images
from crossrank.core.errors import CrossrankError
from crossrank.core.numerics.reduction import Reduction, unit_rows
from crossrank.core.parallel import blocks, map_parallel
from crossrank.core.retrieval.ranking import top_ranked

# Rows are near-duplicates above the first cosine. A burst is a small part of a collection: where
# such links join more, the rows merely lie in a dense place, as all do in few dimensions, and the
# next cosine applies there.
_COSINES = (0.95, 0.995, 0.9999)
_BURST_SHARE, _BURST_ROWS = 0.05, (8, 500)
_LINKS_A_ROW = 16
# A crop or another exposure can fall well below that cosine, yet stands apart from all else: its
# distance is under this share of the distance to the last of those links.
_GAP, _GAP_COSINE = 0.6, 0.72
# Other photos of one subject get that near too. Below this cosine, links count only where bursts
# are the rule: where this share of the rows has a link above it.
_SURE_COSINE, _BURSTS_ARE_USUAL = 0.86, 0.3
_SKETCH_ROWS, _SKETCH_WIDTH = 20_000, 128


def choose_probes(candidates: Ints, given: Ints, limit: int, seed: int) -> Ints:
    """About ``limit`` of the candidate rows, in whole ``given`` groups; all if they are few."""
    if len(candidates) <= 2 * limit:
        return candidates
    own = np.where(given[candidates] < 0, -1 - candidates, given[candidates])
    _, members, sizes = np.unique(own, return_inverse=True, return_counts=True)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    chosen = shuffled[: 1 + np.searchsorted(np.cumsum(sizes[shuffled]), limit)]
    return candidates[np.isin(members, chosen)][: 2 * limit]


def find_groups(images: Images, given: Ints | None = None, probes: Ints | None = None) -> Ints:
    """(rows,): join the rows that share a ``given`` group and those that are near-duplicates.

    Near-duplicates are sought for the ``probes`` alone, if given, which takes linear time.
    """
    count = len(images)
    probes = np.arange(count) if probes is None else probes
    links, cosines = _near_pairs(images, probes)
    sure = (cosines > _SURE_COSINE) & (links[0] != links[1])
    if len(np.unique(links[1, sure])) < _BURSTS_ARE_USUAL * len(probes):
        links, cosines = links[:, sure], cosines[sure]
    for closer in (*_COSINES[1:], np.inf):
        groups = _components(links, count)
        crowded = np.bincount(groups)[groups] > np.clip(_BURST_SHARE * count, *_BURST_ROWS)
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


def _near_pairs(images: Images, probes: Ints) -> tuple[Ints, Floats]:
    """(2, pairs) rows whose standardised vectors are near, and their cosines."""
    vectors = images[probes].vectors
    reduction = Reduction.fit(vectors)
    if len(images) > _SKETCH_ROWS and vectors.shape[1] > _SKETCH_WIDTH:
        # A random projection keeps high cosines to within a few hundredths.
        noise = np.random.default_rng(0).normal(size=(vectors.shape[1], _SKETCH_WIDTH))
        reduction = attrs.evolve(reduction, axes=np.linalg.qr(noise)[0].astype(np.float32))
    asked = unit_rows(reduction(vectors))

    def least_cosines(rows: slice) -> Floats:
        cosines = asked[rows] @ asked.T
        last = np.take_along_axis(cosines, top_ranked(cosines, _LINKS_A_ROW)[:, -1:], axis=1)
        return np.asarray((1 - _GAP * (1 - last)).clip(_GAP_COSINE, _COSINES[0]))

    least = np.full((len(asked), 1), _COSINES[0], np.float32)
    if len(asked) > 2 * _LINKS_A_ROW:
        least = np.concatenate(list(map_parallel(least_cosines, blocks(len(asked), 256))))

    def neighbours(rows: slice) -> tuple[Ints, Floats]:
        cosines = unit_rows(reduction(images[rows].vectors)) @ asked.T
        near = cosines > least.T
        for row in np.flatnonzero(np.count_nonzero(near, axis=1) > _LINKS_A_ROW):
            near[row, np.argpartition(cosines[row], -_LINKS_A_ROW)[:-_LINKS_A_ROW]] = False
        first, second = np.divmod(np.flatnonzero(near), len(asked))
        return np.stack([first + rows.start, probes[second]]), cosines[first, second]

    found = list(map_parallel(neighbours, blocks(len(images), max(64, (1 << 21) // len(asked)))))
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
