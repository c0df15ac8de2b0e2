"""Canonical correlation analysis, with shrinkage and correlation weights."""

import attrs
import numpy as np

from crossrank.core import (
    Canonical,
    Floats,
    Mapper,
    MapperModel,
    Moments,
    Training,
    setting,
    unit_rows,
)


@attrs.frozen
class Cca(Mapper):
    """Canonical correlation analysis: cosine in a linear space common to images and texts."""

    components: int = setting(32, "The most pairs of canonical directions.", minimum=1)
    shrinkage: float = setting(
        16.0, "Each covariance's ridge, scaled by dimensions over rows; 0 is plain CCA.", minimum=0
    )
    power: float = setting(
        1.0, "Weight each direction by its correlation to this power.", minimum=0
    )

    def fit(self, train: Training) -> "CcaModel":
        moments = Moments.of(
            lambda rows: (train.images[rows].vectors, train[rows].texts), len(train)
        )
        whitenings = [self.whitening(covariance, len(train)) for covariance in moments.covariances]
        images, texts = moments.canonical(whitenings, self.components, self.power)
        sample = train[:: -(-len(train) // 5000)]
        return CcaModel(images, texts, sample.labels.yes.T @ texts(sample.texts))

    def whitening(self, covariance: Floats, rows: int) -> Floats:
        """The ridge is shrinkage * (dimensions / rows) * the median eigenvalue: more where the
        covariance is poorly estimated, and no more for a few columns on a larger scale."""
        variances, axes = np.linalg.eigh(covariance)
        kept = variances > max(1e-10 * variances[-1], 0)
        if not kept.any():
            return np.zeros((len(covariance), 1))
        ridge = self.shrinkage * kept.sum() / rows * np.median(variances[kept])
        return np.asarray(axes[:, kept] / np.sqrt(variances[kept] + ridge))


@attrs.frozen(eq=False)
class CcaModel(MapperModel):
    """``loadings`` (words, components) is each word's covariance with the canonical variates."""

    images: Canonical
    texts: Canonical
    loadings: Floats

    def map_images(self, vectors: Floats) -> Floats:
        return unit_rows(self.images(vectors))

    def map_texts(self, vectors: Floats) -> Floats:
        return unit_rows(self.texts(vectors))

    def topic_words(self) -> Floats:
        return self.loadings.T
