"""Comparing images with texts, for which the paper gives no score.

Ours is a sum of three agreements, each scaled to unit spread: of the predicted text with the text,
counted twice; of the image with the predicted image; and of the components that each suggests.
"""

import attrs
import numpy as np

from crossrank.core import Floats, MapperModel, State, Training, leading_singular, unit_rows
from crossrank.plugins.mappers.mllm.mixture import LocalMaps, soften, temperature_for
from crossrank.plugins.mappers.mllm.parts import Parts

_SAMPLE, _AXES = 3000, 30


@attrs.frozen(eq=False)
class Direction(State):
    """Untempered, Gaussians in hundreds of dimensions would give each row to one component."""

    maps: LocalMaps
    temperature: float

    @classmethod
    def of(cls, maps: LocalMaps, x: Floats) -> "Direction":
        return cls(maps, temperature_for(maps.log_neighbourhoods(x), len(maps.weights) ** 0.6))

    def gates(self, x: Floats) -> Floats:
        """(components, rows): how far each row lies in each neighbourhood."""
        return soften(self.maps.log_neighbourhoods(x), self.temperature)[0]

    def __call__(self, x: Floats) -> Floats:
        """(rows, outputs): the non-negative prediction."""
        return self.maps.predict(x, self.gates(x))


@attrs.frozen(eq=False)
class MllmModel(MapperModel):
    """``axes`` whiten images within the span of predicted ones. ``centres`` is the mean image of
    each text component, and ``words`` its word frequencies."""

    images: Parts
    texts: Parts
    to_text: Direction
    to_image: Direction
    axes: Floats
    centres: Floats
    temperature: float
    words: Floats
    term_weights: Floats

    @classmethod
    def of(
        cls, images: Parts, texts: Parts, forward: LocalMaps, backward: LocalMaps, train: Training
    ) -> "MllmModel":
        sample = train[np.sort(train.rng().permutation(len(train))[:_SAMPLE])]
        vectors, x = sample.images.vectors, texts.inputs(sample.texts)
        to_image, seen = Direction.of(backward, x), images.outputs(vectors)
        gates = to_image.gates(x)
        shares = gates / gates.sum(axis=1, keepdims=True)
        centres = shares @ seen
        model = cls(
            images,
            texts,
            Direction.of(forward, images.inputs(vectors)),
            to_image,
            _predicted_axes(images.sphere(vectors), images.centred(to_image(x))),
            centres,
            temperature_for(_closeness(centres, seen), len(centres) ** 0.7),
            shares @ sample.labels.yes,
            np.ones(3, np.float32),
        )
        terms = zip(
            model.image_terms(vectors[:500]), model.text_terms(sample.texts[:500]), strict=True
        )
        spreads = np.array([(first @ second.T).std() for first, second in terms]).clip(1e-3)
        return attrs.evolve(model, term_weights=([2, 1, 1] / spreads).astype(np.float32))

    def image_terms(self, vectors: Floats) -> list[Floats]:
        text = self.texts.centred(self.to_text(self.images.inputs(vectors)))
        closeness = _closeness(self.centres, self.images.outputs(vectors))
        return [
            # A longer prediction is a surer one, so half of its length is kept.
            text / np.sqrt(np.linalg.norm(text, axis=1, keepdims=True)).clip(1e-12),
            unit_rows(self.images.sphere(vectors) @ self.axes),
            self._profile(soften(closeness, self.temperature)[0]),
        ]

    def text_terms(self, vectors: Floats) -> list[Floats]:
        x = self.texts.inputs(vectors)
        image = self.images.centred(self.to_image(x))
        return [
            self.texts.sphere(vectors),
            unit_rows(image @ self.axes),
            self._profile(self.to_image.gates(x)),
        ]

    def map_images(self, vectors: Floats) -> Floats:
        terms = zip(self.term_weights, self.image_terms(vectors), strict=True)
        return np.hstack([weight * term for weight, term in terms])

    def map_texts(self, vectors: Floats) -> Floats:
        return np.hstack(self.text_terms(vectors))

    def topic_words(self) -> Floats:
        return self.words

    def _profile(self, shares: Floats) -> Floats:
        return unit_rows(shares.T - self.to_image.maps.weights)


def _closeness(centres: Floats, rows: Floats) -> Floats:
    """(components, rows): log-densities, less a constant, of Gaussians as wide as a unit row."""
    return np.asarray(rows.shape[1] * (centres @ rows.T - np.square(centres).sum(1)[:, None] / 2))


def _predicted_axes(images: Floats, predicted: Floats) -> Floats:
    variances, axes = np.linalg.eigh(images.T @ images)
    whitening = axes / np.sqrt(variances.clip(0) + max(variances.mean(), 1e-12))
    return np.asarray(whitening @ leading_singular(predicted @ whitening, _AXES)[2])
