"""A Bayesian model (Zhang et al., ICCV 2005): P(f, w) = sum over z of P(z) N(f | z) P(w | z)."""

from typing import Literal

import attrs
import numpy as np

from crossrank.core import (
    BagMixture,
    Bags,
    Floats,
    Gaussians,
    Images,
    Queries,
    Ranker,
    RankerModel,
    Reduction,
    Training,
    indicator,
    kmeans,
    run_em,
    setting,
)


@attrs.frozen
class Bayes(Ranker):
    """A mixture over image-word pairs: each topic is a Gaussian over images, and has its words."""

    topics: int = setting(100, "The components of the mixture.", minimum=1, maximum=2000)
    covariance: Literal["full", "diagonal"] = setting("full", "The shape of each Gaussian.")
    dimensions: int = setting(
        40, "Wider vectors are reduced to this many numbers.", minimum=1, maximum=128
    )
    floor: float = setting(
        2.0, "The least variance of a Gaussian along any axis, in standard units.", minimum=1e-4
    )
    iterations: int = setting(30, "The most EM steps.", minimum=1)
    tolerance: float = setting(1e-2, "EM stops at a smaller gain in log-likelihood.", minimum=0)

    def fit(self, train: Training) -> "BayesModel":
        return self.fit_with_history(train)[0]

    def fit_with_history(self, train: Training) -> tuple["BayesModel", list[float]]:
        """EM on the pairs. ``joint`` (topics, words) is P(z) P(w | z)."""
        reduction = Reduction.fit(train.images.vectors, self.dimensions)
        points, pairs = reduction(train.images.vectors), train.labels.yes.tocoo()
        mixture = BagMixture(
            Bags.singletons(points[pairs.row]), self.covariance == "diagonal", self.floor
        )
        by_word = indicator(pairs.col, np.arange(pairs.nnz), (train.labels.words, pairs.nnz))

        def step(now: tuple[Gaussians, Floats]) -> tuple[tuple[Gaussians, Floats], float]:
            expected = mixture.step(now[0], now[1][:, pairs.col])
            joint = (by_word @ expected.shares.T).T / pairs.nnz
            return (expected.gaussians, joint), expected.log_likelihood

        start = Gaussians.around(kmeans(points, self.topics, train.rng()), mixture.diagonal)
        uniform = np.tile(train.labels.counts / pairs.nnz / self.topics, (self.topics, 1))
        (gaussians, joint), history = run_em(
            step, (start, uniform), self.iterations, self.tolerance, "Topics"
        )
        if not train.labels.complete.all():
            topics = gaussians.relative_densities(points)[0].T * joint.sum(axis=1)
            joint = joint / train.labels.known_shares(topics / topics.sum(axis=1, keepdims=True))
            joint /= joint.sum()
        return BayesModel(reduction, gaussians, joint + 1e-3 * uniform + 1e-12), history


@attrs.frozen(eq=False)
class BayesModel(RankerModel):
    reduction: Reduction
    gaussians: Gaussians
    joint: Floats

    def score_words(self, images: Images) -> Floats:
        """P(w | f)."""
        densities, _ = self.gaussians.relative_densities(self.reduction(images.vectors))
        pairs = densities.T @ self.joint
        return np.asarray(pairs / pairs.sum(axis=1, keepdims=True))

    def score_images(self, queries: Queries, images: Images) -> Floats:
        """log P(f | w) / P(f): summed over all of a query's words, or of their mixture if any."""
        words, priors = self.score_words(images).T, self.joint.sum(axis=0)
        if queries.any_word:
            return np.asarray(np.log(queries.words @ words / (queries.words @ priors)[:, None]))
        return np.asarray(queries.words @ np.log(words / priors[:, None]))

    def topic_words(self) -> Floats:
        return np.asarray(self.joint / self.joint.sum(axis=1, keepdims=True))
