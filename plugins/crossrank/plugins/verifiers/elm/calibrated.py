"""The default rule: classify whole photos, and calibrate on leave-one-out outputs."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from crossrank.core import (
    Bags,
    Bools,
    Calibration,
    Expectation,
    Floats,
    Images,
    Regression,
    State,
    Targets,
    Training,
    VerifierModel,
    regress,
)
from crossrank.plugins.verifiers.elm.hidden import HiddenLayer


@attrs.frozen(eq=False)
class PhotoLayer(State):
    """Nodes averaged over a photo's regions, then nodes on its image vector if it has both."""

    regions: HiddenLayer
    vectors: HiddenLayer | None = None
    vector_weight: float = 1.0

    def __call__(self, images: Images) -> Floats:
        """(images, nodes)."""
        pooled = self.regions.pooled(images.regions)
        if self.vectors is None:
            return pooled
        whole = self.vectors.pooled(Bags.singletons(images.vectors))
        return np.hstack([pooled, self.vector_weight * whole])


def train_photo_classifiers(
    draw: Callable[[Floats, int], HiddenLayer], nodes: int, train: Training, penalty: float | None
) -> tuple[PhotoLayer, Regression]:
    images = train.images[train.held_rows]
    on_vectors = nodes // 3 if images.has_vectors and images.has_regions else 0
    layer = PhotoLayer(draw(images.regions.values, nodes - on_vectors))
    if on_vectors:
        # Averaging n regions shrinks a node's variation, roughly as the root of n.
        weight = 1 / math.sqrt(images.regions.sizes.mean())
        layer = PhotoLayer(layer.regions, draw(images.vectors, on_vectors), weight)
    words = Targets.of_words(train.labels)
    return layer, regress(lambda rows: layer(train.images[rows]), words, train, penalty)


@attrs.frozen(eq=False)
class CalibratedClassifiers(VerifierModel):
    layer: PhotoLayer
    beta: Floats
    bias: Floats
    calibration: Calibration

    @classmethod
    def fit(
        cls, layer: PhotoLayer, fit: Regression, train: Training, ranked: Floats, precision: float
    ) -> "CalibratedClassifiers":
        calibration = Calibration.fit(fit.held_out, ranked, train, precision)
        return cls(layer, fit.weights, fit.bias, calibration)

    def outputs(self, images: Images) -> Floats:
        """(images, words): H beta of eq. 4."""
        return np.asarray(self.layer(images) @ self.beta + self.bias)

    def probabilities(self, images: Images, ranked: Floats | None) -> Floats:
        return self.calibration.probabilities(images, self.outputs(images), ranked)

    def cut(self, *, alone: bool = False) -> float:
        cut = (self.calibration.alone if alone else self.calibration.paired).cut
        return math.inf if cut is None else cut

    def withheld(self, *, alone: bool = False) -> Bools:
        return (self.calibration.alone if alone else self.calibration.paired).withheld

    @property
    def expectation(self) -> Expectation:
        return self.calibration.paired.expectation
