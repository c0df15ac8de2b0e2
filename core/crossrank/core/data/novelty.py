"""How far the tagged photos are from being a fair sample of the rest."""

import numpy as np

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.images import Images
from crossrank.core.numerics.kernels import Sphere

_SAMPLE, _LEAST_ROWS = 5000, 20


def novelty(tagged: Images, untagged: Images, groups: Ints) -> float:
    """The share of untagged photos that are novel, beyond what a fair sample would give: 0 to 1.

    A photo is novel if it is further from the tagged set than nine in ten tagged photos are from
    the other groups. People tag a few shoots, and then most are.
    """
    step = -(-len(tagged) // _SAMPLE)
    known, groups = tagged[::step].vectors, groups[::step]
    if min(len(np.unique(groups)), len(untagged)) < _LEAST_ROWS:
        return 0.0
    sphere = Sphere.fit(np.vstack([known, untagged.vectors]))
    points, probes = sphere(known), slice(None, None, -(-len(known) // 1000))
    inside: Floats = np.where(groups[probes, None] == groups, -1, points[probes] @ points.T).max(1)
    outside = (sphere(untagged.vectors) @ points.T).max(axis=1)
    # Chance moves the share too, the more as near neighbours come in pairs.
    fair = 0.1 + 0.8 * np.sqrt(1 / len(inside) + 1 / len(outside))
    return max(0.0, float((np.mean(outside < np.quantile(inside, 0.1)) - fair) / (1 - fair)))
