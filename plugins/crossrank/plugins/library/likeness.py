"""What photos' vectors say with few or no tags: which are alike, and a tag from its examples."""

from collections.abc import Mapping

import attrs
import numpy as np

from crossrank.core import Bools, Dataset, Floats, Ints, blocks, fit_logistic, sigmoid, unit_rows

# A taught tag is only queued for review until it has this many yeses and noes.
ENOUGH_YESES, ENOUGH_NOES = 10, 5
_QUEUED = 1000
_SHARPNESS, _PENALTY = 3.0, 0.1
# The log-odds as a line in the log of the score, before any answers have bent it.
_PRIOR = np.array([1.0, 2.5])
# Under this score an example was found by the user, not by the queue, and is no fair sample.
_LEAST_FAIR_SCORE = 0.1
_MOST_ANSWERS = 2000


@attrs.frozen(eq=False)
class Likeness:
    """The library's vectors, each less their ``centre`` and at ``unit`` length."""

    centre: Floats
    unit: Floats

    @classmethod
    def of(cls, dataset: Dataset) -> "Likeness":
        vectors = dataset.images.vectors
        centre = vectors.mean(axis=0)
        return cls(centre, unit_rows(vectors - centre))

    def cosines(self, vector: Floats) -> Floats:
        """(photos,)."""
        return np.asarray(self.unit @ unit_rows(vector[None] - self.centre)[0])

    def teach(self, answers: Mapping[int, bool], precision: float) -> tuple[Ints, Floats, Bools]:
        """The likeliest rows for a tag, their probabilities, and which of them are accepted.

        Kernel ridge regression on the answered rows alone. Its prior mean is zero, so a photo
        unlike any example scores nothing, without being learned as a no. The probabilities are a
        logistic curve through the answers' leave-one-out scores, which has to reach
        ``precision`` by a standard error.
        """
        rows = np.array(list(answers))[:: -(-len(answers) // _MOST_ANSWERS)]
        truth = np.array([answers[row] for row in rows.tolist()], np.float64)
        examples = self.unit[rows]
        inverse = np.linalg.inv(_kernel(examples, examples) + _PENALTY * np.eye(len(rows)))
        weights = inverse @ truth
        held_out = truth - weights / np.diag(inverse)
        fair = held_out >= _LEAST_FAIR_SCORE
        seen, counted = _line(held_out), fair * float(not truth.all())
        curve = fit_logistic(seen, truth, counted, _PRIOR)
        fitted = sigmoid(curve @ seen)
        covariance = np.linalg.inv((seen * counted * fitted * (1 - fitted)) @ seen.T + np.eye(2))
        parts = blocks(len(self.unit), 4096)
        scores = np.concatenate([_kernel(self.unit[part], examples) @ weights for part in parts])
        rises, line = curve[1] > 0, _line(scores)
        probabilities = sigmoid((curve if rises else _PRIOR) @ line)
        trusted = rises and truth.sum() >= ENOUGH_YESES and (1 - truth).sum() >= ENOUGH_NOES
        error = np.sqrt((line * (covariance @ line)).sum(axis=0))
        accepted = (sigmoid(curve @ line - error) >= precision) & trusted
        best = np.argsort(-scores, kind="stable")[: accepted.sum() + _QUEUED + len(answers)]
        return best, probabilities[best], accepted[best]


def _line(scores: Floats) -> Floats:
    return np.stack([np.ones(len(scores)), np.log(scores.clip(1e-3))])


def _kernel(first: Floats, second: Floats) -> Floats:
    """1 for the same direction, and 0 for unrelated ones."""
    return np.asarray(np.expm1(_SHARPNESS * (first @ second.T)) / np.expm1(_SHARPNESS), np.float64)
