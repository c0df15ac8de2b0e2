"""Any ranker with any verifier: the pair is again a ranker, whose results carry verdicts."""

import math

import attrs
import numpy as np

from crossrank.core.arrays import Bools, Floats
from crossrank.core.data.images import Images
from crossrank.core.data.queries import Queries
from crossrank.core.interfaces import RankerModel, VerifierModel
from crossrank.core.retrieval.ranking import top_ranked
from crossrank.core.retrieval.scoring import checked, image_scores, over_images, word_scores


@attrs.frozen
class Verdicts:
    """Scores, and which candidates were accepted; None where nothing verified them."""

    scores: Floats
    accepted: Bools | None = None

    def beside(self, unverified: Floats) -> "Verdicts":
        """With more columns of scores, which ``accepted`` does not reach."""
        return Verdicts(np.hstack([self.scores, unverified]), self.accepted)


@attrs.frozen(eq=False)
class Pair(RankerModel):
    """The verifier judges the ranker's best ``depth`` words, or ``image_depth`` images.

    With no ranker, it judges everything by its own evidence.
    """

    ranker: RankerModel | None
    verifier: VerifierModel
    words: int
    depth: int | None = None
    image_depth: int | None = None

    def score_words(self, images: Images) -> Floats:
        return self.judge_words(images).scores

    def score_images(self, queries: Queries, images: Images) -> Floats:
        return self.judge_images(queries, images).scores

    def alone(self) -> "Pair":
        return Pair(None, self.verifier, self.words)

    def judge_words(self, images: Images) -> Verdicts:
        """(images, words)."""
        ranked = self.ranked(images)
        probabilities = self.probabilities(images, ranked)
        return self.verdicts(probabilities, self.trusted(probabilities), ranked, self.depth)

    def judge_images(self, queries: Queries, images: Images) -> Verdicts:
        """(queries, images). With an ``image_depth``, ``images`` must be the whole gallery."""

        def score(block: Images) -> Floats:
            words = self.probabilities(block, self.ranked(block))
            return np.stack([queries.probability(p) for p in (words, self.trusted(words))])

        ranked = None
        if self.ranker is not None and (self.image_depth or not self.verifier.graded):
            ranked = image_scores(self.ranker, queries, images)
        probabilities, trusted = over_images(score, images, 2, self.words)
        return self.verdicts(probabilities, trusted, ranked, self.image_depth)

    def trusted(self, probabilities: Floats) -> Floats:
        """(images, words), with zero for the words that may never be accepted."""
        withheld = self.verifier.withheld(alone=self.ranker is None)
        return probabilities if withheld is None else probabilities * ~withheld

    def ranked(self, images: Images) -> Floats | None:
        return None if self.ranker is None else word_scores(self.ranker, images, self.words)

    def probabilities(self, images: Images, ranked: Floats | None) -> Floats:
        probabilities = self.verifier.probabilities(images, ranked)
        return checked(probabilities, (len(images), self.words), self.verifier)

    def verdicts(
        self, probabilities: Floats, trusted: Floats, ranked: Floats | None, depth: int | None
    ) -> Verdicts:
        accepted = trusted >= self.verifier.cut(alone=self.ranker is None)
        if ranked is None or (self.verifier.graded and depth is None):
            return Verdicts(probabilities, accepted)
        verified = np.zeros(ranked.shape, bool)
        np.put_along_axis(verified, top_ranked(ranked, depth), True, axis=1)
        accepted &= verified
        # The ranker's order, squeezed into (0, 1), fills in behind what the verifier decided.
        order = 0.5 + np.arctan(ranked.astype(np.float64)) / math.pi
        if self.verifier.graded:
            return Verdicts(np.where(verified, probabilities, order - 1), accepted)
        return Verdicts(accepted + order, accepted)


def judge_words(ranker: RankerModel, images: Images, words: int) -> Verdicts:
    """(images, words) from any ranker, verified or not."""
    if isinstance(ranker, Pair):
        return ranker.judge_words(images)
    return Verdicts(word_scores(ranker, images, words))


def judge_images(ranker: RankerModel, queries: Queries, images: Images) -> Verdicts:
    """(queries, images) from any ranker, verified or not."""
    if isinstance(ranker, Pair):
        return ranker.judge_images(queries, images)
    return Verdicts(image_scores(ranker, queries, images))


def unverified(ranker: RankerModel) -> RankerModel:
    """A pair's own ranker, or any other ranker itself."""
    return (ranker.ranker or ranker) if isinstance(ranker, Pair) else ranker


def gives_probabilities(ranker: RankerModel) -> bool:
    """Whether every score of words and of queries is the verifier's probability."""
    return (
        isinstance(ranker, Pair)
        and ranker.verifier.graded
        and not (ranker.depth or ranker.image_depth)
    )
