"""Several rankers as one: the spec ``a+b``. The weights are learned on held-out rows."""

from collections.abc import Sequence

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.data.images import Images
from crossrank.core.data.queries import Queries
from crossrank.core.data.training import Training
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Mapper, Ranker, RankerModel
from crossrank.core.numerics.logistic import fit_logistic, logit, sample_cells, sigmoid
from crossrank.core.numerics.score_scale import ScoreScale
from crossrank.core.retrieval.fitting import fit_held_out
from crossrank.core.retrieval.mapped import as_ranker
from crossrank.core.retrieval.scoring import checked

# The intercept and the word's frequency come before the rankers' terms, and may take any sign.
_FREE_TERMS = 2


@attrs.frozen
class Fusion(Ranker):
    """One logistic model, shared by all words, on each ranker's score and the word's frequency."""

    rankers: tuple[Ranker | Mapper, ...] = attrs.field(converter=tuple)

    @rankers.validator
    def _are_several(self, _: object, rankers: tuple[object, ...]) -> None:
        if len(rankers) < 2 or not all(isinstance(r, Ranker | Mapper) for r in rankers):
            raise CrossrankError("A fusion takes the settings of two or more rankers or mappers.")

    def fit(self, train: Training) -> "FusedRanker":
        return self.fit_held_out(train)[0]

    def fit_held_out(self, train: Training) -> tuple["FusedRanker", Floats]:
        """The scores that teach the weights serve a verifier too, so nothing is fitted twice. The
        few weights have seen these rows; the rankers have not."""
        models, held = zip(*(fit_held_out(as_ranker(r), train) for r in self.rankers), strict=True)
        labels, commonness = train.labels[train.held_rows], logit(train.labels.frequencies)
        scales = tuple(map(ScoreScale.fit, held))
        truth = labels.yes.toarray() > 0
        kept, weights = sample_cells(truth, labels.known(), np.zeros(1), train.rng())
        terms = [np.ones(len(weights)), np.broadcast_to(commonness, truth.shape)[kept]]
        for scale, scores in zip(scales, held, strict=True):
            terms += scale.terms(scores[kept])
        features = np.stack(terms)
        found = _fit_rising(features, truth[kept], weights)

        by_ranker = found[_FREE_TERMS:].reshape(len(models), -1)
        pulls = (found[:, None] * features)[_FREE_TERMS:].reshape(*by_ranker.shape, -1).sum(axis=1)
        spreads = pulls.std(axis=1)
        shares = spreads / max(spreads.sum(), 1e-30)
        fused = FusedRanker(models, scales, by_ranker, found[0] + found[1] * commonness, shares)
        return fused, fused.combine(held)


@attrs.frozen(eq=False)
class FusedRanker(RankerModel):
    """``weights`` is (rankers, terms). ``shares`` is how much each ranker moves the result."""

    rankers: tuple[RankerModel, ...]
    scales: tuple[ScoreScale, ...]
    weights: Floats
    bias: Floats
    shares: Floats

    def score_words(self, images: Images) -> Floats:
        shape = (len(images), len(self.bias))
        return self.combine([checked(r.score_words(images), shape, r) for r in self.rankers])

    def score_images(self, queries: Queries, images: Images) -> Floats:
        return queries.probability(self.score_words(images))

    def combine(self, scores: Sequence[Floats]) -> Floats:
        """(images, words) probabilities from each ranker's scores."""
        logits = np.tile(self.bias, (len(scores[0]), 1))
        for own, scale, weights in zip(scores, self.scales, self.weights, strict=True):
            for weight, term in zip(weights, scale.terms(own), strict=True):
                logits += weight * term
        return sigmoid(logits)


def _fit_rising(features: Floats, truth: Floats, weights: Floats) -> Floats:
    """Logistic coefficients under which a ranker's higher score never lowers the result.

    The most negative term is dropped and the rest are refitted, until none is negative.
    """
    prior = np.zeros(len(features))
    prior[1], prior[_FREE_TERMS::2] = 1.0, 0.1
    used = np.arange(len(features))
    while True:
        found = np.zeros(len(features))
        found[used] = fit_logistic(features[used], truth, weights, prior[used])
        worst = _FREE_TERMS + found[_FREE_TERMS:].argmin()
        if found[worst] >= 0:
            return found
        used = used[used != worst]
