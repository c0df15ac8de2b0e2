"""Any vectors in the non-negative form that the mappings need."""

import attrs
import numpy as np

from crossrank.core import Floats, Sphere, State, root_rows


@attrs.frozen(eq=False)
class Parts(State):
    """Histograms are square-rooted; other vectors split into positive and negative parts.

    A dense histogram is split too where it is the input: non-negative weights on it could
    otherwise say little but its mean.
    """

    sphere: Sphere
    sparse: bool

    @classmethod
    def fit(cls, vectors: Floats) -> "Parts":
        return cls(Sphere.fit(vectors), bool(np.count_nonzero(vectors) < vectors.size / 4))

    def inputs(self, vectors: Floats) -> Floats:
        return self.outputs(vectors) if self.sparse else self._split(vectors)

    def outputs(self, vectors: Floats) -> Floats:
        return root_rows(vectors) if self.sphere.histograms else self._split(vectors)

    def centred(self, outputs: Floats) -> Floats:
        """Outputs, or predictions of them, in the sphere's coordinates but at their own length."""
        if self.sphere.histograms:
            return self.sphere.reduction(outputs)
        positive, negative = np.hsplit(outputs, 2)
        return np.asarray(positive - negative)

    def _split(self, vectors: Floats) -> Floats:
        points = self.sphere(vectors)
        return np.hstack([points.clip(0), (-points).clip(0)])
