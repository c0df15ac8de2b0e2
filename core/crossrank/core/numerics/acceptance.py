"""Which words may be accepted, and the cut that keeps a precision, from held-out rows."""

import numpy as np

from crossrank.core.arrays import Bools, Floats, Ints
from crossrank.core.interfaces import Expectation

_LEAST_Z, _LEAST_CORRELATION = 3.0, 0.1
_ENOUGH_TO_TELL = 5


def unpredictable(scores: Floats, truth: Bools, known: Bools) -> Bools:
    """(words,): those whose held-out scores hardly correlate with their truth, as a year's do.

    A word on most photos could otherwise be accepted for its frequency alone.
    """
    counts = known.sum(axis=0).clip(1)
    x, y = ((v - (v * known).sum(axis=0) / counts) * known for v in (scores, truth))
    spread = np.sqrt(np.square(x).sum(axis=0) * np.square(y).sum(axis=0))
    correlations = (x * y).sum(axis=0) / spread.clip(1e-30)
    weak = correlations < np.maximum(_LEAST_Z / np.sqrt(counts), _LEAST_CORRELATION)
    return np.asarray(weak & (truth.sum(axis=0) >= _ENOUGH_TO_TELL))


def precision_cut(
    probabilities: Floats, truth: Bools, precision: float, inflation: float = 1
) -> tuple[float | None, Expectation]:
    """The lowest cut whose accepted cells have a Wilson lower bound of ``precision`` at z = 1,
    and of 0.03 less at z = 2.5.

    No cell under half that probability is accepted: on easy data, wrong tags would otherwise be
    let in until the rate had sunk to the target. Each wrong cell counts ``inflation`` times.
    """
    candidates = probabilities >= precision / 2
    order = np.argsort(-probabilities[candidates])
    cuts, right = probabilities[candidates][order], np.cumsum(truth[candidates][order])
    count = np.arange(1, len(cuts) + 1)

    def lower(z: float) -> Floats:
        spread = z * np.sqrt(right * (count - right) / count + z * z / 4)
        return discounted((right + z * z / 2 - spread) / (count + z * z))

    def discounted(rate: Floats) -> Floats:
        return np.asarray(rate / (rate + inflation * (1 - rate)))

    ends_a_tie = np.diff(cuts, append=-1) != 0
    passing = np.flatnonzero(
        (lower(1) >= precision) & (lower(2.5) >= precision - 0.03) & ends_a_tie
    )
    if not len(passing):
        return None, Expectation(None, 0.0)
    last = passing[-1]
    accepted, found = probabilities >= cuts[last], int(right[last])
    wholes: Ints = np.column_stack([accepted.sum(axis=0), truth.sum(axis=0)])
    by_word = (accepted & truth).sum(axis=0)[:, None] / np.where(wholes > 0, wholes, np.nan)
    by_word[:, 0] = discounted(by_word[:, 0])
    expected = float(discounted(right[last] / count[last]))
    return float(cuts[last]), Expectation(expected, found / int(truth.sum()), by_word)
