"""From a verifier's held-out outputs to probabilities, and a cut that keeps a precision."""

import attrs
import numpy as np

from crossrank.core.arrays import Bools, Floats, Ints, Sparse
from crossrank.core.data.images import Images
from crossrank.core.data.labels import indicator
from crossrank.core.data.prompts import Prompts
from crossrank.core.data.training import Training
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Expectation
from crossrank.core.numerics.acceptance import precision_cut, unpredictable
from crossrank.core.numerics.logistic import fit_logistic, logit, sample_cells, sigmoid
from crossrank.core.numerics.score_scale import ScoreScale
from crossrank.core.state import State

# With fewer complete rows, the reviewed cells of other rows help to fit the probabilities.
_ENOUGH_COMPLETE_ROWS = 20
_ENOUGH_TO_GUESS = 20
# Were every untagged photo novel, the odds of a wrong tag would be this much more than held out.
# Measured on Corel's training rows, with tags from 4 to 25 of its 50 categories.
_NOVEL_ERRORS = 2.6
# What a handful of rows falls back on, in the order of _evidence: a word's base rate, moved by
# how far the output departs from it.
_PRIOR = np.array([-4.0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0])


@attrs.frozen(eq=False)
class Judge(State):
    """One logistic model for all words, and the least probability that it accepts, if any.

    It never accepts ``withheld`` words. Those among them with enough examples to be sure of that
    are ``guessed``: their probability is little but their frequency.
    """

    coefficients: Floats
    withheld: Bools
    guessed: Bools
    cut: float | None
    expectation: Expectation


@attrs.frozen(eq=False)
class Calibration(State):
    """Two judges: ``paired`` also sees the ranker's score, and ``alone`` does not."""

    frequencies: Floats
    ranker_scale: ScoreScale
    paired: Judge
    alone: Judge
    prompts: Prompts | None

    @classmethod
    def fit(
        cls, outputs: Floats, ranked: Floats, train: Training, precision: float
    ) -> "Calibration":
        """``outputs`` estimate each word's 0 or 1. They and ``ranked`` are held-out scores of
        ``train.held_rows``."""
        labels, frequencies = train.labels[train.held_rows], train.labels.frequencies
        truth, known = labels.yes.toarray() > 0, labels.known()
        if not (known & ~truth).any():
            raise CrossrankError(
                "The verifier needs examples of no, but no row lacks or rejects a word. "
                "Add fully tagged rows with other tags, or pass --verifier none."
            )
        # Had its only group been left out, a word would not be in the vocabulary to be judged.
        fair = _group_sums(labels.yes, train.groups[train.held_rows]) < train.labels.counts
        # People review the cells that look right, so complete rows are the fairer sample.
        complete = labels.complete
        if complete.sum() >= _ENOUGH_COMPLETE_ROWS:
            known = known & complete[:, None]
        scale = ScoreScale.fit(ranked)
        told = _told(train.prompts, train.images[train.held_rows])
        evidence = _evidence(outputs, frequencies, ranked, scale, told)
        rise = _rise(frequencies, ranked, scale)
        inflation = 1 + _NOVEL_ERRORS * train.novelty

        def judge(terms: int, withheld: Bools) -> Judge:
            guessed = withheld & (labels.counts >= _ENOUGH_TO_GUESS)
            kept, weights = sample_cells(truth, known & fair & ~guessed, 4 * outputs, train.rng())
            sample = [np.broadcast_to(term, truth.shape)[kept] for term in evidence[:terms]]
            coefficients = fit_logistic(
                np.array(sample, np.float64), truth[kept], weights, _PRIOR[:terms]
            )
            if coefficients @ rise[:terms] <= 0 or not truth[kept].any():
                # Held out, stronger evidence was no likelier to be right, as when each word lies
                # in one group. That is a reason to accept nothing, not to rank backwards.
                return Judge(_PRIOR[:terms], withheld, guessed, None, Expectation(None, 0.0))
            coefficients[0] -= np.log(inflation)
            probabilities = _probabilities(coefficients, evidence) * (fair & ~withheld)
            cut, expected = precision_cut(
                probabilities[complete], truth[complete], precision, inflation
            )
            return Judge(
                coefficients, withheld, guessed, cut, attrs.evolve(expected, novelty=train.novelty)
            )

        blind, also = (unpredictable(scores, truth, labels.known()) for scores in (outputs, ranked))
        return cls(
            frequencies,
            scale,
            judge(len(evidence), blind & also),
            judge(len(evidence) - 4, blind),
            train.prompts,
        )

    def probabilities(self, images: Images, outputs: Floats, ranked: Floats | None) -> Floats:
        """(images, words), from new images' outputs and, if given, the ranker's scores."""
        evidence = _evidence(
            outputs, self.frequencies, ranked, self.ranker_scale, _told(self.prompts, images)
        )
        judge = self.alone if ranked is None else self.paired
        found, rates = _probabilities(judge.coefficients, evidence), self.frequencies[judge.guessed]
        found[:, judge.guessed] = rates + 0.05 * (found[:, judge.guessed] - rates)
        return found


def _evidence(
    outputs: Floats, frequencies: Floats, ranked: Floats | None, scale: ScoreScale, told: Floats
) -> list[Floats]:
    """The logistic model's inputs, each of a shape that broadcasts to (images, words)."""
    rate = frequencies.astype(np.float32)
    commonness = logit(rate) + 4
    surprise = (outputs - rate) / np.sqrt(rate)
    # Least-squares outputs are linear near the base rate; their log-odds are not.
    bent = np.arcsinh(5 * surprise)
    # An image with strong outputs for some words is less likely to have the weak ones.
    strength = np.linalg.norm(outputs.clip(0), axis=1, keepdims=True).clip(0.05)
    terms = [np.ones(1, np.float32), commonness, commonness**2, outputs, surprise, bent]
    terms += [commonness * bent, outputs / strength, np.log(strength), told]
    if ranked is None:
        return terms
    robust, linear = scale.terms(ranked)
    return [*terms, robust, commonness * robust, linear, commonness * linear]


def _told(prompts: Prompts | None, images: Images) -> Floats:
    """How near each image is to each word's text, where the encoder reads text."""
    return (
        prompts.closeness(prompts.shared(images.vectors), prompts.words) if prompts else np.zeros(1)
    )


def _rise(frequencies: Floats, ranked: Floats, scale: ScoreScale) -> Floats:
    """How each input differs between a typical word with no evidence and with strong evidence."""
    rate = np.array([np.average(frequencies, weights=frequencies)])
    outputs, scores = np.array([[0.0, 1.0]]), np.array([[ranked.min(), ranked.max()]])
    terms = _evidence(outputs, rate, scores, scale, np.zeros(1))
    return np.array([np.diff(np.broadcast_to(term, (1, 2))).item() for term in terms])


def _probabilities(coefficients: Floats, evidence: list[Floats]) -> Floats:
    logits = np.zeros(np.broadcast_shapes(*(term.shape for term in evidence)), np.float32)
    for coefficient, term in zip(coefficients.tolist(), evidence, strict=False):
        logits += coefficient * term
    return sigmoid(logits.astype(np.float64))


def _group_sums(values: Sparse, groups: Ints) -> Floats:
    """(rows, columns): the sum over each row's group."""
    groups = np.unique(groups, return_inverse=True)[1]
    members = indicator(groups, np.arange(len(groups)), (int(groups.max()) + 1, len(groups)))
    return np.asarray((members @ values).toarray()[groups])
