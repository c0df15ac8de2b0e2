"""Latent-space annotation (Monay and Gatica-Perez 2003).

A document is its word counts joined to its visual counts; a new image has the word part zeroed.
"""

from typing import Literal

import attrs
import numpy as np
from scipy import sparse

from crossrank.core import (
    Floats,
    Images,
    Neighbours,
    Ranker,
    RankerModel,
    Reduction,
    Sparse,
    State,
    Training,
    fit_aspects,
    fold_in_words,
    indicator,
    is_histogram,
    kmeans,
    leading_singular,
    nearest_centres,
    setting,
    unit_rows,
)

_DIMENSIONS = 64


@attrs.frozen
class Latent(Ranker):
    """Words and quantised regions in one latent space, by LSA or by discrete pLSA."""

    method: Literal["lsa", "plsa"] = setting("lsa", "A truncated SVD, or an aspect model.")
    topics: int = setting(60, "The dimensions of the latent space.", minimum=1, maximum=2000)
    codebook: int = setting(
        500, "The visual words that regions are quantised to.", minimum=1, maximum=20_000
    )
    neighbours: int = setting(100, "With lsa, the documents whose words an image takes.", minimum=1)
    iterations: int = setting(60, "With plsa, the most EM steps.", minimum=1)

    def fit(self, train: Training) -> RankerModel:
        return self.fit_counts(*self.quantise(train), train)

    def fit_held_out(self, train: Training) -> tuple[RankerModel, Floats]:
        """The codebook has seen no words, so all folds share it."""
        terms, counts = self.quantise(train)
        return self.fit_counts(terms, counts, train), train.hold_out(
            lambda learn, held: self.fit_counts(terms, counts[learn], train[learn]).score_words(
                train.images[held]
            )
        )

    def quantise(self, train: Training) -> tuple["VisualTerms", Sparse]:
        terms = VisualTerms.fit(train.images, self.codebook, train.rng())
        return terms, terms(train.images)

    def fit_counts(self, terms: "VisualTerms", visual: Sparse, train: Training) -> RankerModel:
        words = train.labels.words
        if self.method == "plsa":
            # Images have far more terms than words; unweighted, they alone would make the topics.
            balance = np.sqrt(visual.sum() / max(train.labels.yes.nnz, 1))
            joined = sparse.hstack([balance * train.labels.yes, visual], format="csr")
            aspects, _ = fit_aspects(joined, self.topics, train.rng(), self.iterations, 1e-4)
            verbal, seen = np.hsplit(aspects.words, [words])
            return LatentAspects(terms, verbal, seen, aspects.mixtures.mean(0) * seen.sum(axis=1))
        joined = sparse.hstack([train.labels.yes, visual.sqrt()], format="csr")
        _, _, axes = leading_singular(joined, self.topics)
        documents = Neighbours(unit_rows(joined @ axes), train.labels, self.neighbours, 2.0)
        return LatentSpace(terms, axes[:words], axes[words:], documents)


@attrs.frozen(eq=False)
class VisualTerms(State):
    """Counts of each region's nearest centre. A lone vector is its own counts if it is a
    histogram, and otherwise gives its positive and negative parts."""

    reduction: Reduction | None
    centres: Floats | None

    @classmethod
    def fit(cls, images: Images, size: int, rng: np.random.Generator) -> "VisualTerms":
        points = images.regions.values
        if not images.has_regions and is_histogram(points):
            return cls(None, None)
        reduction = Reduction.fit(points, _DIMENSIONS)
        if not images.has_regions:
            return cls(reduction, None)
        return cls(reduction, kmeans(reduction(points), min(size, 1 + len(points) // 8), rng))

    def __call__(self, images: Images) -> Sparse:
        """(images, terms)."""
        bags = images.regions
        if self.reduction is None:
            return sparse.csr_array(bags.values.clip(0))
        points = self.reduction(bags.values)
        if self.centres is None:
            return sparse.csr_array(np.hstack([points.clip(0), (-points).clip(0)]))
        regions = np.arange(len(points))
        owners = indicator(bags.repeat(np.arange(len(bags))), regions, (len(bags), len(points)))
        nearest = nearest_centres(points, self.centres)
        return owners @ indicator(regions, nearest, (len(points), len(self.centres)))


@attrs.frozen(eq=False)
class LatentSpace(RankerModel):
    """The right singular vectors' word and visual parts, and the training documents on them."""

    terms: VisualTerms
    word_axes: Floats
    visual_axes: Floats
    documents: Neighbours

    def score_words(self, images: Images) -> Floats:
        return self.documents.words(unit_rows(self.terms(images).sqrt() @ self.visual_axes))

    def topic_words(self) -> Floats:
        """A singular vector's sign is arbitrary, so each is turned towards its strongest word."""
        strongest = np.abs(self.word_axes).argmax(axis=0, keepdims=True)
        signs = np.sign(np.take_along_axis(self.word_axes, strongest, axis=0))
        return np.asarray((self.word_axes * signs).T)


@attrs.frozen(eq=False)
class LatentAspects(RankerModel):
    """P(w | z) and P(v | z), which sum to one together, and P(z) among visual terms."""

    terms: VisualTerms
    words: Floats
    visual: Floats
    prior: Floats

    def score_words(self, images: Images) -> Floats:
        """P(w | d), with the image folded in on its visual terms: briefly, as they are few."""
        visual = self.visual / self.visual.sum(axis=1, keepdims=True)
        scores = fold_in_words(self.terms(images), visual, 2, self.prior) @ self.words
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def topic_words(self) -> Floats:
        return self.words
