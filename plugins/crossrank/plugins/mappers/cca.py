"""Canonical correlation analysis, with shrinkage and correlation weights."""

import attrs

from crossrank.core import (
    Canonical,
    Floats,
    Mapper,
    MapperModel,
    Training,
    fit_canonical,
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
        views = (train.images.vectors, train.texts)
        return CcaModel(*fit_canonical(*views, self.components, self.shrinkage, self.power))


@attrs.frozen(eq=False)
class CcaModel(MapperModel):
    images: Canonical
    texts: Canonical

    def map_images(self, vectors: Floats) -> Floats:
        return unit_rows(self.images(vectors))

    def map_texts(self, vectors: Floats) -> Floats:
        return unit_rows(self.texts(vectors))
