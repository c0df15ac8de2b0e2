"""The checks on an encoder of photos or of text."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from PIL import Image

from crossrank.core import Bags, Floats, ImageEncoder, Images, TextEncoder, unit_rows
from crossrank.core.data.images import IMAGE_VIEWS
from crossrank.testing.outcomes import require, require_same
from crossrank.testing.problems import separation

# Quantised networks round differently from one batch to another.
_TOLERANCE = 0.02
# Both kinds of input come in three pairs of look-alikes.
_TEXTS = [
    "a tiger in the grass",
    "the tiger lies in long grass",
    "boats in a harbour",
    "two boats moored in the harbour",
    "snow",
    "deep snow",
]
_AWKWARD_TEXTS = ["?", "Výlet 東京 🌊", "very " * 3000]


def _photos() -> list[Image.Image]:
    rng = np.random.default_rng(0)
    rows, columns = np.indices((96, 128))
    looks = [(rows // 8, (230, 90, 20)), (columns // 3, (20, 60, 220)), (rows * 0, (40, 200, 60))]
    pixels = [(0.5 + 0.5 * (stripes % 2))[..., None] * colour for stripes, colour in looks]
    noisy = [look + rng.normal(0, 4, look.shape) for look in pixels for _ in range(2)]
    return [Image.fromarray(photo.clip(0, 255).astype(np.uint8)) for photo in noisy]


@attrs.frozen(eq=False)
class Encoding:
    """What is checked: the encoder, on ``photos`` or else on texts."""

    encoder: ImageEncoder | TextEncoder
    photos: bool

    @cached_property
    def inputs(self) -> list[Any]:
        return _photos() if self.photos else _TEXTS

    @cached_property
    def vectors(self) -> Floats:
        return self.encode(self.inputs)

    def encode(self, inputs: Sequence[Any]) -> Floats:
        """(inputs, dimensions): each one's vector, joined to the mean and spread of its regions."""
        encoder: Any = self.encoder
        if self.photos:
            views = encoder.encode_images([encoder.prepare(photo.copy()) for photo in inputs])
            require(views and set(views) <= set(IMAGE_VIEWS), f"Its keys must be in {IMAGE_VIEWS}.")
        else:
            views = {"text_vector": encoder.encode_texts(inputs)}
        parts = []
        for name, view in views.items():
            shaped = all(np.ndim(own) == 1 + (name == "regions") and len(own) for own in view)
            require(shaped and len(view) == len(inputs), f"{name} must have a row for each input.")
            parts.append(Images.of(regions=Bags.of(view)).vectors if name == "regions" else view)
        vectors = np.hstack(parts)
        require(np.isfinite(vectors).all(), "It gave NaN or infinity.")
        return vectors


def shapes(encoding: Encoding) -> None:
    single = encoding.encode(encoding.inputs[:1])
    require(single.shape[1] == encoding.vectors.shape[1], "The width depends on the batch.")


def awkward_inputs(encoding: Encoding) -> None:
    """Blank, tiny and very long ones."""
    blanks = [Image.new("RGB", size) for size in ((64, 64), (1, 1), (900, 7), (7, 900))]
    awkward = encoding.encode(blanks if encoding.photos else _AWKWARD_TEXTS)
    require(awkward.shape[1] == encoding.vectors.shape[1], "The width depends on the input's size.")


def repeatable(encoding: Encoding) -> None:
    again = attrs.evolve(encoding, encoder=attrs.evolve(encoding.encoder))
    require_same(encoding.vectors, again.vectors, "The same inputs gave other vectors.")
    require(
        encoding.encoder.fingerprint() == again.encoder.fingerprint(),
        "The fingerprint changes, so models would refuse their own datasets.",
    )


def batch_independence(encoding: Encoding) -> None:
    alone = np.vstack([encoding.encode([one]) for one in encoding.inputs[::2]])
    require_same(encoding.vectors[::2], alone, "A vector depends on its batch.", _TOLERANCE)


def row_order(encoding: Encoding) -> None:
    backwards = encoding.encode(encoding.inputs[::-1])[::-1]
    require_same(encoding.vectors, backwards, "A vector depends on its place.", _TOLERANCE)


def threads(encoding: Encoding) -> None:
    batches = [[one] for one in encoding.inputs]
    serial = np.vstack(list(map(encoding.encode, batches)))
    with ThreadPoolExecutor(len(batches)) as pool:
        together = np.vstack(list(pool.map(encoding.encode, batches)))
    require_same(serial, together, "Calls from several threads disturb each other.")


def better_than_chance(encoding: Encoding) -> None:
    points = unit_rows(encoding.vectors - encoding.vectors.mean(axis=0))
    first, second = np.triu_indices(len(points), 1)
    rate = separation((points @ points.T)[first, second], first // 2 == second // 2)
    require(rate > 0.8, f"Look-alikes are nearer than others {rate:.0%} of the time.")


TEXT = (shapes, awkward_inputs, repeatable, batch_independence, row_order, better_than_chance)
IMAGE = (*TEXT, threads)
