"""Any ranker's scores as the inputs of a logistic model."""

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.state import State


@attrs.frozen
class ScoreScale(State):
    """Takes the unit out of a ranker's scores: their median, and two spreads around it."""

    median: float
    typical: float
    deviation: float

    @classmethod
    def fit(cls, scores: Floats) -> "ScoreScale":
        sample = scores[:: -(-scores.size // 200_000)].astype(np.float64)
        median, deviation = float(np.median(sample)), float(sample.std())
        if np.ptp(sample) == 0:
            return cls(median, 1.0, 1.0)
        return cls(median, max(float(np.median(abs(sample - median))), deviation / 100), deviation)

    def terms(self, scores: Floats) -> list[Floats]:
        """One like a logarithm, which suits probabilities, and one linear, which suits logits."""
        offset = (scores - self.median).astype(np.float32, copy=False)
        return [np.arcsinh(offset / self.typical), (offset / self.deviation).clip(-50, 50)]
