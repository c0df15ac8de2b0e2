"""Logistic regression on a handful of features, by Newton's method."""

import numpy as np

from crossrank.core.arrays import Bools, Floats

_SAMPLED_CELLS = 60_000


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits.clip(-60, 60))))


def logit(probabilities: Floats) -> Floats:
    return np.asarray(np.log(probabilities) - np.log1p(-probabilities))


def fit_logistic(features: Floats, truth: Floats, weights: Floats, prior: Floats) -> Floats:
    """Coefficients for (features, examples), minimising weighted log loss + |c - prior|^2 / 2."""

    def loss(coefficients: Floats) -> float:
        logits = coefficients @ features
        losses = np.logaddexp(0, logits) - truth * logits
        return float((weights * losses).sum() + ((coefficients - prior) ** 2).sum() / 2)

    coefficients = prior.astype(np.float64)
    current = loss(coefficients)
    for _ in range(50):
        fitted = sigmoid(coefficients @ features)
        gradient = features @ (weights * (fitted - truth)) + coefficients - prior
        curvature = (features * (weights * fitted * (1 - fitted))) @ features.T
        step = np.linalg.solve(curvature + np.eye(len(features)), gradient)
        if gradient @ step <= 1e-6 * current:
            break
        while (following := loss(coefficients - step)) > current:
            step /= 2
        coefficients, current = coefficients - step, following
    return coefficients


def sample_cells(
    truth: Bools, known: Bools, interest: Floats, rng: np.random.Generator
) -> tuple[Bools, Floats]:
    """The cells to fit on, and their weights: every yes, and a share of the far commoner noes.

    A no is kept with a chance of at least its ``interest``, and weighted to stand for the rest.
    """
    chance = np.where(
        truth, 1, (interest.clip(0) + _SAMPLED_CELLS / max(known.sum(), 1)).clip(max=1)
    )
    kept = known & (rng.random(truth.shape, np.float32) < chance)
    return kept, 1 / chance[kept]
