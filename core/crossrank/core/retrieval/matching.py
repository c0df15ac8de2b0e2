"""Images and texts of the same rows, made comparable."""

from collections.abc import Callable

import attrs
import numpy as np
import pyarrow as pa

from crossrank.core.arrays import Floats, Ints, Sparse
from crossrank.core.data.dataset import Dataset, word_cells
from crossrank.core.data.encoders import caption_encoder
from crossrank.core.data.training import word_vectors, word_weights
from crossrank.core.data.vocabulary import Vocabulary, caption_words
from crossrank.core.errors import CrossrankError
from crossrank.core.numerics.reduction import Reduction, unit_rows
from crossrank.core.parallel import blocks
from crossrank.core.retrieval.fitted import Fitted
from crossrank.core.retrieval.mapped import mapper_of
from crossrank.core.retrieval.pairing import unverified
from crossrank.core.retrieval.scoring import checked, over_images, word_scores


@attrs.frozen(eq=False)
class Side:
    """Documents of one modality: their ids, dataset rows and mapped vectors."""

    ids: pa.Array
    rows: Ints
    vectors: Floats

    def __len__(self) -> int:
        return len(self.rows)


@attrs.frozen(eq=False)
class Matching:
    images: Side
    texts: Side
    compare: Callable[[Floats, Floats], Floats]

    def sides(self, source: str) -> tuple[Side, Side]:
        """The queries and the gallery."""
        if source not in ("image", "text"):
            raise CrossrankError(f"Match from 'image' or 'text', not {source!r}.")
        return (self.images, self.texts) if source == "image" else (self.texts, self.images)

    def scores(self, source: str, queries: slice | Ints) -> Floats:
        """(queries, gallery)."""
        images, texts = self.images.vectors, self.texts.vectors
        images, texts = (images[queries], texts) if source == "image" else (images, texts[queries])
        scores = checked(self.compare(images, texts), (len(images), len(texts)), self)
        return scores if source == "image" else scores.T


def prepare_matching(fitted: Fitted, dataset: Dataset, rows: Ints) -> Matching:
    """A mapper compares in its own space. Any other ranker compares an image's word scores,
    standardised over these rows, with the text's words by cosine."""
    ranker, images, ids = unverified(fitted.ranker), dataset.images[rows], dataset.ids.take(rows)
    mapper = mapper_of(ranker)
    if mapper is None:
        text_ids, owners, words = _word_texts(dataset, rows, fitted.vocabulary)
        scores = word_scores(fitted.ranker, images, len(fitted.vocabulary))
        profiles = unit_rows(Reduction.fit(scores)(scores))
        texts = Side(text_ids, owners, word_vectors(words, np.ones(1, np.float32)))
        return Matching(Side(ids, rows, profiles), texts, lambda a, b: a @ b.T)
    mapped = Side(ids, rows, over_images(lambda block: mapper.map_images(block.vectors), images))
    if "text_vector" in fitted.views:
        fitted.check(dataset, ("text_vector",))
        text_ids, owners = ids, rows
        vectors = (dataset.text_vectors(rows[part]) for part in blocks(len(rows), 4096))
        if dataset.has("captions") and (embed := caption_encoder(dataset)):
            # The stored vector is the mean of a row's captions, but each is a text of its own.
            text_ids, owners, captions = each_caption(dataset, rows)
            vectors = (embed(captions[part]) for part in blocks(len(captions), 4096))
    else:
        text_ids, owners, words = _word_texts(dataset, rows, fitted.vocabulary)
        weights = word_weights(fitted.counts, fitted.rows)
        vectors = (word_vectors(words[part], weights) for part in blocks(len(owners), 4096))
    texts = Side(text_ids, owners, np.concatenate([mapper.map_texts(part) for part in vectors]))
    return Matching(mapped, texts, mapper.compare)


def _word_texts(
    dataset: Dataset, rows: Ints, vocabulary: Vocabulary
) -> tuple[pa.Array, Ints, Sparse]:
    """Each text's id, row and known words. A text is a row's tags, or one caption, as ``id#n``."""
    ids, owners, lists = dataset.ids.take(rows), rows, dataset.word_lists.take(rows)
    if dataset.word_source == "captions":
        ids, owners, captions = each_caption(dataset, rows)
        lists = pa.array(map(caption_words, captions), lists.type)
    present = np.flatnonzero(lists.is_valid())
    if not len(present):
        raise CrossrankError(
            f"The chosen rows of {dataset.name} have no tags or captions to match."
        )
    return ids.take(present), owners[present], word_cells(lists.take(present), vocabulary)


def each_caption(dataset: Dataset, rows: Ints) -> tuple[pa.Array, Ints, list[str]]:
    """Each caption's id, row and text."""
    captions = [row or [] for row in dataset.table["captions"].take(rows).to_pylist()]
    named = zip(dataset.ids.take(rows).to_pylist(), captions, strict=True)
    ids = pa.array([f"{name}#{n}" for name, row in named for n in range(len(row))], pa.string())
    return (
        ids,
        np.repeat(rows, [len(row) for row in captions]),
        [text for row in captions for text in row],
    )
