"""Generated problems whose answers are known, and a plain ranker and verifier to pair with."""

import math

import attrs
import numpy as np

from crossrank.core import (
    Bools,
    Calibration,
    Floats,
    Images,
    Labels,
    Ranker,
    RankerModel,
    Sphere,
    Training,
    Verifier,
    VerifierModel,
    unit_rows,
)

# Unequal, so that knowing how common words are is worth something, as on real tags.
RATES = np.array([0.25, 0.6, 0.4, 0.2, 0.15, 0.12, 0.1])
WORDS = len(RATES)
_REGION_WIDTH, _VECTOR_WIDTH = 6, 16


def planted(
    rows: int = 300, seed: int = 0, *, vectors: bool = True, regions: bool = True
) -> Training:
    """Fully tagged images, each word of which shows in the vector and in two of the regions."""
    truth = planted_words(rows, seed)
    return Training(showing(truth, seed, vectors=vectors, regions=regions), Labels.of(truth))


def planted_words(rows: int, seed: int) -> Bools:
    """(rows, words), with at least one on each row."""
    rng = np.random.default_rng([seed, 1])
    truth = rng.random((rows, WORDS)) < RATES
    truth[~truth.any(axis=1), 1] = True
    return truth


def showing(
    truth: Bools, seed: int, *, vectors: bool = True, regions: bool = True, noise: float = 0.7
) -> Images:
    looks, rng = np.random.default_rng(0), np.random.default_rng([seed, 2])
    centres = 2 * looks.normal(size=(WORDS, _REGION_WIDTH))
    whole = truth @ looks.normal(size=(WORDS, _VECTOR_WIDTH))
    whole += 1.5 * noise * rng.normal(size=whole.shape)
    bags = []
    for words in truth:
        means = np.vstack([centres[words]] * 2 + [np.zeros((rng.integers(3), _REGION_WIDTH))])
        bags.append(means + noise * rng.normal(size=means.shape))
    return Images.of(whole if vectors else None, bags if regions else None)


def truth_of(train: Training) -> Bools:
    return np.asarray(train.labels.yes.toarray() > 0)


def separation(scores: Floats, truth: Bools) -> float:
    """The chance that a right cell outscores a wrong one (the area under the ROC curve)."""
    wrong, right = np.sort(scores[~truth]), scores[truth]
    below = np.searchsorted(wrong, right, "left") + np.searchsorted(wrong, right, "right")
    return float(below.mean() / (2 * len(wrong)))


def word_separation(scores: Floats, truth: Bools) -> float:
    """``separation`` within each column, averaged: 0.5 is chance."""
    return float(np.mean([separation(*word) for word in zip(scores.T, truth.T, strict=True)]))


@attrs.frozen
class ReferenceRanker(Ranker):
    """The cosine between an image and a word's mean image."""

    def fit(self, train: Training) -> "ReferenceScores":
        sphere = Sphere.fit(train.images.vectors)
        return ReferenceScores(sphere, unit_rows(train.labels.yes.T @ sphere(train.images.vectors)))


@attrs.frozen(eq=False)
class ReferenceScores(RankerModel):
    sphere: Sphere
    centres: Floats

    def score_words(self, images: Images) -> Floats:
        return np.asarray(self.sphere(images.vectors) @ self.centres.T)


@attrs.frozen
class ReferenceVerifier(Verifier):
    """Calibrates the reference ranker's held-out scores beside those that it is given."""

    def fit(self, train: Training, ranked: Floats | None, precision: float) -> VerifierModel:
        own = ReferenceRanker()
        held = train.hold_out(lambda fit, out: own.fit(train[fit]).score_words(train.images[out]))
        ranked = held if ranked is None else ranked
        return ReferenceVerdicts(own.fit(train), Calibration.fit(held, ranked, train, precision))


@attrs.frozen(eq=False)
class ReferenceVerdicts(VerifierModel):
    own: ReferenceScores
    calibration: Calibration

    def probabilities(self, images: Images, ranked: Floats | None) -> Floats:
        return self.calibration.probabilities(images, self.own.score_words(images), ranked)

    def cut(self, *, alone: bool = False) -> float:
        return (self.calibration.alone if alone else self.calibration.paired).cut or math.inf
