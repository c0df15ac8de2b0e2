"""The words of an image's nearest training rows."""

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Floats, Ints
from crossrank.core.data.labels import Labels
from crossrank.core.parallel import blocks, map_parallel
from crossrank.core.retrieval.ranking import top_ranked
from crossrank.core.state import State


@attrs.frozen(eq=False)
class Neighbours(State):
    """``points`` (rows, dimensions) have unit length. Of the nearest ``count``, each weighs
    exp(-sharpness * its distance beyond the nearest / the furthest one's)."""

    points: Floats
    labels: Labels
    count: int
    sharpness: float

    def words(self, queries: Floats, groups: tuple[Ints, Ints] | None = None) -> Floats:
        """(queries, words): the weighted share of yes, among the neighbours where it is known.

        With ``groups`` for the queries and the points, a query's own group is left out.
        """

        def vote(part: slice) -> Floats:
            cosines = queries[part] @ self.points.T
            if groups:
                cosines[groups[0][part, None] == groups[1]] = -9
            nearest = top_ranked(cosines, self.count)
            near = np.take_along_axis(cosines, nearest, axis=1)
            gaps = np.where(near > -2, near[:, :1] - near, 0)
            weights = np.exp(-self.sharpness * gaps / gaps.max(axis=1, keepdims=True).clip(1e-6))
            starts = np.arange(len(near) + 1) * near.shape[1]
            votes = sparse.csr_array(
                ((weights * (near > -2)).ravel(), nearest.ravel(), starts), cosines.shape
            )
            known = (votes @ self.labels.complete)[:, None] + (
                votes @ self.labels.reviewed
            ).toarray()
            # A faint prior orders the words that no neighbour has.
            yes = (votes @ self.labels.yes).toarray() + 0.05 * self.labels.frequencies
            return np.asarray(yes / (known + 0.05), np.float32)

        size = max(16, (1 << 21) // len(self.points))
        return np.concatenate(list(map_parallel(vote, blocks(len(queries), size))))
