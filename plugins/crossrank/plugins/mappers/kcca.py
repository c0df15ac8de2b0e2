"""Kernel canonical correlation analysis (Hardoon et al. 2004), with Gaussian kernels."""

import attrs
import numpy as np

from crossrank.core import (
    Canonical,
    Floats,
    Ints,
    Kernel,
    Mapper,
    MapperModel,
    Moments,
    Sphere,
    Training,
    inverse_root,
    setting,
    unit_rows,
)


@attrs.frozen
class Kcca(Mapper):
    """Kernel CCA: cosine in a non-linear space common to images and texts."""

    components: int = setting(32, "The most pairs of canonical directions.", minimum=1)
    gamma: float = setting(
        2.0, "How fast the image kernel falls with distance.", minimum=0.01, maximum=20
    )
    text_gamma: float = setting(0.5, "The same for the text kernel.", minimum=0.01, maximum=20)
    penalty: float = setting(3.0, "The weight of each direction's norm.", minimum=1e-3)
    power: float = setting(
        1.0, "Weight each direction by its correlation to this power.", minimum=0
    )
    anchors: int = setting(
        1500,
        "With more rows, the kernels are approximated from this many.",
        minimum=2,
        maximum=12_000,
    )

    def fit(self, train: Training) -> "KccaModel":
        chosen: Ints = np.sort(train.rng().permutation(len(train))[: self.anchors])
        image_kernel = _kernel(train.images[chosen].vectors, self.gamma)
        text_kernel = _kernel(train[chosen].texts, self.text_gamma)
        moments = Moments.of(
            lambda rows: (image_kernel(train.images[rows].vectors), text_kernel(train[rows].texts)),
            len(train),
        )
        whitenings = [
            self.whitening(covariance, kernel, len(train))
            for covariance, kernel in zip(
                moments.covariances, (image_kernel, text_kernel), strict=True
            )
        ]
        images, texts = moments.canonical(whitenings, self.components, self.power)
        loadings = train.labels.yes[chosen].T @ texts(text_kernel(train[chosen].texts))
        return KccaModel(image_kernel, text_kernel, images, texts, loadings)

    def whitening(self, covariance: Floats, kernel: Kernel, rows: int) -> Floats:
        """A direction a costs its variance plus penalty / rows times its norm a'Ka."""
        norms = kernel.on_sphere(kernel.anchors) + 1e-3 * np.eye(len(covariance))
        return inverse_root(covariance + self.penalty / rows * norms)


def _kernel(vectors: Floats, gamma: float) -> Kernel:
    sphere = Sphere.fit(vectors)
    return Kernel(sphere, sphere(vectors), gamma)


@attrs.frozen(eq=False)
class KccaModel(MapperModel):
    """``loadings`` (words, components) is each word's covariance with the canonical variates."""

    image_kernel: Kernel
    text_kernel: Kernel
    images: Canonical
    texts: Canonical
    loadings: Floats

    def map_images(self, vectors: Floats) -> Floats:
        return unit_rows(self.images(self.image_kernel(vectors)))

    def map_texts(self, vectors: Floats) -> Floats:
        return unit_rows(self.texts(self.text_kernel(vectors)))

    def topic_words(self) -> Floats:
        return self.loadings.T
