"""The plugin kinds. Each is a frozen settings class, apart from the model that ``fit`` returns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

import attrs

from crossrank.core.arrays import Bools, Floats
from crossrank.core.data.images import Images
from crossrank.core.data.queries import Queries
from crossrank.core.data.training import Training
from crossrank.core.settings import Settings, setting
from crossrank.core.state import State

if TYPE_CHECKING:
    import pyarrow as pa
    from PIL.Image import Image


class Ranker(Settings, ABC):
    """Learns to score words for images, and images for queries."""

    @abstractmethod
    def fit(self, train: Training) -> RankerModel: ...


class RankerModel(State, ABC):
    """A fitted ranker. An image's scores must not depend on the others in its batch."""

    @abstractmethod
    def score_words(self, images: Images) -> Floats:
        """(images, words): higher is better, and comparable from one image to another."""

    def score_images(self, queries: Queries, images: Images) -> Floats:
        """(queries, images). By default a query's worst word, or its best if any will do."""
        return queries.extreme(self.score_words(images))


@runtime_checkable
class ScoresHeldOut(Protocol):
    """A ranker that gives out-of-sample scores more cheaply than by refitting on each fold."""

    def fit_held_out(self, train: Training) -> tuple[RankerModel, Floats]:
        """What ``fit`` returns, and the scores (``train.held_rows``, words) of each row from a
        fit that used no tag of its group."""


@runtime_checkable
class DescribesTopics(Protocol):
    """A ranker or mapper model whose parts can be told by their words."""

    def topic_words(self) -> Floats:
        """(topics, words): each word's weight in each topic."""


@attrs.frozen
class Verifier(Settings, ABC):
    """Learns to say whether a candidate word belongs to an image."""

    depth: int | None = setting(None, "Words verified for each image; auto is all.", minimum=1)
    image_depth: int | None = setting(
        None, "Images verified for each query; auto is all.", minimum=1
    )

    @property
    def needs_ranker(self) -> bool:
        """Whether ``fit`` uses the ranker's scores, which may take five refits to get."""
        return True

    @abstractmethod
    def fit(self, train: Training, ranked: Floats | None, precision: float) -> VerifierModel:
        """``ranked`` has the ranker's held-out scores of ``train.held_rows``, if ``needs_ranker``.

        Accepted words should be right at the rate ``precision``.
        """


@attrs.frozen
class Expectation(State):
    """What a verifier's accepted words achieved on held-out rows.

    ``by_word`` (words, 2) is each word's precision and recall, NaN where there is none.
    ``novelty`` is the training set's; the precisions already allow for it.
    """

    precision: float | None
    recall: float
    by_word: Floats | None = attrs.field(default=None, eq=False)
    novelty: float = 0.0


class VerifierModel(State, ABC):
    """A fitted verifier: a word is accepted when its probability reaches ``cut``."""

    @abstractmethod
    def probabilities(self, images: Images, ranked: Floats | None) -> Floats:
        """(images, words). ``ranked`` is None for candidates that came from another ranker."""

    def cut(self, *, alone: bool = False) -> float:
        """The least accepted probability, with the ranker's score or ``alone``."""
        return 0.5

    def withheld(self, *, alone: bool = False) -> Bools | None:
        """(words,): those that are never accepted, as the images do not predict them."""
        return None

    @property
    def graded(self) -> bool:
        """False for a plain yes (1) or no (0), which leaves the ranker to order each side."""
        return True

    @property
    def expectation(self) -> Expectation | None:
        return None


class Mapper(Settings, ABC):
    """Learns to carry image and text vectors into a space where they can be compared."""

    @abstractmethod
    def fit(self, train: Training) -> MapperModel:
        """Learn from the paired rows of ``train.images.vectors`` and ``train.texts``."""


class MapperModel(State, ABC):
    @abstractmethod
    def map_images(self, vectors: Floats) -> Floats:
        """(rows, image dimensions) to one row each, in the form that ``compare`` takes."""

    @abstractmethod
    def map_texts(self, vectors: Floats) -> Floats:
        """(rows, text dimensions) to one row each, in the form that ``compare`` takes."""

    def compare(self, images: Floats, texts: Floats) -> Floats:
        """(images, texts): the similarity of mapped rows. By default their dot product."""
        return images @ texts.T


class Encoder(Settings):
    """Turns pixels or text into vectors."""

    def fingerprint(self) -> str:
        """Names what shapes the vectors besides the settings: weights, preprocessing, version.

        A model refuses a dataset whose fingerprint differs from its own, and ``import`` keeps
        a photo's vectors for as long as it stays the same.
        """
        return "1"


class ImageEncoder(Encoder, ABC):
    # The shortest side, in pixels, that the encoder needs: JPEGs are decoded at reduced size.
    resolution: ClassVar[int] = 256

    def prepare(self, photo: Image) -> Any:
        """Shrink one upright RGB photo, so that a batch of large ones is never held at once."""
        return photo

    @abstractmethod
    def encode_images(self, photos: Sequence[Any]) -> dict[str, Any]:
        """``image_vector`` (photos, dimensions) and ``regions``, an array a photo, or just one.

        ``photos`` come from ``prepare``. Called from several threads at once. A photo's features
        must not depend on the others in its batch.
        """

    def vector_width(self) -> int:
        """The length of a photo's vector. By default, found by encoding a blank photo."""
        from PIL.Image import new  # Slow to import.

        blank = self.prepare(new("RGB", (self.resolution, self.resolution)))
        encoded = self.encode_images([blank])
        return int(Images.of(encoded.get("image_vector"), encoded.get("regions")).vectors.shape[1])

    def text_part(self) -> tuple[TextEncoder, slice] | None:
        """The text encoder whose vectors share a space with these columns of ``image_vector``."""
        return (self, slice(None)) if isinstance(self, TextEncoder) else None


class TextEncoder(Encoder, ABC):
    @abstractmethod
    def encode_texts(self, texts: Sequence[str]) -> Floats:
        """(texts, dimensions)."""


class Reader(Settings, ABC):
    """Turns a file format into rows."""

    suffixes: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def claims(cls, source: Path) -> bool:
        """Whether to read ``source`` when the user names no reader."""
        return source.suffix.lower() in cls.suffixes and not source.is_dir()

    @abstractmethod
    def read(self, source: Path) -> pa.Table:
        """Rows under the dataset's column names; the core checks and converts them.

        An integer column ``source_row`` gives the row numbers that error messages quote.
        """
