"""Several image encoders as one: the spec ``a+b``."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from PIL.Image import Image

from crossrank.core.data.images import Images
from crossrank.core.interfaces import ImageEncoder, TextEncoder
from crossrank.core.numerics.reduction import unit_rows


@attrs.frozen
class JoinedEncoder(ImageEncoder):
    """The parts' image vectors side by side, each at unit length so that they weigh the same.

    Encoders cut a photo differently, so the regions are those of the first part that has any.
    """

    parts: tuple[ImageEncoder, ...]

    @property
    def resolution(self) -> int:  # type: ignore[override]
        return max(part.resolution for part in self.parts)

    def fingerprint(self) -> str:
        return "+".join(part.fingerprint() for part in self.parts)

    def prepare(self, photo: Image) -> list[Any]:
        return [part.prepare(photo) for part in self.parts]

    def encode_images(self, photos: Sequence[list[Any]]) -> dict[str, Any]:
        encoded = [
            part.encode_images([photo[position] for photo in photos])
            for position, part in enumerate(self.parts)
        ]
        images = [Images.of(each.get("image_vector"), each.get("regions")) for each in encoded]
        joined = {"image_vector": np.hstack([unit_rows(each.vectors) for each in images])}
        return next((each for each in encoded if "regions" in each), {}) | joined

    def vector_width(self) -> int:
        return sum(part.vector_width() for part in self.parts)

    def text_part(self) -> tuple[TextEncoder, slice] | None:
        """That of the first part that has one."""
        for position, part in enumerate(self.parts):
            if found := part.text_part():
                offset = sum(earlier.vector_width() for earlier in self.parts[:position])
                start, stop, _ = found[1].indices(part.vector_width())
                return found[0], slice(offset + start, offset + stop)
        return None
