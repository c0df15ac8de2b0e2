"""Canonical correlation analysis, with shrinkage and correlation weights."""

import attrs

from crossrank.core import Canonical, Floats, Mapper, MapperModel, Training, fit_canonical, setting


@attrs.frozen
class Cca(Mapper):
    """Canonical correlation analysis: cosine in a linear space common to images and texts."""

    components: int = setting(64, "The most pairs of canonical directions.", minimum=1)
    shrinkage: float = setting(
        0.3, "How far each covariance is drawn to a sphere; 0 is plain CCA.", minimum=0, maximum=1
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
        return self.images.unit(vectors)

    def map_texts(self, vectors: Floats) -> Floats:
        return self.texts.unit(vectors)
