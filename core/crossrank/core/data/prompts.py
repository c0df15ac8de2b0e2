"""Words in the images' own space, from an encoder of both photos and text."""

from collections.abc import Callable, Sequence

import attrs
import numpy as np

from crossrank.core.arrays import Floats
from crossrank.core.data.images import Images
from crossrank.core.data.labels import Labels
from crossrank.core.numerics.logistic import fit_logistic, logit, sample_cells, sigmoid
from crossrank.core.state import State

Embed = Callable[[Sequence[str]], Floats]
_SAMPLE = 2000


def prompt_vectors(embed: Embed, texts: Sequence[str]) -> Floats:
    """Such encoders were trained on sentences, so a tag of one or two words is put into one."""
    return embed([f"a photo of {text}." if len(text.split()) < 3 else text for text in texts])


@attrs.frozen(eq=False)
class Prompts(State):
    """``words`` (words, dimensions) share a space with the image vectors' ``columns``.

    One logistic model, fitted on the known words, turns any text's cosine into a probability.
    """

    words: Floats
    columns: tuple[int, int]
    mean: Floats
    spread: float
    coefficients: Floats
    commonness: Floats

    @classmethod
    def fit(cls, words: Floats, columns: slice, images: Images, labels: Labels) -> "Prompts":
        rows = np.flatnonzero(labels.labelled)[:: -(-len(labels) // _SAMPLE)]
        vectors, sample = images[rows].vectors, labels[rows]
        start, stop, _ = columns.indices(vectors.shape[1])
        mean, commonness = vectors[:, columns].mean(axis=0), logit(labels.frequencies)
        spread = max(float(((vectors[:, columns] - mean) @ words.T).std()), 1e-6)
        bare = cls(words, (start, stop), mean, spread, np.zeros(0), commonness)
        truth = sample.yes.toarray() > 0
        kept, weights = sample_cells(truth, sample.known(), np.zeros(1), np.random.default_rng(0))
        terms = [np.ones(1), bare.closeness(bare.shared(vectors), words), commonness]
        features = np.stack([np.broadcast_to(term, truth.shape)[kept] for term in terms])
        prior = np.array([-1.0, 1.5, 1.0])
        return attrs.evolve(bare, coefficients=fit_logistic(features, truth[kept], weights, prior))

    def known(self, vectors: Floats) -> Floats:
        """(images, words): probabilities from each word's text and frequency alone."""
        found = self._probabilities(self.shared(vectors), self.words, self.commonness)
        return found.astype(np.float32)

    def shared(self, vectors: Floats) -> Floats:
        """The part of image vectors that is in the texts' space."""
        return vectors[:, slice(*self.columns)]

    def unknown(self, vectors: Floats, texts: Floats) -> Floats:
        """(images, texts) from ``shared`` vectors. Each text is as common as a typical word."""
        return self._probabilities(vectors, texts, np.median(self.commonness))

    def _probabilities(self, vectors: Floats, texts: Floats, commonness: Floats) -> Floats:
        intercept, slope, prior = self.coefficients
        logits = max(slope, 0.1) * self.closeness(vectors, texts) + intercept + prior * commonness
        return sigmoid(logits.astype(np.float64))

    def closeness(self, vectors: Floats, texts: Floats) -> Floats:
        """Cosines beyond the mean image's, in units of their usual spread."""
        return np.asarray((vectors - self.mean) @ texts.T / self.spread)
