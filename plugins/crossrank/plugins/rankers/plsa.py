"""Multimodal pLSA with Gaussian regions (Zhang et al., section 3). Equation numbers are theirs."""

from typing import Literal

import attrs
import numpy as np

from crossrank.core import (
    BagMixture,
    Bags,
    Floats,
    Gaussians,
    Images,
    Labels,
    Queries,
    Ranker,
    RankerModel,
    Reduction,
    Training,
    blocks,
    fit_aspects,
    fit_topic_words,
    fold_in_words,
    kmeans,
    map_bags,
    map_parts,
    run_em,
    setting,
)


@attrs.frozen
class Plsa(Ranker):
    """Multimodal pLSA: topics shared by Gaussian regions and words, fitted in each direction."""

    topics: int = setting(20, "Topics in each direction.", minimum=1, maximum=2000)
    covariance: Literal["full", "diagonal"] = setting("full", "The shape of each Gaussian.")
    score: Literal["ratio", "paper"] = setting(
        "ratio", "Rank images by P(f | query) / P(f), or as the paper does by P(f | query)."
    )
    smoothing: float = setting(
        0.3,
        "With score=ratio, the share of regions that need not fit the query.",
        minimum=0,
        maximum=0.99,
    )
    dimensions: int = setting(
        24, "Wider regions are reduced to this many numbers.", minimum=1, maximum=128
    )
    floor: float = setting(
        0.03, "The least variance of a Gaussian along any axis, in standard units.", minimum=1e-4
    )
    iterations: int = setting(100, "The most EM steps in each fit.", minimum=1)
    tolerance: float = setting(1e-3, "EM stops at a smaller gain in log-likelihood.", minimum=0)
    fold_in: int = setting(10, "EM steps that fold in a new image or query.", minimum=1)
    sample: int = setting(50_000, "The most images on which the Gaussians are fitted.", minimum=2)

    def fit(self, train: Training) -> "PlsaModel":
        return self.fit_mixtures(train)[0]

    def fit_mixtures(self, train: Training) -> tuple["PlsaModel", Floats]:
        """The model, and P(z | d) of the training images."""
        counts, rng = train.labels.yes, train.rng()
        chosen = np.sort(train.rng().permutation(len(train))[: self.sample])
        regions = train.images[chosen].regions
        reduction = Reduction.fit(regions.values, self.dimensions)
        bags = regions.with_values(reduction(regions.values))
        del regions
        mixture = BagMixture(bags, self.covariance == "diagonal", self.floor)

        # Section 3.2: the images make the topics, and the words follow.
        image_gaussians, _ = self.fit_image_topics(mixture, rng)
        images = train.images

        def fold_in(rows: slice) -> Floats:
            block = images[rows].regions
            return fold_in_images(
                block.with_values(reduction(block.values)), image_gaussians, self.fold_in
            )

        mixtures = np.concatenate(list(map_parts(fold_in, blocks(len(train), 8192))))
        image_words = self.topic_words(train.labels, mixtures)

        # Section 3.3: the words make the topics, and the images follow.
        text, _ = fit_aspects(counts, self.topics, rng, self.iterations, self.tolerance / 10)
        text_gaussians, _ = self.fit_text_gaussians(mixture, text.mixtures[chosen])
        prior = bags.sizes @ text.mixtures[chosen] / len(bags.values)
        model = PlsaModel(
            self, reduction, image_gaussians, image_words, text_gaussians, text.words, prior
        )
        return model, mixtures

    def fit_held_out(self, train: Training) -> tuple["PlsaModel", Floats]:
        """The Gaussians have seen no words, so only P(w | z) needs fitting again for each fold."""
        model, mixtures = self.fit_mixtures(train)
        return model, train.hold_out(
            lambda learn, held: (
                mixtures[held] @ self.topic_words(train.labels[learn], mixtures[learn])
            )
        )

    def fit_image_topics(
        self, mixture: BagMixture, rng: np.random.Generator
    ) -> tuple[Gaussians, list[float]]:
        """Alternate eq. 11 with eq. 13 to 15, from k-means centres."""

        def step(now: tuple[Gaussians, Floats]) -> tuple[tuple[Gaussians, Floats], float]:
            expected = mixture.step(*now)
            return (expected.gaussians, expected.shares), expected.log_likelihood

        start = Gaussians.around(kmeans(mixture.bags.values, self.topics, rng), mixture.diagonal)
        uniform = np.full((self.topics, len(mixture.bags)), 1 / self.topics)
        (gaussians, _), history = run_em(
            step, (start, uniform), self.iterations, self.tolerance, "Image topics"
        )
        return gaussians, history

    def fit_text_gaussians(
        self, mixture: BagMixture, mixtures: Floats
    ) -> tuple[Gaussians, list[float]]:
        """Alternate eq. 27 with eq. 28 and 29, with the texts' P(z | d) fixed."""
        weights = np.ascontiguousarray(mixtures.T, np.float32)

        def step(now: Gaussians) -> tuple[Gaussians, float]:
            expected = mixture.step(now, weights)
            return expected.gaussians, expected.log_likelihood

        return run_em(step, mixture.start(weights), self.iterations, self.tolerance, "Text topics")

    def topic_words(self, labels: Labels, mixtures: Floats) -> Floats:
        """P(w | z) by eq. 17 and 19, with the images' P(z | d) fixed."""
        words = fit_topic_words(labels.yes, mixtures, self.iterations, self.tolerance)[0]
        words = words / labels.known_shares(mixtures)
        return np.asarray(words / words.sum(axis=1, keepdims=True))


@attrs.frozen(eq=False)
class PlsaModel(RankerModel):
    """``image_*`` is the fit for image queries and ``text_*`` that for word queries.

    Each has Gaussians P(f | z) and (topics, words) P(w | z). ``text_prior`` is P(z).
    """

    settings: Plsa
    reduction: Reduction
    image_gaussians: Gaussians
    image_words: Floats
    text_gaussians: Gaussians
    text_words: Floats
    text_prior: Floats

    def score_words(self, images: Images) -> Floats:
        """P(w | d) = sum over z of P(w | z) P(z | d)."""
        return self.mixtures(images) @ self.image_words

    def score_images(self, queries: Queries, images: Images) -> Floats:
        """The mean over regions of log P(f | query), less log P(f) unless ``score=paper``."""
        asked = fold_in_words(queries.words, self.text_words, self.settings.fold_in)
        if self.settings.score == "ratio":
            asked += self.settings.smoothing * (self.text_prior - asked)
        weights = np.vstack([asked, self.text_prior]).astype(np.float32)

        def score(bags: Bags) -> Floats:
            densities, log_scale = self.text_gaussians.relative_densities(bags.values)
            logs = bags.collect(np.log(weights @ densities))
            if self.settings.score == "paper":
                return np.asarray(logs[:-1] + bags.collect(log_scale[None])).T
            return np.asarray(logs[:-1] - logs[-1]).T

        return map_bags(score, self._bags(images), len(weights)).T

    def mixtures(self, images: Images) -> Floats:
        """(images, topics): P(z | d) of new images."""
        return fold_in_images(self._bags(images), self.image_gaussians, self.settings.fold_in)

    def topic_words(self) -> Floats:
        return self.image_words

    def _bags(self, images: Images) -> Bags:
        return images.regions.with_values(self.reduction(images.regions.values))


def fold_in_images(bags: Bags, gaussians: Gaussians, steps: int) -> Floats:
    """(images, topics): P(z | d) by eq. 11 and 15, from uniform, with the Gaussians fixed."""

    def fold_in(block: Bags) -> Floats:
        densities, _ = gaussians.relative_densities(block.values)
        mixtures = np.ones((len(densities), len(block)), np.float32)
        for _ in range(steps):
            joint = densities * block.spread(mixtures)
            joint *= 1 / joint.sum(axis=0)
            mixtures = block.collect(joint).clip(1e-12)
        return mixtures.T

    return map_bags(fold_in, bags, gaussians.natural.shape[1])
