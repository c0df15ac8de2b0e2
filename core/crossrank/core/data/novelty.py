"""Holding out whole clusters, where the tagged photos are not a fair sample of the rest.

People tag a few shoots. Each tagged photo then has a near neighbour that the untagged ones lack,
and held-out figures flatter. Clusters are held out instead, just large enough that held-out
photos are as far from the rest as the untagged photos are.
"""

import numpy as np

from crossrank.core.arrays import Floats, Ints
from crossrank.core.numerics.kernels import Sphere
from crossrank.core.numerics.kmeans import nearest_centres
from crossrank.core.parallel import blocks

_SAMPLE, _LEAST_ROWS = 2500, 40
_CLUSTERS = (200, 80, 40, 20, 14, 10)
# A photo is novel if it is further from the tagged set than nine in ten tagged photos are. In a
# fair sample, a tenth are; this allows for chance.
_NOVEL_SHARE = 0.17


def coarsen_groups(tagged: Floats, untagged: Floats, groups: Ints) -> Ints:
    """``groups`` (tagged rows,), or unions of them if the untagged vectors are novel."""
    if min(len(tagged), len(untagged)) < _LEAST_ROWS:
        return groups
    step = -(-len(tagged) // _SAMPLE)
    sphere = Sphere.fit(tagged)
    points = sphere(tagged[::step])
    cosines, outside = points @ points.T, (sphere(untagged) @ points.T).max(axis=1)

    def novel(own: Ints, share: float) -> float:
        inside = np.where(own[:, None] == own, -1, cosines).max(axis=1)
        return float(np.mean(outside < np.quantile(inside, share)))

    if novel(groups[::step], 0.1) <= _NOVEL_SHARE + 1 / np.sqrt(len(untagged)) / 2:
        return groups
    from scipy.cluster import hierarchy  # Slow to import, and seldom needed.

    distances = np.sqrt((2 - 2 * cosines[np.triu_indices(len(points), 1)]).clip(0))
    tree = hierarchy.linkage(distances, "ward")
    for count in _CLUSTERS:
        clusters = hierarchy.fcluster(tree, count, "maxclust")
        if count < len(points) / 2 and novel(clusters, 0.5) <= 0.5:
            break
    if step > 1:
        centres = np.stack([points[clusters == c].mean(axis=0) for c in np.unique(clusters)])
        clusters = np.concatenate(
            [nearest_centres(sphere(tagged[rows]), centres) for rows in blocks(len(tagged), 8192)]
        )
    # A group follows its first row, so that none is split and no two clusters are chained.
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    coarse: Ints = clusters[firsts][members]
    return coarse if len(np.unique(coarse)) > 2 else groups
