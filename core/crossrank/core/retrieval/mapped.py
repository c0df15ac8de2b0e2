"""The adapter that makes any mapper a ranker."""

import attrs
import numpy as np
from scipy import sparse

from crossrank.core.arrays import Floats, Sparse
from crossrank.core.data.images import Images
from crossrank.core.data.queries import Queries
from crossrank.core.data.training import Training, word_vectors
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Mapper, MapperModel, Ranker, RankerModel
from crossrank.core.numerics.logistic import fit_logistic, logit, sample_cells
from crossrank.core.parallel import blocks
from crossrank.core.state import State

_PRIOR_ROWS = 2000


@attrs.frozen(eq=False)
class WordTexts(State):
    """Words as text vectors: weighted one-hot, or the ``centroids`` of their rows' own vectors."""

    weights: Floats
    centroids: Floats | None

    def __call__(self, words: Sparse) -> Floats:
        """(texts, words) to (texts, text dimensions)."""
        if self.centroids is None:
            return word_vectors(words, self.weights)
        return np.asarray(words @ self.centroids / words.sum(axis=1)[:, None].clip(1))


@attrs.frozen
class Mapping(Ranker):
    mapper: Mapper

    def fit(self, train: Training) -> "MappedRanker":
        labels, centroids = train.labels, None
        if train.text_vectors is not None:
            pairs = train
            centroids = labels.yes.T @ train.text_vectors / labels.counts[:, None].clip(1)
        else:
            # A text vector would turn an incomplete row's unknown words into zeros.
            pairs = train[labels.complete & (np.diff(labels.yes.indptr) > 0)]
        if len(pairs) < 2:
            raise CrossrankError(
                "A mapper needs at least two rows with a text_vector or with complete tags."
            )
        model = self.mapper.fit(pairs)
        as_text = WordTexts(train.word_weights, centroids)
        if not labels.words:
            return MappedRanker(model, as_text, np.empty((0, 0)), 1.0, np.empty(0))
        each_word = sparse.eye_array(labels.words, dtype=np.float32, format="csr")
        words = np.concatenate(
            [model.map_texts(as_text(each_word[rows])) for rows in blocks(labels.words, 1024)]
        )
        return MappedRanker(model, as_text, words, *_word_priors(model, words, train))


@attrs.frozen(eq=False)
class MappedRanker(RankerModel):
    """A word scores ``slope`` times its similarity to the image, plus its ``bias``.

    Similarity alone ignores how common a word is, which is most of what annotation needs.
    """

    mapper: MapperModel
    texts: WordTexts
    mapped_words: Floats
    slope: float
    bias: Floats

    def score_words(self, images: Images) -> Floats:
        similarity = self.mapper.compare(self.mapper.map_images(images.vectors), self.mapped_words)
        return self.slope * similarity + self.bias

    def score_images(self, queries: Queries, images: Images) -> Floats:
        if queries.any_word:
            return queries.extreme(self.score_words(images))
        asked = self.mapper.map_texts(self.texts(queries.words))
        return self.mapper.compare(self.mapper.map_images(images.vectors), asked).T


def _word_priors(model: MapperModel, words: Floats, train: Training) -> tuple[float, Floats]:
    """The slope and biases of one logistic model on similarity and frequency."""
    rng = train.rng()
    sample = train[np.sort(rng.permutation(np.flatnonzero(train.labels.labelled))[:_PRIOR_ROWS])]
    similarity = model.compare(model.map_images(sample.images.vectors), words)
    unit = max(float(similarity.std()), 1e-30)
    commonness = logit(train.labels.frequencies)
    truth = sample.labels.yes.toarray() > 0
    kept, weights = sample_cells(truth, sample.labels.known(), np.zeros(1), rng)
    terms = [np.ones(1), (similarity - similarity.mean()) / unit, commonness]
    features = np.stack([np.broadcast_to(term, truth.shape)[kept] for term in terms])
    intercept, slope, prior = fit_logistic(features, truth[kept], weights, np.array([0, 1.0, 1.0]))
    slope = max(slope, 0.01) / unit
    return float(slope), intercept - slope * similarity.mean() + prior * commonness


def as_ranker(settings: Ranker | Mapper) -> Ranker:
    """A mapper that is a ranker too, as ``ridge`` is, scores words in its own way."""
    return settings if isinstance(settings, Ranker) else Mapping(settings)


def mapper_of(ranker: RankerModel) -> MapperModel | None:
    if isinstance(ranker, MappedRanker):
        return ranker.mapper
    return ranker if isinstance(ranker, MapperModel) else None
