"""Reaching the text side of the encoders that made a dataset's vectors."""

import attrs

from crossrank.core.data.dataset import Dataset
from crossrank.core.data.prompts import Embed
from crossrank.core.errors import CrossrankError
from crossrank.core.interfaces import Encoder, ImageEncoder, TextEncoder


@attrs.frozen
class TextSide:
    """Encodes text into the space of these ``columns`` of the image vectors."""

    embed: Embed
    columns: slice


def text_side(dataset: Dataset) -> TextSide | None:
    encoder = _maker(dataset, "image_vector")
    part = encoder.text_part() if isinstance(encoder, ImageEncoder) else None
    return part and TextSide(_embedding(dataset, "image_vector", part[0]), part[1])


def caption_encoder(dataset: Dataset) -> Embed | None:
    """What made the dataset's text vectors, unless the user supplied them."""
    encoder = _maker(dataset, "text_vector")
    return _embedding(dataset, "text_vector", encoder) if isinstance(encoder, TextEncoder) else None


def _maker(dataset: Dataset, name: str) -> Encoder | None:
    view, build = dataset.views.get(name), dataset.build_encoder
    return build(view.encoder) if view and view.encoder and build else None


def _embedding(dataset: Dataset, name: str, encoder: TextEncoder) -> Embed:
    maker, view = _maker(dataset, name), dataset.views[name]
    if maker and maker.fingerprint() != view.fingerprint:
        raise CrossrankError(
            f"The encoder {view.encoder} has changed since {dataset.name} was made. Import it "
            "again."
        )
    return encoder.encode_texts
